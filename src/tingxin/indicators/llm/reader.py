"""The LLM reader."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from anyio.from_thread import start_blocking_portal

from tingxin.files import digest
from tingxin.indicators.definitions import Indicator
from tingxin.indicators.llm import prompt
from tingxin.indicators.llm.chat import Chat, deadline_seconds
from tingxin.indicators.llm.connection import connect
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.llm.evidence import distinct
from tingxin.indicators.llm.failure import NoReplyError
from tingxin.indicators.llm.pieces import Piece, pieces
from tingxin.indicators.llm.reply import findings_in
from tingxin.indicators.llm.server import check_server
from tingxin.indicators.reading import Answer, Finding, Reading
from tingxin.runtime.cache import Cache
from tingxin.runtime.progress import progress
from tingxin.text.spans import Span

CONCURRENT_REQUESTS = 4

Result = TypeVar("Result")


class LlmReader:
    """Raises TingxinError at once if the server is down, or would forward transcripts unasked."""

    def __init__(self, endpoint: Endpoint, indicators: Sequence[Indicator], cache: Cache) -> None:
        self._names = [indicator.name for indicator in indicators]
        self._instructions = prompt.instructions(indicators)
        self._schema = prompt.reply_schema(indicators)
        self._cache = cache
        self._deadline = deadline_seconds()
        self._server = _run(lambda: check_server(endpoint))

    @property
    def identity(self) -> Mapping[str, str]:
        return {
            "reader": "llm",
            "model": self._server.endpoint.model,
            "prompt": digest(self._instructions, self._schema)[:12],
        }

    def read(self, answers: Sequence[Answer]) -> list[Reading]:
        return _run(lambda: self._read_all(answers))

    async def _read_all(self, answers: Sequence[Answer]) -> list[Reading]:
        readings: dict[int, Reading] = {}
        waiting = enumerate(answers)

        async def work(chat: Chat, count_one: Callable[[], object]) -> None:
            for index, answer in waiting:
                readings[index] = await self._read_answer(chat, answer)
                count_one()
                await asyncio.sleep(0)  # lets Ctrl-C in, even when no answer needs a request

        async with connect(self._server.endpoint) as client:
            chat = Chat(client, self._server, self._instructions, self._schema, self._deadline)
            with progress("Reading with the LLM", len(answers), unit="answer") as bar:
                try:
                    async with asyncio.TaskGroup() as workers:
                        for _ in range(CONCURRENT_REQUESTS):
                            workers.create_task(work(chat, bar.update))
                except ExceptionGroup as errors:  # such as a full disk, which callers know by type
                    raise errors.exceptions[0] from None
        return [readings[index] for index in range(len(answers))]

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
        server = self._server
        model = (server.endpoint.url.rstrip("/"), server.sole_model, server.ollama_digest)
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


def _run(work: Callable[[], Awaitable[Result]]) -> Result:
    """On a thread of its own, as a notebook's already has an event loop. Ctrl-C cancels it."""
    with start_blocking_portal() as portal:
        return portal.call(work)
