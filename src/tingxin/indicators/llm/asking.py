"""One set of instructions, put to the LLM for many transcripts at once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from anyio.from_thread import start_blocking_portal

from tingxin.files import digest
from tingxin.indicators.llm.chat import Chat, deadline_seconds
from tingxin.indicators.llm.connection import connect
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.llm.server import check_server
from tingxin.runtime.progress import progress

CONCURRENT_REQUESTS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


class Asker:
    """Raises TingxinError at once if the server is down, or would forward transcripts unasked."""

    def __init__(self, endpoint: Endpoint, instructions: str, schema: dict[str, Any]) -> None:
        self._instructions = instructions
        self._schema = schema
        self._deadline = deadline_seconds()
        self._server = _run(lambda: check_server(endpoint))

    @property
    def served_model(self) -> tuple[str | None, ...]:
        """For cache keys, since a model's name alone does not say what answers to it."""
        server = self._server
        return server.endpoint.url.rstrip("/"), server.sole_model, server.ollama_digest

    @property
    def identity(self) -> dict[str, str]:
        return {
            "model": self._server.endpoint.model,
            "prompt": digest(self._instructions, self._schema)[:12],
        }

    def for_each(
        self, items: Sequence[Item], ask: Callable[[Chat, Item], Awaitable[Result]], title: str
    ) -> list[Result]:
        return _run(lambda: self._for_each(items, ask, title))

    async def _for_each(
        self, items: Sequence[Item], ask: Callable[[Chat, Item], Awaitable[Result]], title: str
    ) -> list[Result]:
        results: dict[int, Result] = {}
        waiting = enumerate(items)

        async def work(chat: Chat, count_one: Callable[[], object]) -> None:
            for index, item in waiting:
                results[index] = await ask(chat, item)
                count_one()
                await asyncio.sleep(0)  # lets Ctrl-C in, even when no item needs a request

        async with connect(self._server.endpoint) as client:
            chat = Chat(client, self._server, self._instructions, self._schema, self._deadline)
            with progress(title, len(items), unit="answer") as bar:
                try:
                    async with asyncio.TaskGroup() as workers:
                        for _ in range(CONCURRENT_REQUESTS):
                            workers.create_task(work(chat, bar.update))
                except ExceptionGroup as errors:  # such as a full disk, which callers know by type
                    raise errors.exceptions[0] from None
        return [results[index] for index in range(len(items))]


def _run(work: Callable[[], Awaitable[Result]]) -> Result:
    """On a thread of its own, as a notebook's already has an event loop. Ctrl-C cancels it."""
    with start_blocking_portal() as portal:
        return portal.call(work)
