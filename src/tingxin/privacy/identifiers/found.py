"""An identifier, and finding one by its pattern."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tingxin.text.normalise import simplified
from tingxin.text.spans import Span

Kind = Literal["name", "school", "class", "place", "number", "account", "birth date"]


class Identifier(NamedTuple):
    kind: Kind
    span: Span


def plain(text: str) -> str:
    """Simplified, half width and lower case, with every character in its place."""
    return "".join(unicodedata.normalize("NFKC", c).lower()[0] for c in simplified(text))


def compiled(*patterns: tuple[Kind, str]) -> list[tuple[Kind, re.Pattern[str]]]:
    # ASCII, so that there is a \b between a Chinese character and a Latin letter.
    return [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in patterns]


def matching(patterns: Iterable[tuple[Kind, re.Pattern[str]]], text: str) -> Iterator[Identifier]:
    """Where a pattern has a group named `it`, the rest is only context."""
    for kind, pattern in patterns:
        for match in pattern.finditer(text):
            yield Identifier(kind, Span(*match.span(pattern.groupindex.get("it", 0))))
