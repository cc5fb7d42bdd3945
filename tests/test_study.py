import csv
import json
import os
import random
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from filelock import FileLock

import tingxin
from tests.cohorts import (
    copy,
    lines,
    one_branch,
    run,
    speech,
    spoken_cohort,
    text_cohort,
    words,
    write,
)
from tingxin.cohort.protocol import SW1
from tingxin.features.extractor import Extractor
from tingxin.learn.heads import finetune_training
from tingxin.learn.saved import SavedModel
from tingxin.runtime.checkpoints import MODEL_SETS


def predictions(folder):
    with (folder / "predictions.csv").open(encoding="utf-8-sig") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    return spoken_cohort(tmp_path_factory.mktemp("spoken"))


@pytest.fixture
def ngrams(tmp_path):
    return write(tmp_path, {"ngrams.toml": one_branch("ngrams", "tfidf")}) / "ngrams.toml"


def test_a_study_of_transcripts_learns_and_writes_everything(tmp_path, options):
    cohort = text_cohort(tmp_path / "cohort", 48, ["train", "train", "train", "dev"])
    table = (cohort / "subjects.csv").read_text(
        encoding="utf-8"
    ) + "\n<b>x,,F,14,test\nnone,,F,14,test"
    write(
        cohort, {"subjects.csv": table.replace("<b>x", "new"), "new/ER.txt": "雨" * 30 + "不想活"}
    )
    out = tingxin.study(cohort, tmp_path / "out", options=options).folder
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    assert results["beats_controls"]
    for rows in (results["cv"], results["holdout"]["dev"]):
        assert {"ensemble", "bert:ER", "control:majority", "control:demographics"} < set(rows)
        assert rows["ensemble"]["auc"]["low"] < rows["ensemble"]["auc"]["value"] == 1
    assert results["not_run"]["whisper:ER"] == "the cohort has no audio for ER"
    assert json.loads((out / "submission-test.json").read_bytes()) == {"new": 1, "none": None}
    assert {row["fold"] for row in predictions(out).values()} == {"", *map(str, range(1, 11))}
    assert [line["id"] for line in lines(out / "screening.jsonl") if line["needs_review"]] == [
        "new",
        "none",
    ]
    assert "The model beat the controls." in (out / "model" / "README.md").read_text(
        encoding="utf-8"
    )
    assert len(list((out / "plots").glob("*.svg"))) == 4
    assert "auc_low" in (out / "tables" / "metrics.csv").read_text(encoding="utf-8")
    if os.name == "posix":
        assert all(path.stat().st_mode & 0o077 == 0 for path in [out, *out.rglob("*")])


@pytest.mark.parametrize("recipe", ["default", "paper", "egemaps-svm", "w2v2-bert"])
def test_screen_gives_the_studys_own_scores(tmp_path, spoken, options, recipe):
    if recipe == "egemaps-svm":
        pytest.importorskip("opensmile")
    studied = tingxin.study(spoken, tmp_path / "study", recipe=recipe, options=options)
    screened = tingxin.screen(spoken, tmp_path / "screen", model=studied.folder / "model")
    expected = [subject.score for subject in studied.screening[6:]]
    assert [subject.score for subject in screened.subjects[6:]] == pytest.approx(expected, abs=5e-3)
    assert screened.subjects[0].model["beats_controls"] is False
    manifest = SavedModel.load(studied.folder).manifest
    assert manifest.holds_subjects_features == (recipe == "egemaps-svm")
    if recipe == "paper":
        assert len(studied.results["cv"]) == 16 + 3 + 3 + 1
        assert len(manifest.branches) == 7
        assert "bert" not in manifest.checkpoints
    assert bool(studied.results["cv"]) == (recipe != "w2v2-bert")


def test_a_vote_without_hubert_is_reduced_and_says_so(tmp_path, spoken, options, checkpoints):
    options = tingxin.Options(checkpoints=checkpoints | {"hubert": "none"}, cache=options.cache)
    results = tingxin.study(spoken, tmp_path, recipe="paper", options=options).results
    assert results["reduced"]["ensemble"] == ["hubert:ER", "hubert:PR"]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report.count("Not run: the model set has no hubert checkpoint") == 3


