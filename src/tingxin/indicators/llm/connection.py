"""An `openai` client that talks to the endpoint alone, and tells it only what it needs."""

import json
import os
from collections.abc import Awaitable
from typing import Any

import httpx2
import openai

from tingxin.errors import TingxinError
from tingxin.indicators.llm.endpoint import Endpoint

KEY_VARIABLE = "TINGXIN_LLM_KEY"
CONNECT_SECONDS = 10
LOOKUP_SECONDS = 20


def connect(endpoint: Endpoint) -> openai.AsyncOpenAI:
    """A client to use in an `async with` block."""
    key = _key()

    async def replace_headers(request: httpx2.Request) -> None:
        # The client takes keys, an organisation and arbitrary headers from OPENAI_* variables.
        headers = {
            "Host": request.url.netloc.decode(),
            "User-Agent": "tingxin",
            "Accept": "application/json",
        }
        if body := await request.aread():
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        request.headers = httpx2.Headers(headers)

    try:
        return openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="set by replace_headers",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=httpx2.AsyncClient(
                follow_redirects=False,
                trust_env=not endpoint.is_loopback,  # a proxy may be on another machine
                event_hooks={"request": [replace_headers]},
            ),
        )
    except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
        raise TingxinError(
            f"Cannot set up a connection to {endpoint.url} ({type(error).__name__}). "
            "Check the URL, and any proxy or certificate variables."
        ) from None


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise TingxinError(f"{KEY_VARIABLE} has a line break or a non-ASCII character in it.")
    return key


async def look_up(client: openai.AsyncOpenAI, url: str) -> httpx2.Response | None:
    return await response_to(
        client.get(url, cast_to=httpx2.Response, options={"timeout": LOOKUP_SECONDS})
    )


async def response_to(request: Awaitable[httpx2.Response]) -> httpx2.Response | None:
    """The response, whatever its status. None if there was none."""
    try:
        return await request
    except openai.APIStatusError as error:
        return error.response
    except openai.APIConnectionError:
        return None


def is_working(response: httpx2.Response | None) -> bool:
    # 501, like 404, only says that the server has no such route.
    return response is not None and (response.status_code < 500 or response.status_code == 501)


def listed(response: httpx2.Response | None, key: str) -> list[dict[str, Any]]:
    """The objects under `key` in a JSON response. None of them if it has another shape."""
    if response is None or not response.is_success:
        return []
    try:
        return [entry for entry in json.loads(response.content)[key] if isinstance(entry, dict)]
    except (KeyError, TypeError, ValueError):
        return []
