"""From the model's quotes to the subject's own words in the transcript."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from tingxin.indicators.llm.pieces import Piece
from tingxin.indicators.llm.prompt import MAX_QUOTES
from tingxin.text.locate import occurrences
from tingxin.text.spans import Span, clauses, trimmed


class Quote(NamedTuple):
    text: str
    turn: int | None  # counted from 1, as in the prompt


def locate(quotes: Sequence[Quote], piece: Piece) -> tuple[Span, ...]:
    places = [_places(quote, piece) for quote in quotes]
    # Every quote's first place comes before any quote's second.
    return distinct(span for rank in zip_longest(*places) for span in rank if span)


def distinct(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The first few that do not overlap, in the order spoken."""
    kept: list[Span] = []
    for span in spans:
        if len(kept) < MAX_QUOTES and not any(map(span.overlaps, kept)):
            kept.append(span)
    return tuple(sorted(kept))


def _places(quote: Quote, piece: Piece) -> list[Span]:
    """Where the subject says this, in the turn named.

    If the model named no such turn, every turn that fits as well as any: which "Yes" it meant is
    for a person to see, not for us to guess.
    """
    found = list(occurrences(quote.text, piece.text))
    by_turn: dict[int, list[Span]] = {}
    whole_clauses: set[Span | None] = set()
    for number, (turn, by_interviewer) in enumerate(piece.turns, start=1):
        # A quote that takes in the question keeps only the answer.
        parts = [
            trimmed(piece.text, Span(max(span.start, turn.start), min(span.end, turn.end)))
            for span in found
            if span.overlaps(turn) and not by_interviewer
        ]
        if any(parts):
            by_turn[number] = [part for part in parts if part]
            whole_clauses.update(
                trimmed(piece.text, Span(turn.start + start, turn.start + end))
                for start, end in clauses(turn.of(piece.text))
            )
    turns = [by_turn[quote.turn]] if quote.turn in by_turn else list(by_turn.values())
    # The answer 有 is the one that stands alone, not the one in 没有.
    standing_alone = [[span for span in spans if span in whole_clauses] for spans in turns]
    return [spans[0] for spans in (standing_alone if any(standing_alone) else turns) if spans]
