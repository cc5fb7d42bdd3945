"""Against a real llama-server. Its tiny model proves the plumbing, and nothing about accuracy."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from tingxin.errors import TingxinError
from tingxin.indicators.definitions import BUILT_IN
from tingxin.indicators.reading import Answer

pytestmark = pytest.mark.system

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"
KEY = "test-key"
ANSWER = Answer("s", "When I am sad I go running, and then I feel better.")
EXERCISE = [indicator for indicator in BUILT_IN if indicator.name == "exercise"]


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    """Starts a server with the given flags, for the length of a `with` block."""
    program = shutil.which("llama-server") or shutil.which("llama-server", path=TOOLS)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("llama-server is missing: run scripts/install-llama-server.sh")
    from .tiny_model import write_gguf  # imports torch, which the other tests can do without

    folder = tmp_path_factory.mktemp("llama")
    write_gguf(folder / "tiny.gguf")

    @contextmanager
    def start(flags):
        port = _free_port()
        fixed = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --threads 1"
        with (folder / f"{port}.log").open("wb") as log:
            process = subprocess.Popen(
                [program, "--model", folder / "tiny.gguf", *fixed.split(), *flags.split()],
                stdout=log,
                stderr=log,
            )
        try:
            while not _is_healthy(port):
                assert process.poll() is None, Path(log.name).read_text("utf-8", "replace")
                time.sleep(0.1)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()
            process.wait()

    yield start
    (folder / "tiny.gguf").unlink()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _is_healthy(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


@pytest.fixture(autouse=True)
def key(no_key_and_no_pauses, monkeypatch):
    monkeypatch.setenv("TINGXIN_LLM_KEY", KEY)


def test_the_schema_is_enforced_and_the_reply_validated(llama_server, reader_for):
    with llama_server("--ctx-size 4096 --predict 1000") as server:
        (reading,) = reader_for(server).read([ANSWER])
    assert list(reading.findings) == [indicator.name for indicator in BUILT_IN]
    for finding in reading.findings.values():
        # The model may be wrong, but each indicator has its well-formed verdict.
        assert finding.present is not None or "quote" in finding.reason
        assert bool(finding.quotes) == bool(finding.present)


def test_real_failures_are_unknown(llama_server, reader_for, monkeypatch):
    def reason(reader, answer=ANSWER):
        return reader.read([answer])[0].findings["exercise"].reason

    with llama_server("--ctx-size 1024 --parallel 1 --predict 4") as server:
        reader = reader_for(server, indicators=EXERCISE)
        assert "cut off" in reason(reader)
        assert "context" in reason(reader, Answer("s", "我很难过。" * 190))
        monkeypatch.setenv("TINGXIN_LLM_KEY", "wrong")
        assert "TINGXIN_LLM_KEY" in reason(reader)
    assert "connection" in reason(reader)
    with pytest.raises(TingxinError, match="cannot be reached"):
        reader_for(server)
