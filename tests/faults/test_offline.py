"""Checkpoints named as on the hub, with no network. Every `Process` may reach loopback only."""

import re
import shutil
import sys
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import huggingface_hub
import pytest

import tingxin
from tests import tiny
from tests.cohorts import DEMO, lines, one_branch, run, spoken_cohort, write
from tests.faults.process import Process, finish
from tests.llm.mock_server import MockServer
from tingxin.cli import main
from tingxin.indicators.builtin import pinned_encoders
from tingxin.privacy import retrieval, speakers, validation
from tingxin.runtime.checkpoints import MODEL_SETS, fetch, model_set

OLD, NEW = "a" * 40, "b" * 40


class Hub:
    """In place of the hub: tiny networks under the real names, in a cache made of links."""

    def __init__(self, root, checkpoints, patch):
        self.cache, self.main, self.downloads = root / "hub", OLD, []
        self.sources = {name: checkpoints[role] for role, name in MODEL_SETS["compact"].items()}
        self.sources |= {need.name: checkpoints["bert"] for need in validation.CHECKPOINTS}
        self.lost_after = None  # this many files
        patch.setattr(huggingface_hub, "snapshot_download", self._download)
        use_cache(self.cache, patch)

    def _download(self, name, revision, allow_patterns, ignore_patterns=()):
        repository = self.cache / f"models--{name.replace('/', '--')}"
        snapshot = repository / "snapshots" / (revision or self.main)
        files = sorted(Path(self.sources[name]).iterdir())
        snapshot.mkdir(parents=True, exist_ok=True)
        write(repository, {} if revision else {"refs/main": self.main})
        for file in files:
            matches = partial(fnmatch, file.name)
            wanted = any(map(matches, allow_patterns)) and not any(map(matches, ignore_patterns))
            if wanted and not (snapshot / file.name).exists():
                if len(self.downloads) == self.lost_after:
                    raise ConnectionError
                self.downloads.append(file)
                (snapshot / file.name).symlink_to(file)
        return str(snapshot)


def use_cache(folder, patch, offline=False):
    patch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(folder))
    patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", offline)
    patch.setattr(huggingface_hub, "cached_assets_path", lambda *_: folder.parent / "assets")
    patch.setattr(retrieval, "POOL", [DEMO / "18" / "ED.opus"])


@pytest.fixture
def hub(tmp_path, checkpoints, monkeypatch):
    return Hub(tmp_path, checkpoints, monkeypatch)


def pretend_to_connect():
    for event in [("getaddrinfo", "example.invalid", 443, 0, 0, 0), ("connect", 0, ("::2", 443))]:
        with pytest.raises(PermissionError):
            sys.audit(f"socket.{event[0]}", *event[1:])  # only the notice: nothing is opened


def test_the_watch_notices_an_attempt_even_if_its_error_is_swallowed():
    with pytest.raises(AssertionError, match=r"(?s)example\.invalid.*::2"):
        Process(work=pretend_to_connect).wait()


def test_fetch_reports_what_it_cannot_get_and_copies_the_rest_as_plain_files(
    hub, tmp_path, monkeypatch
):
    result = run("fetch", "--out", stick := tmp_path / "stick")
    assert result.exit_code == 2
    assert all(part in result.stderr for part in ("1 of 10", speakers.WAVLM, "--speaker-model"))
    assert "--checkpoint" not in result.stderr
    for path in stick.rglob("*"):
        assert re.fullmatch(r"\w[\w.-]*\w", path.name, re.ASCII)
        assert not path.is_symlink()
    [weights] = stick.glob("*whisper*/snapshots/*/model.safetensors")
    whole = weights.read_bytes()
    weights.write_bytes(bytes(len(whole)))
    assert run("fetch", "--out", stick, "--speaker-model=resemblyzer").exit_code == 0
    assert weights.read_bytes() == whole

    hub.sources.clear()
    use_cache(stick, monkeypatch)
    assert all(one.checkpoint for one in tingxin.fetch(speaker_model="resemblyzer"))
    assert fetch("bert", MODEL_SETS["compact"]["bert"]).revision == OLD
    assert all(fetch(*need).revision == need.revision for need in pinned_encoders())


def test_a_download_that_was_cut_short_is_never_taken_for_whole(hub, checkpoints):
    names = {file.name for file in Path(checkpoints["bert"]).iterdir()}
    hub.lost_after = len(names) - 1
    with pytest.raises(tingxin.TingxinError, match="tingxin fetch"):
        fetch("bert", name := MODEL_SETS["compact"]["bert"])
    hub.lost_after = None
    assert {file.name for file in fetch("bert", name).folder.iterdir()} == names


def test_no_command_connects_anywhere_but_loopback(hub, tmp_path):
    hub.sources[speakers.WAVLM] = tiny.x_vectors(tmp_path / "speakers")
    cohort, stick = spoken_cohort(tmp_path / "cohort"), tmp_path / "stick"
    recipe = write(tmp_path, {"r.toml": one_branch("bert", "linear")}) / "r.toml"
    model = tingxin.study(cohort, tmp_path / "trained", recipe=recipe).folder
    hub.main = NEW  # so the model's revision is no longer the hub's
    shutil.rmtree(hub.cache)
    assert all(one.checkpoint for one in tingxin.fetch(stick, model=model))
    few, audio = spoken_cohort(tmp_path / "few", 1), cohort / "01" / "ER.wav"
    texts = write(tmp_path, {"t.jsonl": '{"id": 1, "text": "雨", "disclosure": 0}'}) / "t.jsonl"
    out = "--out", tmp_path / "out"
    with MockServer() as server:
        commands = {
            "fetch": [],
            "check": [cohort],
            "extract": [few, *out],
            "study": [cohort, "--recipe", recipe, *out],
            "screen": [few, "--model", model, *out],
            "transcribe": [audio, "--denoise=rnnoise"],
            "indicators": [texts, "--llm-url", server.url, "--llm-model=mock"],
            "score-indicators": [texts],
            "validate": [few, *out],
            "anonymise": [audio, "--out", tmp_path / "voices"],
            "release": [few, "--out", tmp_path / "release"],
            "forget": ["01", tmp_path / "release", "--yes"],
            "review": [tmp_path / "out", "--no-browser"],
        }
        assert set(main.commands) - set(commands) == {"demo"}  # which test_installed.py watches
        for name, arguments in commands.items():
            finish(name, *arguments, prepare=partial(on_the_other_machine, stick))
    assert lines(tmp_path / "out" / "validation.jsonl")


def on_the_other_machine(stick, patch):
    use_cache(stick, patch)
    patch.setattr("tingxin.review.server.Server.run", lambda _self: None)


def test_offline_a_missing_checkpoint_is_a_message_and_no_attempt(tmp_path):
    prepare = partial(use_cache, tmp_path, offline=True)
    ended = Process("transcribe", DEMO / "01" / "ED.opus", prepare=prepare).wait()
    assert (ended.status, "tingxin fetch --out" in ended.output) == (2, True)


@pytest.mark.parametrize("name", ["", " "])
def test_an_empty_name_is_refused(tmp_path, name):
    with pytest.raises(tingxin.TingxinError, match=r"m\.toml: bert"):
        model_set(str(write(tmp_path, {"m.toml": f'bert = "{name}"'}) / "m.toml"))
