import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import tingxin
from tests.cohorts import lines, run, text_cohort, write
from tests.privacy.studio import ANSWER, all_bytes
from tingxin.cli import main
from tingxin.cohort.load import load_cohort
from tingxin.review.store import Decision, Store
from tingxin.runtime.cache import keys_of
from tingxin.workflows.output import locked

SECRET = "鹦鹉螺"
THEIR_WORDS = f"我不想活了，只有{SECRET}知道"


def holds_secret(folder):
    everything = all_bytes(folder)
    for path in folder.rglob("*.npz"):
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as entry:
            everything += b"".join(map(entry.read, entry.namelist()))
    spellings = (SECRET.encode(), json.dumps(SECRET)[1:-1].encode())
    return any(spelling in everything for spelling in spellings)


def note(folder, subject, text):
    decision = Decision(None, "2026-01-01T00:00:00Z", subject, "nurse", "note", "", "", text, "")
    Store(folder).append(subject, lambda _: [decision])


@pytest.fixture
def studied(tmp_path, checkpoints):
    cohort = text_cohort(tmp_path / "cohort", splits=["train", "train", "train", "test"])
    write(cohort, {"0003/ER.txt": THEIR_WORDS, "0003/extra.txt": ""})
    options, out = tingxin.Options(checkpoints=checkpoints), tmp_path / "out"
    tingxin.study(cohort, out, options=options)
    return cohort, out, options


def test_nothing_of_them_is_left_and_everybody_else_is_untouched(studied):
    cohort, out, options = studied
    tingxin.extract(cohort, out / "extracted", options=options)
    note(out, "0003", SECRET * 3000)
    note(out, "0004", "keep this")
    write(out, {".screening.jsonl.k1ll3d00": THEIR_WORDS, "cache/training/state": "weights"})
    others = [line for line in lines(out / "screening.jsonl") if line["id"] != "0003"]
    kept = keys_of(out / "cache", "0004")
    theirs = keys_of(out / "cache", "0003")
    embeddings = dict(np.load(out / "extracted/features/bert.npz"))
    assert holds_secret(out)

    assert run("forget", "0003", out, "--yes").exit_code == 0
    assert not holds_secret(out)
    naming = [p.name for p in out.rglob("*") if p.is_file() and b'"0003"' in p.read_bytes()]
    assert naming == ["withdrawn.json"] * 2
    assert ">0003<" not in (out / "report.html").read_text(encoding="utf-8")
    assert lines(out / "screening.jsonl") == others
    assert [decision.value for decision in Store(out).history()] == ["keep this"]
    entries = {path.stem for path in (out / "cache/entries").iterdir()}
    assert theirs
    assert entries.isdisjoint(theirs)
    assert entries >= set(kept)
    assert not (out / "cache/training").exists()
    rest = np.load(out / "extracted/features/bert.npz")["embedding"]
    assert np.array_equal(rest, embeddings["embedding"][embeddings["id"] != "0003"])
    assert "already been removed" in run("forget", "0003", out).stdout


def test_it_shows_what_would_go_and_asks_first(studied):
    _, out, _ = studied
    before = all_bytes(out)
    for answer in ("n\n", ""):
        result = CliRunner().invoke(main, ["forget", "0003", str(out)], input=answer)
        assert (result.exit_code, all_bytes(out)) == (1, before)
        assert "screening.jsonl: 1 row" in result.stdout
        assert SECRET not in result.output
    assert CliRunner().invoke(main, ["forget", "0003", str(out)], input="y\n").exit_code == 0
    assert not holds_secret(out)


def test_the_model_needs_retraining_and_the_next_study_leaves_them_out(studied, tmp_path):
    cohort, out, options = studied

    def said():
        return tingxin.screen(cohort, tmp_path / "s", model=out, options=options).performance.note

    tingxin.forget("0006", out)  # of the test split
    assert "retraining" not in said()
    tingxin.forget("0003", out)
    assert said().startswith("This model needs retraining")
    assert lines(tmp_path / "s" / "screening.jsonl")[0]["model"]["needs_retraining"]
    again = tingxin.study(cohort, out, options=options)
    assert [p.subject for p in again.problems if "withdrew" in p.reason] == ["0003", "0006"]
    assert len(again.screening) == 22
    assert not holds_secret(out)
    assert "retraining" not in said()


def test_a_release_and_its_cache_elsewhere_forget_too(studio, tmp_path):
    studio.record("a", said=ANSWER + SECRET).record("a", "ED").record("b")
    options = replace(studio.options, cache=tmp_path / "elsewhere")
    shared_id = studio.release(options=options).results["subjects"][0]["shared_id"]
    assert holds_secret(studio.out)
    assert holds_secret(options.cache)
    assert any(shared_id in removal.what for removal in tingxin.forget("a", studio.out))
    for _ in range(2):
        assert not holds_secret(studio.out)
        assert not holds_secret(options.cache)
        assert shared_id.encode() not in all_bytes(studio.out)
        assert len(list(studio.out.rglob("*.wav"))) == 2
        assert len(load_cohort(studio.share).subjects) == 1
        studio.release(options=options)


@pytest.mark.parametrize("done", [1, 3, 5])
def test_an_interrupted_withdrawal_can_be_repeated(studio, done):
    studio.record("a", said=ANSWER + SECRET).record("b").release()
    steps = tingxin.forget("a", studio.out, dry_run=True)
    for removal in steps[:done]:
        removal.carry_out()
    assert tingxin.forget("a", studio.private) == steps[done:]
    assert not holds_secret(studio.out)


def test_a_wrong_id_or_folder_or_a_running_command_removes_nothing(studied):
    cohort, out, _ = studied
    before = all_bytes(out)
    assert "holds nothing of '3'" in run("forget", "3", out, "--yes").stderr
    assert "not a folder that Tingxin wrote" in run("forget", "0003", cohort, "--yes").stderr
    with locked(out):
        assert run("forget", "0003", out, "--yes").exit_code == 2
    assert all_bytes(out) == before


def test_a_screening_of_the_shared_copy_forgets_their_new_id(studio):
    studio.record("a", said=ANSWER + SECRET).record("b").release()
    tingxin.screen(studio.share, studio.out / "check", options=studio.options)
    assert holds_secret(studio.out / "check")
    tingxin.forget("a", studio.out)
    assert not holds_secret(studio.out)
    assert len(lines(studio.out / "check" / "screening.jsonl")) == 1


def test_users_files_stay_and_a_cache_out_of_reach_is_named(studied, tmp_path):
    cohort, out, options = studied
    tingxin.extract(cohort, out / "more", options=replace(options, cache=tmp_path / "drive"))
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    write(out, {"mine/transcripts.jsonl": '{"id": "0003"}', "mine/ids.json": "[]"})
    before = all_bytes(out / "mine")
    assert "drive: NOT CLEARED" in run("forget", "0003", out, "--yes").stdout
    assert all_bytes(out / "mine") == before
    assert keys_of(tmp_path / "unplugged", "0003")
    tingxin.forget("0003", out, cache=tmp_path / "unplugged")
    assert not keys_of(tmp_path / "unplugged", "0003")
