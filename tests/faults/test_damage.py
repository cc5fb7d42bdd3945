"""Damaged stores, commands that meet, and servers and programs that fail midway."""

import os
import random
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import tingxin
from tests.cohorts import DEMO, lines, one_branch, spoken_cohort, text_cohort, write
from tests.faults.folders import litter, results
from tests.faults.process import Process, finish, kill
from tests.llm.mock_server import HANG_UP, NEVER, MockServer, completion, verdicts
from tests.review.conftest import Client
from tests.review.screenings import screen
from tingxin.files import to_json
from tingxin.indicators.llm import chat
from tingxin.review.store import Decision, Store
from tingxin.runtime.cache import Cache
from tingxin.workflows.output import locked

# A script round the real converter. Neither takes any notice of Ctrl-C.
STUBBORN = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open("pids.part", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename("pids.part", "pids")
child.wait()
"""


def damage(path, rng):
    data = bytearray(path.read_bytes())
    at = rng.randrange(len(data) // 2, len(data) * 3 // 4)
    flipped = data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1 :]
    path.write_bytes(rng.choice([flipped, flipped, data[:at], bytes(len(data)), b""]))


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_damaged_entries_and_training_state_are_made_again(tmp_path, checkpoints):
    branch = one_branch("raw", "finetune", "options = {epochs = 2}")
    recipe = write(tmp_path, {"r.toml": f'evaluation = "holdout"\n{branch}'}) / "r.toml"
    cohort, out = text_cohort(tmp_path / "c", 16, ["train"] * 3 + ["test"]), tmp_path / "out"
    options, rng = tingxin.Options(checkpoints=checkpoints), random.Random(0)
    tingxin.study(cohort, out, recipe=recipe, options=options)
    whole, [state] = results(out), out.glob("cache/training/*.safetensors")
    data = state.read_bytes()
    for damaged in (data[:-100], data[:-3000] + bytes(2000) + data[-1000:]):
        state.write_bytes(damaged)
        tingxin.study(cohort, out, recipe=recipe, options=options)
        assert (results(out), state.read_bytes()) == (whole, data)

    cohort, out = spoken_cohort(tmp_path / "spoken", 2), tmp_path / "extracted"
    whole = results(tingxin.extract(cohort, out, options=options).folder)
    for entry in sorted(out.glob("cache/entries/*.npz")):
        damage(entry, rng)
    assert results(tingxin.extract(cohort, out, options=options).folder) == whole


def test_leftovers_go_but_not_the_users_files_or_another_commands(tmp_path):
    ours = [".a.jsonl.x.unfinished", "share/.b.csv.x.unfinished", "cache/entries/.c.x.unfinished"]
    others = [".notes.csv.20240101", "screening/.lock", "screening/.a.jsonl.x.unfinished"]
    write(tmp_path, dict.fromkeys(ours + others, "words"))
    with locked(tmp_path):
        Cache(tmp_path / "cache")
    assert [name for name in ours + others if (tmp_path / name).exists()] == others


def test_forget_reaches_results_that_a_kill_left_on_their_way_in(tmp_path):
    recipe = write(tmp_path, {"r.toml": one_branch("ngrams", "tfidf")}) / "r.toml"
    study = "study", text_cohort(tmp_path / "c", 12), f"--recipe={recipe}", "--out"
    out = tmp_path / "out"
    Process(*study, out, watching=out / ".results.ready", at=0, fault=kill).wait()
    assert not results(out)
    tingxin.forget("0003", out)
    assert len(lines(out / "screening.jsonl")) == 11
    assert not litter(out)


def test_commands_share_a_cache_but_not_a_folder(tmp_path, checkpoints):
    models = [f"--checkpoint={role}={path}" for role, path in checkpoints.items()]
    extract = "extract", text_cohort(tmp_path / "c", 60), *models, "--out"
    finish(*extract, tmp_path / "alone")
    both = [Process(*extract, tmp_path / name, "--cache", tmp_path / "cache") for name in "ab"]
    assert [process.wait().status for process in both] == [0, 0]
    for name in "ab":
        assert results(tmp_path / name).items() >= results(tmp_path / "alone").items()
    with locked(tmp_path / "a"):
        for command in (extract, ["forget", "0001", "--yes"]):
            refused = Process(*command, tmp_path / "a").wait()
            assert (refused.status, "Another command" in refused.output) == (2, True)


def test_after_the_llm_is_lost_the_next_run_asks_only_for_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(chat, "RETRY_PAUSES", ())
    cohort, reply = text_cohort(tmp_path / "c"), completion(verdicts())
    with MockServer(reply) as server:
        options = tingxin.Options(llm=tingxin.Endpoint(server.url, "mock"))
        tingxin.screen(cohort, tmp_path / "whole", options=options)
        server.replies = [reply] * 10 + [HANG_UP]
        lost = tingxin.screen(cohort, tmp_path / "out", options=options)
        assert sum(subject.needs_review for subject in lost.subjects) == 14
        server.replies, server.requests = [reply], []
        tingxin.screen(cohort, tmp_path / "out", options=options)
    assert len(server.chats) == 14
    assert results(tmp_path / "out") == results(tmp_path / "whole")


def test_ctrl_c_ends_a_wait_for_the_llm(tmp_path):
    with MockServer(NEVER) as server:
        llm = "--llm-url", server.url, "--llm-model", "mock"
        process = Process("screen", text_cohort(tmp_path / "c"), "--out", tmp_path / "out", *llm)
        until(lambda: server.chats)
        os.kill(process.pid, signal.SIGINT)
        ended = process.wait()
    assert (ended.status, ended.output.split()[-1]) == (130, "Stopped.")


def swallow_ctrl_c(patch):
    def check(*_, **__):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        threading.Event().wait()

    patch.setattr(tingxin, "check", check)
    patch.setattr("tingxin.cli.process._TIDYING_SECONDS", 0.1)


def test_ctrl_c_stops_a_library_that_swallows_it():
    assert Process("check", DEMO, prepare=swallow_ctrl_c).wait().status == 130


def import_what_aborts_on_an_exception(folder, patch):
    code = "import os, signal\ntry: signal.raise_signal(signal.SIGINT)\nfinally: os._exit(134)"
    patch.syspath_prepend(write(folder, {"brittle.py": code}))
    patch.setattr(tingxin, "check", lambda *_, **__: __import__("brittle"))


def test_ctrl_c_raises_nothing_inside_an_import(tmp_path):
    prepare = partial(import_what_aborts_on_an_exception, tmp_path)
    assert Process("check", DEMO, prepare=prepare).wait().status == 130


def test_ctrl_c_ends_a_converter_and_its_children_and_leaves_no_voice(tmp_path):
    command = [sys.executable, "-c", STUBBORN, "{input}", "{output}"]
    settings = write(tmp_path, {"c.toml": f"command = {to_json(command)}"}) / "c.toml"
    out = tmp_path / "out"
    process = Process("anonymise", DEMO / "01" / "ED.opus", "--converter", settings, "--out", out)
    until((tmp_path / "pids").exists)
    os.kill(process.pid, signal.SIGINT)
    assert process.wait().status == 130
    pids = (tmp_path / "pids").read_text(encoding="utf-8").split()
    until(lambda: not any(is_running(int(pid)) for pid in pids))
    assert not list(out.rglob("*.wav"))


def die_deciding(folder):
    def notes():
        # Enough that SQLite has to write some of them into the file before the end.
        for _ in range(60):
            yield Decision(None, "now", "told", "Li", "note", "", "", "x" * 100_000, "")
        kill()

    Store(Path(folder)).append("told", lambda _: notes())


def test_a_decision_that_is_cut_off_leaves_the_earlier_ones_whole(tmp_path):
    out = screen(tmp_path / "out").path.parent
    Client(out).save("told", "note", value="kept")
    before = Store(out).history()
    assert Process(out, work=die_deciding).wait().status < 0
    assert (out / "review.sqlite-journal").exists()
    assert Store(out).history() == before != []


@pytest.mark.system
def test_ctrl_c_ends_a_wait_for_a_cluster(tmp_path, checkpoints):
    distributed = pytest.importorskip("distributed")
    models = [f"--checkpoint={role}={path}" for role, path in checkpoints.items()]
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        scheduler = f"--scheduler={cluster.scheduler_address}"
        cohort = text_cohort(tmp_path / "c")
        process = Process("extract", cohort, *models, scheduler, "--out", tmp_path / "out")
        until(lambda: cluster.scheduler.tasks)
        os.kill(process.pid, signal.SIGINT)
        assert process.wait().status == 130
        until(lambda: not cluster.scheduler.tasks)
