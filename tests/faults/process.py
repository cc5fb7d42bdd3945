"""Commands in processes of their own, which can meet a fault at their nth change to a folder.

Each is forked from a server that has the libraries imported, and may reach loopback only.
"""

import errno
import multiprocessing
import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.faults.loopback import allow_only_loopback

_PRELOADED = [
    "tests.faults.test_damage",
    "tests.faults.test_interruptions",
    "tests.faults.test_offline",
    "tests.tiny",
    "tingxin.features.encoders",
    "tingxin.indicators.llm.reader",
    "tingxin.learn.heads.finetune_training",
    "tingxin.withdrawal.forget",
    "tingxin.workflows.study",
    *(f"transformers.models.{m}.modeling_{m}" for m in ("bert", "whisper", "wav2vec2", "hubert")),
]
_HUNG_SECONDS = 300


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    changes: list[str]  # the paths, in order, up to the fault


class Process:
    """`prepare` is given a MonkeyPatch in the new process. `work` replaces the command."""

    def __init__(self, *arguments, watching="\0", at=None, fault=None, prepare=None, work=None):
        if os.name != "posix":
            pytest.skip("needs fork and signals")
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self._notes = tempfile.TemporaryDirectory()
        settings = list(map(str, arguments)), str(watching), at, fault, prepare, work
        self._process = context.Process(target=_run, args=(Path(self._notes.name), *settings))
        self._process.start()
        self.pid = self._process.pid

    def wait(self):
        self._process.join(_HUNG_SECONDS)
        self._process.kill()
        with self._notes as notes:
            said = {path.name: path.read_text(encoding="utf-8") for path in Path(notes).iterdir()}
        assert "network" not in said, said["network"]
        assert "Traceback" not in said["output"], said["output"]
        return Ended(self._process.exitcode, said["output"], said["changes"].splitlines())


def finish(*arguments, **settings):
    ended = Process(*arguments, **settings).wait()
    assert ended.status == 0, ended.output
    return ended


def _run(notes, arguments, watching, at, fault, prepare, work):
    from tests.keywords import use_keywords
    from tests.privacy.stand_ins import use_stand_in
    from tingxin.cli import main

    with (notes / "output").open("wb") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    changes = (notes / "changes").open("w", encoding="utf-8", buffering=1)
    allow_only_loopback(notes / "network")
    patch = pytest.MonkeyPatch()
    use_keywords(patch)
    use_stand_in(patch)
    if prepare:
        prepare(patch)
    seen = []

    def watch(event, details):
        is_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        is_change = is_write or event in ("os.rename", "os.remove", "os.rmdir")
        # Lock files are empty, and waiting for one opens it any number of times.
        if is_change and (path := str(details[0])).startswith(watching) and path[-5:] != ".lock":
            seen.append(path)
            print(path, file=changes)
            stays_full = fault is fill_disk and len(seen) > at and is_write
            if len(seen) - 1 == at or stays_full:
                fault()

    sys.addaudithook(watch)
    work(*arguments) if work else main(arguments, prog_name="tingxin")
