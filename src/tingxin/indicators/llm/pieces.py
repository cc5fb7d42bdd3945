"""An answer as turns of speech, in pieces that fit a small context window."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from tingxin.indicators.reading import Answer
from tingxin.text.spans import Span, clauses, trimmed

# With the instructions and a reply, this fits Ollama's default of 4,096 tokens.
PIECE_BYTES = 3000
OVERLAP_BYTES = 600  # holds a question together with its answer
_TURN_BYTES = 55  # the JSON around a turn's text
# Speech without punctuation is cut between words where it has them.
_STRETCH = re.compile(r".{1,100}\Z|.{1,99}\s|.{1,100}", re.DOTALL)


class Turn(NamedTuple):
    span: Span
    by_interviewer: bool


@dataclass(frozen=True)
class Piece:
    start: int  # in the answer
    text: str
    turns: tuple[Turn, ...]  # within `text`
    labelled: bool

    @property
    def interviewer(self) -> list[Span]:
        return [turn.span for turn in self.turns if turn.by_interviewer]


def quoted(text: str) -> str:
    """`text` as a JSON string, in which nothing reads as a chat template's control token."""
    encodable = text.encode(errors="replace").decode()
    return json.dumps(encodable, ensure_ascii=False).replace("<", r"\u003c")


def pieces(answer: Answer) -> list[Piece]:
    """Overlapping pieces that cover all of the subject's words. None if there are no words."""
    stretches = [
        (Span(*stretch.span()), turn)
        for turn in _turns(answer)
        for start, end in clauses(turn.span.of(answer.text))
        for stretch in _STRETCH.finditer(
            answer.text, turn.span.start + start, turn.span.start + end
        )
    ]
    sizes = [
        len(quoted(span.of(answer.text)).encode()) + _TURN_BYTES * (span.start == turn.span.start)
        for span, turn in stretches
    ]
    found = (_piece(answer, stretches[window]) for window in _windows(sizes))
    return [piece for piece in found if not all(turn.by_interviewer for turn in piece.turns)]


def _turns(answer: Answer) -> list[Turn]:
    whole = Span(0, len(answer.text))
    subject = whole.minus(answer.interviewer)
    # Stray punctuation between two questions is no turn of the subject's.
    subject = [span for span in subject if trimmed(answer.text, span)]
    return sorted(
        [Turn(span, False) for span in subject]
        + [Turn(span, True) for span in whole.minus(subject)]
    )


def _windows(sizes: list[int]) -> Iterator[slice]:
    first = 0
    for last in range(len(sizes)):
        if sum(sizes[first : last + 1]) > PIECE_BYTES:
            yield slice(first, last)
            first = last
            while sum(sizes[first:last]) < OVERLAP_BYTES:
                first -= 1
    if sizes:
        yield slice(first, len(sizes))


def _piece(answer: Answer, stretches: list[tuple[Span, Turn]]) -> Piece:
    start, end = stretches[0][0].start, stretches[-1][0].end
    turns = (
        Turn(Span(max(span.start, start) - start, min(span.end, end) - start), by_interviewer)
        for (span, by_interviewer), _ in groupby(turn for _, turn in stretches)
    )
    return Piece(start, answer.text[start:end], tuple(turns), answer.labelled)
