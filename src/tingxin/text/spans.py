"""Stretches of a text, as offsets in characters."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from tingxin.text.normalise import HAN

_SENTENCE_END = re.compile(r"[。！？!?\n]+[”」』\"]?|(?<!\.)\.+(?=\s|$)")
# Between Chinese characters, a space is the recogniser's or a typist's comma.
_CLAUSE_END = re.compile(rf"{_SENTENCE_END.pattern}|[，,；;…]+|(?<=[{HAN}])\s+(?=[{HAN}])")


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def minus(self, others: Iterable["Span"]) -> list["Span"]:
        """The pieces of this span that none of `others` covers."""
        pieces, start = [], self.start
        for other in merged(span for span in others if span.overlaps(self)):
            if other.start > start:
                pieces.append(Span(start, other.start))
            start = other.end
        return [*pieces, Span(start, self.end)] if start < self.end else pieces


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sorted, with spans that touch or overlap made one."""
    result: list[Span] = []
    for span in sorted(spans):
        if result and span.start <= result[-1].end:
            result[-1] = Span(result[-1].start, max(result[-1].end, span.end))
        else:
            result.append(span)
    return result


def trimmed(text: str, span: Span) -> Span | None:
    """`span` from its first letter or digit to its last. None if it has neither."""
    offsets = [offset for offset in range(*span) if text[offset].isalnum()]
    return Span(offsets[0], offsets[-1] + 1) if offsets else None


def without(text: str, spans: Sequence[Span]) -> str:
    pieces = (piece.of(text).strip() for piece in Span(0, len(text)).minus(spans))
    return " ".join(piece for piece in pieces if any(map(str.isalnum, piece)))


def sentences(text: str) -> list[Span]:
    return _split(text, _SENTENCE_END)


def clauses(text: str) -> list[Span]:
    return _split(text, _CLAUSE_END)


def _split(text: str, ending: re.Pattern[str]) -> list[Span]:
    edges = [0, *(match.end() for match in ending.finditer(text)), len(text)]
    return [Span(start, end) for start, end in pairwise(edges) if start < end]
