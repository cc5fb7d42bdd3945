"""One spelling for text that differs only in script, width, case, spacing or punctuation."""

import re
import unicodedata
from functools import cache

import opencc

HAN = "\u3400-\u9fff\U00020000-\U0002ffff"
_HAN_RUN = re.compile(f"[{HAN}]+")


@cache
def _converter(name: str) -> opencc.OpenCC:
    return opencc.OpenCC(name)


def simplified(text: str) -> str:
    """Simplified Chinese, character for character, so that offsets still hold."""
    return _HAN_RUN.sub(_simplified_run, text)


def _simplified_run(match: re.Match[str]) -> str:
    # t2s would leave 睡不著, and tw2s alone would damage simplified text (显著, 么).
    converted: str = _converter("tw2s").convert(_converter("s2tw").convert(match[0]))
    return converted if len(converted) == len(match[0]) else match[0]


def fold(text: str) -> tuple[str, list[int]]:
    """The letters and digits of `text` in one spelling, and the offset that each came from."""
    kept = [
        (folded, offset)
        for offset, character in enumerate(simplified(text))
        for folded in unicodedata.normalize("NFKC", character).casefold()
        if folded.isalnum()
    ]
    return "".join(folded for folded, _ in kept), [offset for _, offset in kept]


def bare(text: str) -> str:
    return fold(text)[0]


def has_han(text: str) -> bool:
    return _HAN_RUN.search(text) is not None


def is_chinese_or_english(text: str) -> bool:
    """Judged by script alone, so French passes too."""
    letters = [character for character in text if character.isalpha()]
    known = sum(unicodedata.name(c, "").startswith(("CJK", "LATIN", "FULLWIDTH")) for c in letters)
    return known >= 0.6 * len(letters)
