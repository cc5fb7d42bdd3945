"""Where transcripts and keys go. Every server here, "elsewhere" included, is a loopback mock."""

import logging

import pytest

from tingxin.errors import TingxinError
from tingxin.indicators.reading import Answer

from .mock_server import Response, completion, error, verdicts

ANSWER = Answer("s", "private words")
LOCAL = {"name": "local:latest", "digest": "abc"}
COPIED = {"name": "innocent:latest", "digest": "def", "remote_host": "https://cloud.example"}


def self_harm(reader, answer=ANSWER):
    return reader.read([answer])[0].findings["self_harm"]


def ollama_pages(context=4096):
    return {
        "/api/tags": Response({"models": [LOCAL, COPIED]}),
        "/api/ps": Response({"models": [{**LOCAL, "context_length": context}]}),
    }


@pytest.mark.parametrize("allow_remote", [False, True])
def test_a_local_server_is_never_reached_by_proxy(serve, reader_for, monkeypatch, allow_remote):
    elsewhere = serve()
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, elsewhere.origin)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert self_harm(reader_for(serve(), allow_remote=allow_remote)).present is False
    assert not elsewhere.requests


def test_a_redirect_is_never_followed(serve, reader_for):
    elsewhere = serve()
    redirect = error(307, location=f"{elsewhere.url}/chat/completions")
    assert "redirect" in self_harm(reader_for(serve(redirect))).reason
    with pytest.raises(TingxinError, match="redirect"):
        reader_for(serve(pages={"/v1/models": redirect}))
    assert not elsewhere.requests


@pytest.mark.parametrize("key", [None, "ours"])
def test_only_our_own_key_is_sent(serve, reader_for, monkeypatch, key):
    elsewhere, server = serve(), serve()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "theirs")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: theirs\nX-Token: theirs")
    monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
    if key:
        monkeypatch.setenv("TINGXIN_LLM_KEY", f"{key}\n")
    assert self_harm(reader_for(server)).present is False
    assert "theirs" not in str(server.requests)
    sent = {request.headers.get("authorization") for request in server.requests}
    assert sent == {key and f"Bearer {key}"}
    assert not elsewhere.requests


def test_an_unsendable_key_is_not_repeated(serve, reader_for, monkeypatch):
    monkeypatch.setenv("TINGXIN_LLM_KEY", "secret\n密")
    with pytest.raises(TingxinError, match="TINGXIN_LLM_KEY") as raised:
        reader_for(serve())
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "private words, secret"),
        error(500, "private words, secret"),
        completion("private words, secret"),
        completion(None, refusal="private words, secret"),
        completion("", finish_reason="private words, secret"),
    ],
)
def test_no_words_or_key_in_logs_or_reasons(serve, reader_for, monkeypatch, caplog, capfd, reply):
    monkeypatch.setenv("TINGXIN_LLM_KEY", "secret")
    caplog.set_level(logging.DEBUG)
    written = self_harm(reader_for(serve(reply))).reason + caplog.text + "".join(capfd.readouterr())
    assert "private words" not in written
    assert "secret" not in written


@pytest.mark.parametrize(
    "name", ["innocent", "Innocent:LATEST", "registry.ollama.ai/library/innocent"]
)
def test_a_copied_cloud_model_needs_permission(serve, reader_for, name):
    server = serve(pages=ollama_pages())
    with pytest.raises(TingxinError, match="--allow-remote"):
        reader_for(server, name)
    assert not server.chats
    assert self_harm(reader_for(server, name, allow_remote=True)).present is False


def test_a_model_that_ollama_cannot_vouch_for_is_refused(serve, reader_for):
    with pytest.raises(TingxinError, match="It has: innocent:latest, local:latest"):
        reader_for(serve(pages=ollama_pages()), "unlisted")
    with pytest.raises(TingxinError, match="--allow-remote"):
        reader_for(serve(pages={"/api/tags": error(500)}))


@pytest.mark.parametrize(
    ("context", "tokens_used", "present"),
    [(4096, 1900, False), (2048, 1100, None), (4096, 5000, None)],
)
def test_a_prompt_that_ollama_may_have_cut_is_unknown(
    serve, reader_for, context, tokens_used, present
):
    server = serve(completion(verdicts(), total_tokens=tokens_used), pages=ollama_pages(context))
    assert self_harm(reader_for(server, "local"), Answer("s", "好的，" * 300)).present is present
