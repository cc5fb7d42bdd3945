"""Models that earlier releases saved, and models that no study did."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import tingxin
from tests.cohorts import copy, run, write
from tingxin.files import file_digest, read_json
from tingxin.learn.saved import FORMAT, SavedModel

STORED = Path(__file__).with_name("stored")  # a model of each format. Never make them again


@pytest.fixture
def model(tmp_path):
    return copy(STORED / f"model-{FORMAT}", tmp_path / "model")


def edit_manifest(model, change):
    manifest = read_json(model / "model.json")
    change(manifest)
    write(model, {"model.json": json.dumps(manifest)})


def put_weights(model, content):
    path = write(model, {"new": content}) / "new"
    checksum = file_digest(path)
    path.rename(model / f"weights-{checksum[:12]}.safetensors")
    edit_manifest(model, lambda manifest: manifest.update(weights_sha256=checksum))


def refusal(model):
    cohort = write(model.parent / "cohort", {"a/ER.txt": "雨天。", "b/ER.txt": "晴天。"})
    result = run("screen", cohort, "--out", model.parent / "out", "--model", model)
    assert result.exit_code == 2
    return result.stderr


@pytest.mark.parametrize(("number", "denoise"), [(1, "none"), (2, "rnnoise")])
def test_a_stored_model_gives_the_scores_that_it_gave(tmp_path, number, denoise):
    model = STORED / f"model-{number}"
    recorded = read_json(model / "scores.json")
    cohort = write(tmp_path / "c", {f"{n}/ER.txt": row["text"] for n, row in enumerate(recorded)})
    screened = tingxin.screen(cohort, tmp_path / "out", model=model).subjects
    assert SavedModel.load(model).manifest.denoise == denoise
    for subject, row in zip(screened, recorded, strict=True):
        assert subject.score == pytest.approx(row["score"], abs=1e-6)
        assert subject.branches == pytest.approx(row["branches"], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("0/columns", None, "ngrams:ER"),
        ("1/slope", np.ones(3), "linear:ER"),
        ("1/slope", np.ones((7, 2)), "linear:ER"),
        ("1/bias", np.array([np.nan]), "not numbers"),
        ("2/weight1", None, "mlp:ER"),
        ("3/support", np.ones(1), "svm:ER"),
        ("4/roots", np.array([10**6]), "forest:ER"),
        ("4/positive", np.full(1000, 7.0), "no probability"),
    ],
)
def test_weights_that_do_not_fit_are_refused(model, name, array, message):
    arrays = safetensors.numpy.load_file(next(model.glob("*.safetensors")))
    del arrays[name]
    put_weights(model, safetensors.numpy.save(arrays | ({} if array is None else {name: array})))
    assert message in refusal(model)


@pytest.mark.parametrize(
    "content",
    [b"not weights", safetensors.torch.save({"0/bias": torch.ones(1).to(torch.float8_e5m2)})],
    ids=["text", "odd type"],
)
def test_a_file_that_holds_no_weights_is_refused(model, content):
    put_weights(model, content)
    assert "not a file of weights" in refusal(model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(llm_url="a server"), "llm_url"),
        (lambda m: m.update(denoise="a command"), "denoise"),
        (lambda m: m.update(branches=[]), "at least 1"),
        (lambda m: m.update(readers=[{}]), "cannot make them"),
        (lambda m: m.update(checkpoints={"asr": {"name": "~x", "revision": "1"}}), "asr.name"),
        (lambda m: m.update(checkpoints={"asr": {"name": "x", "revision": ""}}), "asr.revision"),
        (lambda m: m["branches"].pop(), "not its branches"),
        (lambda m: m["vote"]["weights"].update({"svm:ER": -1}), "not all positive"),
        (lambda m: m["branches"][0].update(indicators=["exercise"]), "no feature"),
        (lambda m: m["branches"][1].update(head="os.system"), "unknown head"),
        (lambda m: m["branches"][1].update(indicators=["luck"]), "'luck'"),
        (lambda m: m["branches"][1].update(feature="control", indicators=[]), "no feature"),
        (lambda m: m["branches"][1].update(feature="bert", indicators=[]), "needs a checkpoint"),
    ],
)
def test_a_manifest_that_no_study_wrote_is_refused(model, change, message):
    edit_manifest(model, change)
    assert message in refusal(model)
