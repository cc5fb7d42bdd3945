"""The word lists that the rules share."""

from pathlib import Path

from tingxin.files import Strict, read_toml


class _Lists(Strict):
    characters: dict[str, str]
    words: dict[str, str]


_LISTS = read_toml(Path(__file__).with_suffix(".toml"), _Lists)


def characters(name: str) -> frozenset[str]:
    return frozenset("".join(_LISTS.characters[name].split()))


def entries(name: str) -> frozenset[str]:
    return frozenset(_LISTS.words[name].split())


def any_of(name: str) -> str:
    """As a pattern, in which the longest entry wins."""
    return f"(?:{'|'.join(sorted(_LISTS.words[name].split(), key=len, reverse=True))})"
