"""Relevance and personal information, as an LLM judges them."""

from collections.abc import Sequence
from typing import Any

from tingxin.files import digest
from tingxin.indicators.llm.asking import Asker
from tingxin.indicators.llm.chat import Chat
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.llm.evidence import locate
from tingxin.indicators.llm.failure import NoReplyError
from tingxin.indicators.llm.pieces import Piece, pieces
from tingxin.indicators.llm.reply import claims_in
from tingxin.indicators.reading import Answer, Finding
from tingxin.privacy import llm_prompts
from tingxin.privacy.verdict import PERSONAL_INFORMATION, RELEVANCE, Spoken, Verdict
from tingxin.runtime.cache import Cache
from tingxin.text.spans import Span, merged


class LlmChecks:
    """Raises TingxinError at once if the server is down, or would forward transcripts unasked."""

    def __init__(self, endpoint: Endpoint, cache: Cache) -> None:
        self._relevant = _Question(
            endpoint, llm_prompts.RELEVANCE, llm_prompts.RELEVANCE_SCHEMA, cache
        )
        self._exposes = _Question(
            endpoint, llm_prompts.EXPOSURE, llm_prompts.EXPOSURE_SCHEMA, cache
        )
        identities = self._relevant.asker.identity, self._exposes.asker.identity
        self.identity = {
            "checker": "llm",
            "model": endpoint.model,
            "prompt": digest(identities)[:12],
        }

    def relevance(self, spoken: Sequence[Spoken]) -> list[Verdict]:
        return self._relevant.asker.for_each(spoken, self._relevance, "Checking relevance")

    def exposure(self, spoken: Sequence[Spoken]) -> list[Verdict]:
        return self._exposes.asker.for_each(spoken, self._exposure, "Looking for identifiers")

    async def _relevance(self, chat: Chat, spoken: Spoken) -> Verdict:
        findings = await self._relevant.ask(chat, spoken, spoken.interviewer)
        if unknown := _unknown(RELEVANCE, findings):
            return unknown
        if any(finding.present for finding in findings):
            return Verdict(RELEVANCE, "passed")
        return Verdict(RELEVANCE, "failed", "the LLM judged the answer to be off the task")

    async def _exposure(self, chat: Chat, spoken: Spoken) -> Verdict:
        # With no turn marked as the interviewer's, every word is sent and can be quoted.
        findings = await self._exposes.ask(chat, spoken, interviewer=())
        if not any(finding.present for finding in findings):
            return _unknown(PERSONAL_INFORMATION, findings) or Verdict(
                PERSONAL_INFORMATION, "passed"
            )
        quotes = merged(quote for finding in findings for quote in finding.quotes)
        unlocated = "" if quotes else ", but quoted nothing that was said"
        reason = f"the LLM found personal information{unlocated}"
        return Verdict(PERSONAL_INFORMATION, "failed", reason, tuple(quotes))


class _Question:
    """A yes or a no for each piece of a transcript."""

    def __init__(
        self, endpoint: Endpoint, instructions: str, schema: dict[str, Any], cache: Cache
    ) -> None:
        self.asker = Asker(endpoint, instructions, schema)
        (self._name,) = schema["properties"]
        self._cache = cache

    async def ask(self, chat: Chat, spoken: Spoken, interviewer: tuple[Span, ...]) -> list[Finding]:
        answer = Answer(spoken.subject, spoken.text, interviewer)
        return [await self._ask_piece(chat, spoken, piece) for piece in pieces(answer)]

    async def _ask_piece(self, chat: Chat, spoken: Spoken, piece: Piece) -> Finding:
        message = llm_prompts.message(spoken, piece)
        key = digest(self.asker.identity, self.asker.served_model, message, piece.text)
        if (known := self._cache.get_json(key, spoken.subject)) is None:
            try:
                claim = claims_in(await chat.ask(message), [self._name])[self._name]
            except NoReplyError as error:
                return Finding(None, reason=str(error))
            if claim.present is None:
                return Finding(None, reason=claim.reason)
            # Offsets alone, so the cache holds none of the words.
            known = claim.present, locate(claim.quotes, piece)
            self._cache.put_json(key, spoken.subject, known)
        present, quotes = known
        return Finding(present, tuple(Span(piece.start + a, piece.start + b) for a, b in quotes))


def _unknown(stage: str, findings: Sequence[Finding]) -> Verdict | None:
    reasons = [finding.reason for finding in findings if finding.reason]
    return Verdict(stage, "unknown", reasons[0]) if reasons else None
