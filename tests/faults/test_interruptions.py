"""Each long command, stopped at seeded points by a kill, a full disk and Ctrl-C."""

import random
import shutil
import signal
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest

from tests.cohorts import DEMO, one_branch, spoken_cohort, text_cohort, write
from tests.faults.folders import litter, results
from tests.faults.process import Process, fill_disk, finish, kill, press_ctrl_c
from tests.privacy.studio import ANSWER, Studio
from tingxin.files import write_text
from tingxin.folders import together
from tingxin.privacy import retrieval
from tingxin.workflows.output import locked

STATUS = {kill: -getattr(signal, "SIGKILL", 9), fill_disk: 2, press_ctrl_c: 130}
# A disclosure, and what the steward withholds, do not wait for the rest of the run.
WRITTEN_AT_ONCE = {
    "validate": ["screening.jsonl"],
    "release": ["private/screening.jsonl", "private/withheld.json"],
}
TUNING = 'evaluation = "holdout"\n' + one_branch("raw", "finetune", "options = {epochs = 4}")


def in_studio(root, checkpoints, patch):
    patch.setattr(retrieval, "POOL", [DEMO / "18" / "ED.opus"])
    patch.setattr("huggingface_hub.cached_assets_path", lambda *_: root / "assets")
    studio = Studio(root, checkpoints, patch)
    studio.record("a", said=ANSWER + "不想活").record("b").record("c")


def runs(name, root, checkpoints):
    """An earlier command and a later one, which leaves other results in the same folder."""
    models = [f"--checkpoint={role}={path}" for role, path in checkpoints.items()]
    cohort, voices = root / "cohort", sorted(DEMO.glob("0[1-3]/ED.opus"))
    if name in ("release", "forget", "anonymise"):
        release = ["release", cohort, *models, "--out"]
        if name == "anonymise":
            files = [shutil.copy(path, root / f"{path.parent.name}.opus") for path in voices]
            return [name, files[0], *models, "--out"], [name, *files, *models, "--out"]
        if name == "forget":
            return release, ["forget", "a", "--yes"]
        write(root, {"other.toml": 'languages = ["zh"]'})
        return release, [
            *release[:-1],
            "--withhold=b",
            f"--protocol={root / 'other.toml'}",
            "--out",
        ]
    if name == "extract":
        spoken_cohort(cohort, 2)
        (cohort / "01" / "ER.txt").unlink()
        earlier = [name, text_cohort(root / "earlier", 2), *models, "--out"]
        return earlier, [name, cohort, *models, "--checkpoint=roberta=none", "--out"]
    write(root, {"study.toml": one_branch("bert", "linear"), "fine-tuning.toml": TUNING})
    settings = [*models, "--out"]
    if name in ("study", "fine-tuning"):
        name, settings = "study", [f"--recipe={root / name}.toml", *settings]
    cohorts = (root / "earlier", 12), (cohort, 16)
    return [[name, text_cohort(*one, ["train"] * 3 + ["test"]), *settings] for one in cohorts]


def check_interruptions(name, root, checkpoints, faults):
    earlier, later = runs(name, root, checkpoints)
    is_voiced = name in ("release", "forget", "anonymise")
    prepare = partial(in_studio, root, checkpoints) if is_voiced else None
    finish(*earlier, before := root / "before", prepare=prepare)
    whole = Path(shutil.copytree(before, root / "whole"))
    changes = finish(*later, whole, watching=whole, prepare=prepare).changes
    old, new = results(before), results(whole)
    assert old != new
    # Most changes are the cache's, so every other point is drawn from the rest.
    others = [at for at, path in enumerate(changes) if "cache" not in Path(path).parts]
    rng = random.Random(name)
    for fault, points in zip(faults, cycle([others, range(len(changes))]), strict=False):
        out, at = root / "out", rng.choice(points)
        shutil.copytree(before, out)
        ended = Process(*later, out, watching=out, at=at, fault=fault, prepare=prepare).wait()
        assert ended.status == STATUS[fault], (at, ended.output)
        assert fault != fill_disk or "No space left" in ended.output
        left = results(out)
        assert all(left[path] in (old.get(path), new.get(path)) for path in left), at
        for path in WRITTEN_AT_ONCE.get(name, []):
            left.pop(path, None)
        if name != "forget":  # which takes the subject out of one file after another
            assert any(all(run.get(p) == left[p] for p in left) for run in (old, new)), at
        finish(*later, out, prepare=prepare)
        assert results(out) == new, at
        assert not litter(out), at
        shutil.rmtree(out)


COMMANDS = [
    "extract",
    "study",
    "fine-tuning",
    "screen",
    "validate",
    "anonymise",
    "release",
    "forget",
]


@pytest.mark.parametrize("name", ["extract", "study", "release"])
def test_a_killed_command_finishes_as_if_undisturbed(name, tmp_path, checkpoints):
    check_interruptions(name, tmp_path, checkpoints, [kill])


@pytest.mark.system
@pytest.mark.parametrize("name", COMMANDS)
def test_so_does_every_command_after_any_fault(name, tmp_path, checkpoints):
    check_interruptions(name, tmp_path, checkpoints, [fill_disk, kill, press_ctrl_c])


def write_set(folder, text):
    folder = Path(folder)
    with locked(folder), together(folder, [folder / "old", *folder.glob("model/w-*")]) as staged:
        for name in ("a.json", f"model/w-{text}", "model/z.json", f"{text}/file"):
            write_text(staged / name, text)


def test_wherever_it_is_killed_a_set_is_never_mixed_and_the_next_lock_makes_it_whole(tmp_path):
    def prepared(name):
        write_set(write(tmp_path / name, {"model/mine.txt": "mine"}), "old")
        return tmp_path / name

    old, whole = results(prepared("old")), prepared("whole")
    changes = finish(whole, "new", watching=whole, work=write_set).changes
    new, outcomes = results(whole), []
    assert set(new) == {"a.json", "model/w-new", "model/z.json", "new/file", "model/mine.txt"}
    for at in range(len(changes)):
        out = prepared(str(at))
        assert Process(out, "new", watching=out, at=at, fault=kill, work=write_set).wait().status
        assert not {b"old", b"new"} <= set(results(out).values())
        with locked(out):
            outcomes.append([old, new].index(results(out)))
        assert not litter(out)
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}
