import os
from contextlib import ExitStack

import pytest

from tingxin.indicators.definitions import BUILT_IN
from tingxin.indicators.llm import chat
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.llm.reader import LlmReader
from tingxin.runtime.cache import Cache

from .mock_server import MockServer

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.fixture(autouse=True)
def no_key_and_no_pauses(monkeypatch):
    monkeypatch.delenv("TINGXIN_LLM_KEY", raising=False)
    monkeypatch.delenv("TINGXIN_LLM_SECONDS", raising=False)
    for name in ("RETRY_PAUSES", "RATE_LIMIT_PAUSES"):
        monkeypatch.setattr(chat, name, (0.0,) * len(getattr(chat, name)))


@pytest.fixture
def serve():
    """Starts a MockServer for the length of the test."""
    with ExitStack() as servers:
        yield lambda *replies, **options: servers.enter_context(MockServer(*replies, **options))


@pytest.fixture
def reader_for():
    def make(server, model="mock", allow_remote=False, indicators=BUILT_IN, cache=None):
        return LlmReader(Endpoint(server.url, model, allow_remote), indicators, cache or Cache())

    return make
