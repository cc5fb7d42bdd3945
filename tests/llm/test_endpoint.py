import socket
import subprocess
import sys

import pytest

from tingxin.errors import TingxinError
from tingxin.indicators.llm.endpoint import Endpoint


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    for name in ("socket", "getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("used the network"))


@pytest.mark.parametrize(
    "host",
    ["localhost", "LOCALHOST:80", "127.0.0.1:8080", "127.1.2.3", "[::1]:1", "[::ffff:7f00:1]"],
)
def test_loopback_is_accepted(host):
    assert Endpoint(f"http://{host}/v1", "m").is_loopback


@pytest.mark.parametrize(
    "host",
    [
        "llm.example",
        "localhost.example",
        "127.0.0.1.example",
        "192.0.2.1",
        "[2001:db8::1]",
        "0.0.0.0",
    ],
)
def test_another_host_needs_permission(host):
    with pytest.raises(TingxinError, match="--allow-remote"):
        Endpoint(f"https://{host}/v1", "m")
    assert not Endpoint(f"https://{host}/v1", "m", allow_remote=True).is_loopback


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8080",
        "ftp://localhost",
        "http://",
        "http://localhost:99999",
        "http://localhost:0",
        "http://localhost/v1\n",
        "http://localhost@llm.example",
        "http://localhost\\@llm.example",
        "http://me:secret@localhost",
        "http://localhost/v1?key=secret",
    ],
)
def test_a_malformed_url_is_refused_without_being_repeated(url):
    with pytest.raises(TingxinError, match="malformed") as raised:
        Endpoint(url, "m", allow_remote=True)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("model", ["gemma:cloud", "gpt-oss:120b-cloud", "Gemma: CLOUD "])
def test_a_cloud_tag_needs_permission(model):
    with pytest.raises(TingxinError, match="--allow-remote"):
        Endpoint("http://localhost/v1", model)
    Endpoint("http://localhost/v1", model, allow_remote=True)


def test_a_local_model_may_have_cloud_in_its_name():
    Endpoint("http://localhost/v1", "word-cloud:7b")


def test_a_model_must_be_named():
    with pytest.raises(TingxinError, match="model"):
        Endpoint("http://localhost/v1", " ")


def test_the_import_is_light():
    code = "import sys, tingxin.indicators.llm.endpoint; sys.exit('openai' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