def test_the_same_seed_gives_the_same_results_in_any_row_order(tmp_path, options):
    cohort = text_cohort(tmp_path / "cohort")
    first = tingxin.study(cohort, tmp_path / "a", options=options).results
    header, *rows = (cohort / "subjects.csv").read_text(encoding="utf-8").splitlines()
    write(cohort, {"subjects.csv": "\n".join([header, *reversed(rows)])})
    assert tingxin.study(cohort, tmp_path / "b", options=options).results == first
    assert predictions(tmp_path / "a") == predictions(tmp_path / "b")
    tingxin.study(cohort, tmp_path / "c", seed=1, options=options)
    assert predictions(tmp_path / "a") != predictions(tmp_path / "c")


def test_a_label_carried_only_by_the_interviewer_is_not_learnt(tmp_path, options, ngrams):
    cohort, rng = text_cohort(tmp_path / "cohort", 40), random.Random(1)
    turns = {f"{n:04}/ER.txt": f"问：{'晴雨'[n % 2] * 9}？\n答：{words(0, rng)}" for n in range(40)}
    write(cohort, turns)
    assert tingxin.study(cohort, tmp_path / "a", recipe=ngrams).results["beats_controls"]
    assert not tingxin.study(cohort, tmp_path / "b", options=options).results["beats_controls"]


def test_bad_recordings_are_named_and_the_rest_go_on(tmp_path, spoken, options):
    cohort = copy(spoken, tmp_path / "cohort")
    write(cohort, {"07/ER.wav": b"broken", "07/ED.wav": np.zeros(16_000)})
    write(cohort, {"08/PR.wav": (cohort / "07/PR.wav").read_bytes()})
    studied = tingxin.study(cohort, tmp_path / "out", options=options)
    reasons = {(problem.subject, problem.task): problem.reason for problem in studied.problems}
    assert "cannot be read" in reasons["07", "ER"]
    assert "no speech" in reasons["07", "ED"]
    assert "same audio as 07 PR" in reasons["08", "PR"]
    row = predictions(studied.folder)["07"]
    assert (row["whisper:ER"], row["whisper:ED"], row["whisper:PR"]) == ("", "", "")
    assert row["score"]


