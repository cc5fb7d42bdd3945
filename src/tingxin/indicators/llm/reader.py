"""The LLM reader."""

from collections.abc import Mapping, Sequence

from tingxin.files import digest
from tingxin.indicators.definitions import Indicator
from tingxin.indicators.llm import prompt
from tingxin.indicators.llm.asking import Asker
from tingxin.indicators.llm.chat import Chat
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.llm.evidence import distinct
from tingxin.indicators.llm.failure import NoReplyError
from tingxin.indicators.llm.pieces import Piece, pieces
from tingxin.indicators.llm.reply import findings_in
from tingxin.indicators.reading import Answer, Finding, Reading
from tingxin.runtime.cache import Cache
from tingxin.text.spans import Span


class LlmReader:
    """Raises TingxinError at once if the server is down, or would forward transcripts unasked."""

    def __init__(self, endpoint: Endpoint, indicators: Sequence[Indicator], cache: Cache) -> None:
        self._names = [indicator.name for indicator in indicators]
        self._cache = cache
        self._asker = Asker(
            endpoint, prompt.instructions(indicators), prompt.reply_schema(indicators)
        )

    @property
    def identity(self) -> Mapping[str, str]:
        return {"reader": "llm", **self._asker.identity}

    def read(self, answers: Sequence[Answer]) -> list[Reading]:
        return self._asker.for_each(answers, self._read_answer, "Reading with the LLM")

    async def _read_answer(self, chat: Chat, answer: Answer) -> Reading:
        parts = [
            (piece.start, await self._read_piece(chat, piece, answer.subject))
            for piece in pieces(answer)
        ]
        findings = {
            name: _combined([(start, found[name]) for start, found in parts])
            for name in self._names
        }
        return Reading(findings, answer.interviewer)

    async def _read_piece(self, chat: Chat, piece: Piece, subject: str) -> dict[str, Finding]:
        key = self._cache_key(piece)
        if (cached := self._cache.get_json(key, subject)) is not None:
            return {
                name: Finding(bool(quotes), tuple(Span(*quote) for quote in quotes))
                for name, quotes in cached.items()
            }
        try:
            findings = findings_in(await chat.ask(prompt.transcript(piece)), self._names, piece)
        except NoReplyError as error:
            return dict.fromkeys(self._names, Finding(None, reason=str(error)))
        if all(finding.present is not None for finding in findings.values()):
            # Offsets alone, so the cache holds none of the words.
            quotes = {name: finding.quotes for name, finding in findings.items()}
            self._cache.put_json(key, subject, quotes)
        return findings

    def _cache_key(self, piece: Piece) -> str:
        model = self._asker.served_model
        return digest(self.identity, model, piece.text, piece.turns, piece.labelled)


def _combined(parts: list[tuple[int, Finding]]) -> Finding:
    """One yes is enough, but a no takes every piece. Each finding comes with its piece's start."""
    if not parts:
        return Finding(None, reason="the subject said no words")
    if quotes := distinct(
        Span(start + quote.start, start + quote.end)
        for start, finding in parts
        for quote in finding.quotes
    ):
        return Finding(True, quotes)
    return next((finding for _, finding in parts if finding.present is None), Finding(False))
