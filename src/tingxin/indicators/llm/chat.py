"""Asking a server that may be slow, choosy about formats, or gone."""

import asyncio
import math
import os
import re
from typing import Any

import httpx2
import openai

from tingxin.errors import TingxinError
from tingxin.indicators.llm import ollama
from tingxin.indicators.llm.completion import parse_completion
from tingxin.indicators.llm.connection import KEY_VARIABLE, is_working, look_up, response_to
from tingxin.indicators.llm.failure import NoReplyError
from tingxin.indicators.llm.server import Server

DEADLINE_VARIABLE = "TINGXIN_LLM_SECONDS"
RETRY_PAUSES = (0.5, 1.0, 2.0, 4.0)
RATE_LIMIT_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0)
# More than are in flight at once, since one stall can fail all of those together.
FAILURES_TO_GIVE_UP = 8

_SECONDS = re.compile(r"\d{1,9}(\.\d+)?")
_ABOUT_FORMAT = re.compile(r"response_format|json_schema|json_object")
_ABOUT_LENGTH = re.compile(r"context[ _](length|size|window)", re.IGNORECASE)
_ADVICE = {
    401: f"check {KEY_VARIABLE}",
    402: "check the account's balance",
    403: f"check {KEY_VARIABLE}",
    404: "check the URL and the model's name",
    429: "it is limiting requests",
}


def deadline_seconds() -> float:
    """The time allowed for one piece, with its retries and its wait in the server's queue."""
    given = os.environ.get(DEADLINE_VARIABLE, "").strip() or "300"
    if not _SECONDS.fullmatch(given) or float(given) == 0:
        raise TingxinError(f"{DEADLINE_VARIABLE} is {given!r}. Expected seconds, such as 900.")
    return float(given)


class _UnavailableError(NoReplyError):
    """The fault is the server's, so other requests may meet it too."""


class _RejectedError(NoReplyError):
    """A plainer request may do."""


class Chat:
    """One run's requests. They share what they learn about the server."""

    def __init__(
        self,
        client: openai.AsyncOpenAI,
        server: Server,
        instructions: str,
        schema: dict[str, Any],
        deadline: float,
    ) -> None:
        self._client = client
        self._server = server
        self._instructions = instructions
        self._styles = _request_styles(schema)
        self._deadline = deadline
        self._failures_in_a_row = 0
        self._lost = False

    async def ask(self, transcript: str) -> str:
        """The model's reply, or NoReplyError."""
        try:
            body = await self._within_deadline(transcript)
        except _UnavailableError:
            await self._consider_giving_up()
            raise
        self._failures_in_a_row = 0
        content, tokens_used = parse_completion(body)
        if digest := self._server.ollama_digest:
            prompt = self._instructions + transcript
            await ollama.check_context(
                self._client, self._server.endpoint, digest, prompt, tokens_used
            )
        return content

    async def _consider_giving_up(self) -> None:
        # One transcript that the server chokes on must not cost the others their reading.
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= FAILURES_TO_GIVE_UP or not is_working(
            await look_up(self._client, "models")
        ):
            self._lost = True

    async def _within_deadline(self, transcript: str) -> bytes:
        try:
            async with asyncio.timeout(self._deadline):
                return await self._in_an_accepted_style(transcript)
        except TimeoutError:
            reason = f"the LLM did not reply in {self._deadline:g} s; see {DEADLINE_VARIABLE}"
            raise _UnavailableError(reason) from None

    async def _in_an_accepted_style(self, transcript: str) -> bytes:
        styles = self._styles
        while True:
            try:
                body = await self._with_retries(transcript, styles[0])
            except _RejectedError:
                if not (styles := styles[1:]):
                    raise
            else:
                # Only a success shows that the style was at fault, and not the transcript.
                self._styles = min(self._styles, styles, key=len)
                return body

    async def _with_retries(self, transcript: str, style: dict[str, Any]) -> bytes:
        retries = 0
        while not self._lost:
            response = await self._post(transcript, style)
            if response is not None and response.is_success:
                return response.content
            failure, pause = _failure(response), _pause(response, retries)
            if not isinstance(failure, _UnavailableError) or pause >= self._deadline:
                raise failure
            await asyncio.sleep(pause)
            retries += 1
        raise NoReplyError("the LLM server stopped answering")

    async def _post(self, transcript: str, style: dict[str, Any]) -> httpx2.Response | None:
        messages = [
            {"role": "system", "content": self._instructions},
            {"role": "user", "content": transcript},
        ]
        body = {"model": self._server.endpoint.model, "messages": messages, **style}
        return await response_to(
            self._client.post("chat/completions", body=body, cast_to=httpx2.Response)
        )


def _request_styles(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """The strictest first.

    There is no token limit: one high enough for a reasoning model is an error on a small vLLM.
    """
    json_schema = {"name": "indicators", "strict": True, "schema": schema}
    return [
        {"temperature": 0, "response_format": {"type": "json_schema", "json_schema": json_schema}},
        {"temperature": 0, "response_format": {"type": "json_object"}},
        {"temperature": 0},
        {},
    ]


def _failure(response: httpx2.Response | None) -> NoReplyError:
    if response is None:
        return _UnavailableError("the connection to the LLM server failed")
    status = response.status_code
    if status < 400:
        return NoReplyError("the LLM server redirected the request, which is never followed")
    if status in (400, 413, 422) and _ABOUT_LENGTH.search(response.text):
        return NoReplyError("the request does not fit the LLM's context; raise it on the server")
    advice = f"; {_ADVICE[status]}" if status in _ADVICE else ""
    reason = f"the LLM server answered HTTP {status}{advice}"
    if status in (400, 422) or _ABOUT_FORMAT.search(response.text):
        return _RejectedError(reason)
    if status in (408, 409, 429) or status >= 500:
        return _UnavailableError(reason)
    return NoReplyError(reason)


def _pause(response: httpx2.Response | None, retries: int) -> float:
    """Seconds until the next try. Infinite if there is to be none."""
    is_rate_limit = response is not None and response.status_code == 429
    pauses = RATE_LIMIT_PAUSES if is_rate_limit else RETRY_PAUSES
    header = "" if response is None else response.headers.get("retry-after", "")
    asked = float(header) if _SECONDS.fullmatch(header) else 0.0
    return max(pauses[retries], asked) if retries < len(pauses) else math.inf
