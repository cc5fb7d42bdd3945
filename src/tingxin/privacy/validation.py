"""The validation stages that need only a transcript: length, relevance, personal information."""

import re
from collections.abc import Mapping, Sequence
from typing import Self

from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.privacy.verdict import Spoken, Verdict
from tingxin.runtime.cache import Cache
from tingxin.text.locate import closest
from tingxin.text.spans import Span
from tingxin.text.words import words

__all__ = ["CHECKPOINTS", "Spoken", "Validator", "Verdict"]

CHECKPOINTS: tuple[str, ...] = ()
FEWEST_WORDS = 10


class Validator:
    def __init__(self, cache: Cache, device: str = "auto", llm: Endpoint | None = None) -> None:
        self._cache, self._device, self._llm = cache, device, llm

    def fetch(self) -> Self:
        return self

    @property
    def identity(self) -> Mapping[str, str]:
        return {"checker": "built-in"}

    def validate(self, spoken: Sequence[Spoken]) -> list[list[Verdict]]:
        return [[_length(one), _relevance(one), _exposure(one)] for one in spoken]


def _length(spoken: Spoken) -> Verdict:
    if (count := len(words(spoken.own_words))) < FEWEST_WORDS:
        return Verdict("length", "failed", f"{count} of the {FEWEST_WORDS} words needed")
    return Verdict("length", "passed")


def _relevance(spoken: Spoken) -> Verdict:
    if not spoken.task.passage:
        return Verdict("relevance", "not_applicable", "the task has no passage")
    if closest(spoken.task.passage, spoken.own_words, 0.5):
        return Verdict("relevance", "passed")
    return Verdict("relevance", "failed", "the words are not the passage")


def _exposure(spoken: Spoken) -> Verdict:
    if quotes := tuple(Span(*found.span()) for found in re.finditer(r"\d{6,}", spoken.text)):
        return Verdict("personal_information", "failed", "holds a long number", quotes)
    return Verdict("personal_information", "passed")
