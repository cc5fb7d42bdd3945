"""A transcript cut into speakers' turns, and turns into highlighted and plain pieces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tingxin.review.cases import Case, Quote, Recording
from tingxin.review.changes import located
from tingxin.review.store import Decision
from tingxin.text.spans import Span, merged, sentences, trimmed
from tingxin.text.speakers import LABEL


@dataclass(frozen=True)
class Highlight:
    indicator: str
    quote: Quote
    mark: Decision | None = None  # None if the reader found it


@dataclass(frozen=True)
class Piece:
    start: int
    text: str
    highlights: list[Highlight]


@dataclass(frozen=True)
class Turn:
    by_interviewer: bool
    seconds: float | None
    pieces: list[Piece]


def highlights(case: Case, marks: Iterable[Decision]) -> list[Highlight]:
    """The reader's quotes, once where two readers gave the same one, then reviewers' marks."""
    quoted = {
        (name, quote.task, quote.start, quote.end): Highlight(name, quote)
        for name, evidence in case.indicators.items()
        for quote in evidence.quotes
    }
    return [*quoted.values(), *(Highlight(m.indicator, _as_quote(case, m), m) for m in marks)]


def turns(task: str, recording: Recording, evidence: Sequence[Highlight]) -> list[Turn]:
    own = [highlight for highlight in evidence if highlight.quote.task == task]
    return [
        Turn(by_interviewer, seconds, _pieces(recording.text, span, own))
        for span, by_interviewer, seconds in spoken(recording)
    ]


def spoken(recording: Recording) -> Iterator[tuple[Span, bool, float | None]]:
    """Each turn's span, whether it is the interviewer's, and when its segment starts."""
    text, asked = recording.text, recording.interviewer
    # A typed "Child:" is nobody's words, and the page names the speaker itself.
    labels = [s for m in LABEL.finditer(text) if not (s := Span(*m.span())).minus(asked)]
    for span, segment in recording.transcript.spans():
        said = [part for part in span.minus(asked) if trimmed(text, part)]
        for part in sorted([*said, *span.minus([*said, *labels])]):
            if part.of(text).strip():
                yield part, part not in said and any(map(part.overlaps, asked)), segment.start


def subjects_sentences(recording: Recording) -> list[Span]:
    return [
        words
        for sentence in sentences(recording.text)
        for part in sentence.minus(recording.interviewer)
        if (words := trimmed(recording.text, part))
    ]


def _pieces(text: str, turn: Span, evidence: Sequence[Highlight]) -> list[Piece]:
    spans = [Span(highlight.quote.start, highlight.quote.end) for highlight in evidence]
    edges = sorted({*turn, *(at for span in spans for at in span if turn.start < at < turn.end)})
    pieces = []
    for piece in map(Span._make, pairwise(edges)):
        over = [h for h, span in zip(evidence, spans, strict=True) if span.overlaps(piece)]
        pieces.append(Piece(piece.start, piece.of(text), over))
    return pieces


def _as_quote(case: Case, mark: Decision) -> Quote:
    task, span = located(mark.place)
    recording = case.recordings[task]
    [context] = merged(s for s in sentences(recording.text) if s.overlaps(span))
    start, end = recording.transcript.time_of(span)
    return Quote(
        task=task,
        text=mark.value,
        start=span.start,
        end=span.end,
        sentence=context.of(recording.text).strip(),
        audio_start=start,
        audio_end=end,
    )
