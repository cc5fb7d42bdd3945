"""An OpenAI-compatible server on loopback that replies as a test tells it to.

with MockServer(completion(verdicts(exercise=["I run"]))) as server:
    endpoint = Endpoint(server.url, "mock")
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tingxin.indicators.definitions import BUILT_IN


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]  # names in lower case
    body: Any

    @property
    def turns(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.body["messages"][-1]["content"].split("\n")]

    @property
    def said(self) -> str:
        return " ".join(turn["text"] for turn in self.turns)

    @property
    def format(self) -> str | None:
        return self.body.get("response_format", {}).get("type")


@dataclass(frozen=True)
class Response:
    body: Any = ""  # a string is sent as it is, anything else as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


HANG_UP = Response(status=-1)
NEVER = Response(status=-2)  # holds the connection until the server closes

Reply = Response | Callable[[Request], Response]


def verdicts(**quotes: list[Any]) -> dict[str, Any]:
    """Yes to the indicators named, with their quotes, and no to the other built-in ones."""
    absent = {indicator.name: {"present": False, "quotes": []} for indicator in BUILT_IN}
    return absent | {name: {"present": True, "quotes": given} for name, given in quotes.items()}


def completion(content: Any, finish_reason="stop", total_tokens=900, **message: Any) -> Response:
    text = json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else content
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": text, **message},
    }
    return Response({"choices": [choice], "usage": {"total_tokens": total_tokens}})


def error(status: int, message: str = "error", **headers: str) -> Response:
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response({"error": {"message": message}}, status, headers)


class MockServer:
    """Gives `replies` to chat requests in order, repeating the last. GETs are served by `pages`."""

    def __init__(self, *replies: Reply, pages: dict[str, Response] | None = None) -> None:
        self.replies = list(replies) or [completion(verdicts())]
        self.pages = {"/v1/models": Response({"data": [{"id": "mock"}]}), **(pages or {})}
        self.requests: list[Request] = []
        self.closed = threading.Event()
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self) -> "MockServer":
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def chats(self) -> list[Request]:
        return [request for request in self.requests if request.path == "/v1/chat/completions"]

    def respond(self, request: Request) -> Response:
        with self._lock:
            self.requests.append(request)
            if request.path != "/v1/chat/completions":
                return self.pages.get(request.path, error(404))
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.mock.respond(Request(self.path, headers, json.loads(sent or "null")))
        if response is NEVER:
            self.server.mock.closed.wait()
        elif response is not HANG_UP:
            with suppress(ConnectionError):  # the client gave up first
                self._send(response)

    do_GET = do_POST

    def _send(self, response: Response) -> None:
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        data = body.encode()
        self.send_response(response.status)
        own = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        for name, value in (own | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass
