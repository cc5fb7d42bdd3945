"""The interviewer's words, as far as labels and known wording show them."""

import re
from collections.abc import Iterator, Sequence

from tingxin.indicators.reading import Answer
from tingxin.text.locate import closest
from tingxin.text.normalise import simplified
from tingxin.text.spans import Span, merged
from tingxin.text.speakers import LABEL, speaker_of
from tingxin.text.transcript import Transcript

_SIMILARITY = 0.72
_I = re.compile(r"我(?!们)|\b(?:I|me|my|myself)\b", re.IGNORECASE)
_YOU = re.compile(r"[你您]|\byour?\b", re.IGNORECASE)
# Only a whole question at the start of a sentence: in doubt, the words stay the child's.
_DIRECT_QUESTION = re.compile(
    r"(?:^|(?<=[。！？!?.\n]))\s*(?:"
    r"(?:那么?|请问)?[，,]?[你您][^。！？!?，,\s]{0,6}(?:有没有|是否|有过|曾经)[^。！？!?，,\s]*[？?]"
    r"|(?:and |so,? )?(?:have|do|did) you (?:ever|recently)\b[^.!?\n]*\?)",
    re.IGNORECASE,
)
# Up to the line's first question mark or, with none, its first sentence.
_OPENING = re.compile(r"\S.*?[？?]|\S.*?(?:[。！!.]|$)", re.MULTILINE)


def as_answer(subject: str, transcript: Transcript, questions: Sequence[str]) -> Answer:
    text = transcript.text
    if any(segment.speaker for segment in transcript.segments):
        spans = [span for span, segment in transcript.spans() if segment.speaker == "interviewer"]
        everyone_named = all(segment.speaker for segment in transcript.segments)
        return Answer(subject, text, tuple(spans), labelled=everyone_named)
    labels = list(LABEL.finditer(text))
    if labels:
        both_named = len({speaker_of(label) for label in labels}) == 2
        return Answer(subject, text, tuple(_turns(text, labels, both_named)), labelled=both_named)
    asked = [span for question in questions for span in _askings(question, text)]
    direct = _DIRECT_QUESTION.finditer(simplified(text))
    asked += (Span(*match.span()) for match in direct if not _I.search(match[0]))
    return Answer(subject, text, tuple(merged(asked)))


def _turns(text: str, labels: Sequence[re.Match[str]], both_named: bool) -> list[Span]:
    """The interviewer's turns, and the labels themselves, which are nobody's evidence."""
    spans = []
    for label, end in zip(labels, [*(m.start() for m in labels[1:]), len(text)], strict=True):
        if speaker_of(label) == "subject":
            end = label.end()
        elif not both_named or label is labels[-1]:
            # No label will hand back to the child, so the turn is trusted no further than it must.
            stop = _OPENING.search(text[label.end() : end])
            end = label.end() + (stop.end() if stop else 0)
        spans.append(Span(label.start(), end))
    return merged(spans)


def _askings(question: str, text: str) -> Iterator[Span]:
    while span := closest(question, text, _SIMILARITY):
        said = text[max(span.start - 1, 0) : span.end]
        # "I have hurt myself" is much like "have you hurt yourself".
        echo = _I.search(said) and not _I.search(question)
        if not echo and (_YOU.search(said) or not _YOU.search(question)):
            yield span
        text = text[: span.start] + " " * (span.end - span.start) + text[span.end :]
