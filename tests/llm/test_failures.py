"""Servers that are down, slow, busy or choosy."""

import signal
import threading

import pytest

from tingxin.errors import TingxinError
from tingxin.indicators.definitions import BUILT_IN
from tingxin.indicators.llm import chat
from tingxin.indicators.llm.asking import CONCURRENT_REQUESTS
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.llm.reader import LlmReader
from tingxin.indicators.reading import Answer
from tingxin.runtime.cache import Cache

from .mock_server import HANG_UP, NEVER, Response, completion, error, verdicts

NO = completion(verdicts())
TRIES = len(chat.RETRY_PAUSES) + 1


def self_harm(reader, count=1):
    answers = [Answer("s", f"answer {number}") for number in range(count)]
    return [reading.findings["self_harm"] for reading in reader.read(answers)]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (HANG_UP, "cannot be reached"),
        (error(503), "not ready"),
        (error(401), "TINGXIN_LLM_KEY"),
        (Response({"data": [{"id": "served", "owned_by": "vllm"}]}), "It has: served"),
    ],
)
def test_an_unusable_server_is_reported_at_the_start(serve, reader_for, models, message):
    server = serve(pages={"/v1/models": models})
    with pytest.raises(TingxinError, match=message):
        reader_for(server)
    assert len(server.requests) == 1


def test_a_stopped_server_is_reported_at_the_start(serve, reader_for):
    server = serve()
    server.close()
    with pytest.raises(TingxinError, match="cannot be reached"):
        reader_for(server)


def test_a_forgotten_v1_is_pointed_out(serve):
    with pytest.raises(TingxinError, match="under /v1"):
        LlmReader(Endpoint(serve().origin, "mock"), BUILT_IN, Cache())


@pytest.mark.parametrize("models", [error(404), error(501), Response("OK")])
def test_a_list_of_models_is_optional(serve, reader_for, models):
    assert self_harm(reader_for(serve(pages={"/v1/models": models})))[0].present is False


@pytest.mark.parametrize("failure", [error(429), error(500), error(503), HANG_UP])
def test_a_passing_failure_is_retried(serve, reader_for, failure):
    assert self_harm(reader_for(serve(failure, failure, NO)))[0].present is False


def test_pauses_grow_and_honour_retry_after(serve, reader_for, monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(chat, "RETRY_PAUSES", (1, 2, 4))
    monkeypatch.setattr(chat.asyncio, "sleep", sleep)
    self_harm(reader_for(serve(error(500), error(500), error(503, retry_after="9"), NO)))
    assert pauses[:3] == [1, 2, 9]


@pytest.mark.parametrize(
    ("failure", "reason", "requests"),
    [
        (error(500), "HTTP 500", TRIES),
        (error(429, retry_after="86400"), "limiting", 1),
        (error(401), "TINGXIN_LLM_KEY", 1),
        (error(404), "model's name", 1),
        (error(400, "request exceeds the available context size"), "context", 1),
        (error(400), "HTTP 400", 4),
        (Response("<html>"), "not a chat completion", 1),
    ],
)
def test_a_lasting_failure_is_unknown(serve, reader_for, failure, reason, requests):
    server = serve(failure)
    (finding,) = self_harm(reader_for(server))
    assert finding.present is None
    assert reason in finding.reason
    assert len(server.chats) == requests


def test_a_silent_server_meets_the_deadline(serve, reader_for, monkeypatch):
    monkeypatch.setenv("TINGXIN_LLM_SECONDS", "0.05")
    assert "did not reply" in self_harm(reader_for(serve(NEVER)))[0].reason


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "soon"])
def test_a_bad_deadline_is_reported_at_the_start(serve, reader_for, monkeypatch, seconds):
    monkeypatch.setenv("TINGXIN_LLM_SECONDS", seconds)
    with pytest.raises(TingxinError, match="Expected seconds"):
        reader_for(serve())


@pytest.mark.parametrize("accepted", ["json_object", None])
@pytest.mark.parametrize(
    "rejection", [error(400), error(422), error(500, "response_format is not supported")]
)
def test_a_plainer_format_is_found_once(serve, reader_for, accepted, rejection):
    server = serve(lambda request: NO if request.format == accepted else rejection)
    assert {finding.present for finding in self_harm(reader_for(server), 10)} == {False}
    assert sum(request.format == "json_schema" for request in server.chats) <= CONCURRENT_REQUESTS


def test_a_server_may_reject_the_temperature(serve, reader_for):
    server = serve(lambda request: error(400) if "temperature" in request.body else NO)
    assert self_harm(reader_for(server))[0].present is False


@pytest.mark.parametrize("status", [400, 500])
def test_one_troublesome_transcript_does_not_affect_the_others(serve, reader_for, status):
    server = serve(lambda request: error(status) if request.said == "answer 0" else NO)
    found = self_harm(reader_for(server), 30)
    assert [finding.present for finding in found] == [None] + [False] * 29
    assert {chat.format for chat in server.chats if chat.said != "answer 0"} == {"json_schema"}


def test_a_lost_server_is_not_tried_for_every_answer(serve, reader_for):
    server = serve(NO, HANG_UP)
    reader = reader_for(server)
    self_harm(reader)
    server.pages["/v1/models"] = HANG_UP
    cached, *rest = self_harm(reader, 200)
    assert cached.present is False
    assert {finding.present for finding in rest} == {None}
    assert rest[-1].reason == "the LLM server stopped answering"
    assert len(server.chats) <= 1 + CONCURRENT_REQUESTS * TRIES


def test_nor_is_one_that_is_up_but_always_fails(serve, reader_for):
    server = serve(error(500))
    assert {finding.present for finding in self_harm(reader_for(server), 200)} == {None}
    assert len(server.chats) <= (chat.FAILURES_TO_GIVE_UP + CONCURRENT_REQUESTS) * TRIES


def test_ctrl_c_does_not_wait_for_a_reply(serve, reader_for):
    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return NEVER

    server = serve(*[NEVER] * (CONCURRENT_REQUESTS - 1), interrupt)
    reader = reader_for(server)
    # A test run started in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            self_harm(reader, 50)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(server.chats) == CONCURRENT_REQUESTS