def test_wrongly_numbered_tasks_are_caught(tmp_path, ngrams):
    cohort = text_cohort(tmp_path / "cohort", 8)
    for folder in cohort.glob("0*"):
        (folder / "ER.txt").rename(folder / "1.txt")
        write(folder, {"0.txt": SW1.task("PR").passage})
    with pytest.raises(tingxin.TingxinError, match="Most ER recordings hold the passage"):
        tingxin.study(cohort, tmp_path / "out", recipe=ngrams)


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        ("id,label\na,1\na,0", [], "Duplicate id"),
        ("id,label\na,1\nb,high", [], "unknown label 'high'"),
        ("id,label\na,1\nb,1\nc,1", [], "needs both classes"),
        (None, ["--recipe", "best"], "Expected bert, default"),
        (None, ["--recipe", "bert"], "--split"),
        (None, ["--group-by-site"], "needs a site column"),
        (None, ["--checkpoint", "asr=nobody/nothing"], "--checkpoint asr=FOLDER"),
        (None, ["--llm-url", "https://example.invalid/v1", "--llm-model", "m"], "--allow-remote"),
    ],
)
def test_bad_input_stops_before_the_long_work(tmp_path, monkeypatch, table, arguments, message):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    monkeypatch.setattr(Extractor, "transcripts", lambda *_: pytest.fail("work began"))
    table = table or "id,label\na,1\nb,1\nc,1\nd,0\ne,0\nf,0"
    files = {f"{name}/ER.wav": speech() for name in "abcdef"} | {"subjects.csv": table}
    result = run("study", write(tmp_path / "cohort", files), "--out", tmp_path / "out", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_output_never_mixes_with_input_or_with_another_run(tmp_path, ngrams):
    cohort = text_cohort(tmp_path / "cohort")
    with pytest.raises(tingxin.TingxinError, match="never written to"):
        tingxin.study(cohort, cohort, recipe=ngrams)
    tingxin.study(cohort, cohort / "out", recipe=ngrams)
    assert not tingxin.check(cohort).problems
    with (
        FileLock(cohort / "out" / ".lock"),
        pytest.raises(tingxin.TingxinError, match="Another command"),
    ):
        tingxin.study(cohort, cohort / "out", recipe=ngrams)


def test_users_text_stays_text_and_a_synthetic_cohort_is_declared(tmp_path, ngrams):
    cohort = text_cohort(tmp_path / "cohort")
    table = (cohort / "subjects.csv").read_text(encoding="utf-8") + "\n<script>,1,F,14,"
    write(cohort, {"subjects.csv": table, "protocol.toml": "synthetic = true"})
    result = run("study", cohort, "--out", tmp_path / "out", "--recipe", ngrams)
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in report
    assert "<script" not in report
    real = write(tmp_path / "real", {"a-ER.txt": "雨"})
    [subject] = tingxin.screen(real, tmp_path / "screen", model=tmp_path / "out" / "model").subjects
    assert all(
        "prove nothing clinical" in text for text in (result.stdout, report, subject.model["note"])
    )


def test_a_model_holds_no_words_and_a_damaged_or_newer_one_is_refused(tmp_path, ngrams):
    model = (
        tingxin.study(text_cohort(tmp_path / "c"), tmp_path / "out", recipe=ngrams).folder / "model"
    )
    assert not any("雨".encode() in path.read_bytes() for path in model.iterdir())
    [weights] = model.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    with pytest.raises(tingxin.TingxinError, match="damaged"):
        SavedModel.load(model)
    write(model, {"model.json": '{"format": 99}'})
    with pytest.raises(tingxin.TingxinError, match="Upgrade Tingxin"):
        SavedModel.load(model)


def test_fine_tuning_learns_and_resumes_to_the_same_result(tmp_path, checkpoints, monkeypatch):
    recipe = one_branch("raw", "finetune", "options = {epochs = 8, learning_rate = 0.005}")
    recipe = write(tmp_path, {"r.toml": f'evaluation = "holdout"\n{recipe}'}) / "r.toml"
    cohort, options = text_cohort(tmp_path / "c", 48), tingxin.Options(checkpoints=checkpoints)

    def study(out):
        return tingxin.study(cohort, tmp_path / out, recipe=recipe, split=True, options=options)

    assert study("whole").results["holdout"]["test"]["ensemble"]["accuracy"]["value"] == 1
    stored, store = [], finetune_training._store

    def interrupted(path, network, optimiser, done):
        store(path, network, optimiser, done)
        stored.append(done)
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(finetune_training, "_store", interrupted)
    with pytest.raises(KeyboardInterrupt):
        study("resumed")
    study("resumed")
    assert stored == list(range(1, 9))
    assert predictions(tmp_path / "resumed") == predictions(tmp_path / "whole")


def test_the_manuals_python_example_runs(tmp_path, monkeypatch, checkpoints, capsys):
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.setitem(MODEL_SETS, "compact", checkpoints)
    monkeypatch.chdir(text_cohort(tmp_path / "cohort").parent)
    exec(manual.split("```")[1].removeprefix("python"), {})
    assert capsys.readouterr().out.endswith("True\n")


def test_a_disclosure_is_written_though_training_fails(tmp_path, options, monkeypatch):
    cohort = write(text_cohort(tmp_path / "cohort"), {"0003/ER.txt": "我不想活了"})
    monkeypatch.setattr("tingxin.workflows.study.run_experiment", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tingxin.study(cohort, tmp_path / "out", options=options)
    assert lines(tmp_path / "out" / "screening.jsonl")[3]["reasons"] == ["suicidal_ideation"]
