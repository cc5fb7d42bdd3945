"""The validation stages that need only a transcript: length, relevance, personal information."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from tingxin.files import digest
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.privacy import relevance
from tingxin.privacy.identifiers import exposure
from tingxin.privacy.verdict import (
    FEWEST_WORDS,
    LENGTH,
    PERSONAL_INFORMATION,
    RELEVANCE,
    Spoken,
    Verdict,
)
from tingxin.runtime.cache import Cache
from tingxin.text.normalise import is_chinese_or_english
from tingxin.text.spans import merged
from tingxin.text.words import words

if TYPE_CHECKING:
    from tingxin.privacy.llm_checks import LlmChecks

CHECKPOINTS = (relevance.SENTENCE_ENCODER, exposure.ENTITY_TAGGER)
_GRAVITY = ("not_applicable", "passed", "unknown", "failed")


class Validator:
    """With an LLM, it judges relevance and personal information, beside the exact checks."""

    def __init__(self, cache: Cache, device: str = "auto", llm: Endpoint | None = None) -> None:
        self._cache, self._device, self._llm = cache, device, llm

    @cached_property
    def _checks(self) -> "_BuiltInChecks | LlmChecks":
        if self._llm:
            from tingxin.privacy.llm_checks import LlmChecks  # `openai` is slow to import

            return LlmChecks(self._llm, self._cache)
        return _BuiltInChecks(self._cache, self._device)

    def fetch(self) -> Self:
        """Get the checkpoints, or reach the server, now rather than after hours of recognition."""
        _ = self._checks
        return self

    @property
    def identity(self) -> Mapping[str, str]:
        """What decides the verdicts. It goes in reports, so it has no address."""
        return self._checks.identity

    def validate(self, spoken: Sequence[Spoken]) -> list[list[Verdict]]:
        """For each recording: length, relevance, personal information."""
        relevant = _stage(spoken, self._settled_relevance, self._checks.relevance)
        exposed = _stage(spoken, _settled_exposure, self._checks.exposure)
        return [
            [_length(one), about, _gravest(private, exposure.exact_verdict(one))]
            for one, about, private in zip(spoken, relevant, exposed, strict=True)
        ]

    def _settled_relevance(self, spoken: Spoken) -> Verdict | None:
        if not spoken.task_wording:
            return Verdict(RELEVANCE, "not_applicable", "the task has no question or passage")
        if not words(spoken.own_words):
            return Verdict(RELEVANCE, "unknown", "the subject said no words")
        if spoken.task.passage:
            read = relevance.passage_verdict(spoken)
            # Only what passes the comparison is worth the LLM's time.
            return None if self._llm and read.outcome == "passed" else read
        return None


class _BuiltInChecks:
    def __init__(self, cache: Cache, device: str) -> None:
        self._similarity = relevance.Similarity(cache, device)
        self._search = exposure.IdentifierSearch(cache, device)
        revisions = self._similarity.checkpoint.revision, self._search.checkpoint.revision
        version = digest(relevance.VERSION, exposure.VERSION, revisions)
        self.identity = {"checker": "built-in", "version": version[:16]}

    def relevance(self, spoken: Sequence[Spoken]) -> list[Verdict]:
        return self._similarity.verdicts(spoken)

    def exposure(self, spoken: Sequence[Spoken]) -> list[Verdict]:
        doubt = Verdict(
            PERSONAL_INFORMATION, "unknown", "the built-in checks know only Chinese and English"
        )
        return [
            verdict if is_chinese_or_english(one.text) else _gravest(verdict, doubt)
            for one, verdict in zip(spoken, self._search.verdicts(spoken), strict=True)
        ]


def _length(spoken: Spoken) -> Verdict:
    if (count := len(words(spoken.own_words))) < FEWEST_WORDS:
        return Verdict(LENGTH, "failed", f"{count} of the {FEWEST_WORDS} words needed")
    return Verdict(LENGTH, "passed")


def _settled_exposure(spoken: Spoken) -> Verdict | None:
    if not words(spoken.text):
        return Verdict(PERSONAL_INFORMATION, "unknown", "the transcript has no words")
    return None


def _stage(
    spoken: Sequence[Spoken],
    settle: Callable[[Spoken], Verdict | None],
    judge: Callable[[Sequence[Spoken]], list[Verdict]],
) -> list[Verdict]:
    """`judge` gets those that `settle` leaves open."""
    settled = list(map(settle, spoken))
    judged = iter(judge([one for one, done in zip(spoken, settled, strict=True) if not done]))
    return [verdict or next(judged) for verdict in settled]


def _gravest(*verdicts: Verdict) -> Verdict:
    gravest = max(verdicts, key=lambda verdict: _GRAVITY.index(verdict.outcome))
    quotes = merged(quote for verdict in verdicts for quote in verdict.quotes)
    return replace(gravest, quotes=tuple(quotes))
