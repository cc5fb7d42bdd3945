"""The real sherpa-onnx, on a network that says the same words whatever it hears."""

import sys

import numpy as np
import onnx
import pytest

import tingxin
from tests.cohorts import one_branch, run, speech, write
from tingxin.learn.saved import SavedModel
from tingxin.runtime.checkpoints import fetch

TOKENS = ["<blank>", "<s>", "</s>", "<unk>", *"我不想活睡著", "cut", "my@@", "self"]
FEATURES = 80 * 7  # mel bins, in stacks of seven frames

pytestmark = pytest.mark.usefixtures("sherpa_onnx")


@pytest.fixture
def sherpa_onnx(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    pytest.importorskip("sherpa_onnx")


def paraformer(folder, says="我不想活", name="model.onnx", has_metadata=True):
    make, kind = onnx.helper, onnx.TensorProto
    ids = [TOKENS.index(token) for token in [*says, "</s>"]]
    outputs = {
        "logits": np.eye(len(TOKENS), dtype="f")[None, ids],
        "token_num": np.array([len(ids)], np.int32),
    }
    graph = make.make_graph(
        [
            make.make_node("Constant", [], [output], value=onnx.numpy_helper.from_array(value))
            for output, value in outputs.items()
        ],
        "paraformer",
        [
            make.make_tensor_value_info("speech", kind.FLOAT, [1, "frames", FEATURES]),
            make.make_tensor_value_info("speech_lengths", kind.INT32, [1]),
        ],
        [make.make_empty_tensor_value_info(output) for output in outputs],
    )
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 14)])
    metadata = {
        "vocab_size": str(len(TOKENS)),
        "lfr_window_size": "7",
        "lfr_window_shift": "6",
        "neg_mean": ",".join("0" * FEATURES),
        "inv_stddev": ",".join("1" * FEATURES),
    }
    make.set_model_props(model, metadata if has_metadata else {})
    tokens = "".join(f"{token} {index}\n" for index, token in enumerate(TOKENS))
    return write(folder, {name: model.SerializeToString(), "tokens.txt": tokens})


def using(folder):
    return tingxin.Options(checkpoints={"asr": str(folder)})


def transcripts(tmp_path, model, *recordings):
    files = {f"{index}.wav": samples for index, samples in enumerate(recordings)}
    paths = [write(tmp_path, files) / name for name in files]
    return [result.transcript for result in tingxin.transcribe(paths, options=using(model))]


def test_each_utterance_is_a_timed_segment_and_silence_is_never_decoded(tmp_path):
    model = paraformer(tmp_path / "model", ["<unk>", *"睡不著"], "model.int8.onnx")
    silence, said = np.zeros(10 * 16_000, "f"), speech()[16_000:40_000]
    spoken, silent = transcripts(
        tmp_path, model, np.concatenate([silence, said, silence, said, silence]), silence
    )
    assert (spoken.text, spoken.language, spoken.gap) == ("睡不着 睡不着", "zh", None)
    times = [time for segment in spoken.segments for time in (segment.start, segment.end)]
    assert times == pytest.approx([9, 12.5, 20.5, 24], abs=0.4)
    assert (silent.text, silent.gap) == ("", None)


def test_english_is_joined_into_words(tmp_path):
    model = paraformer(tmp_path / "model", ["cut", "my@@", "self"])
    [said] = transcripts(tmp_path, model, speech()[16_000:40_000])
    assert (said.text, said.language) == ("cut myself", "en")


def test_speech_that_yields_no_words_is_marked(tmp_path):
    [said] = transcripts(tmp_path, paraformer(tmp_path / "model", ""), speech())
    assert said.text == "" and "not recognised" in said.gap


def test_a_study_pins_it_by_content(tmp_path):
    model = paraformer(tmp_path / "model")
    files = {f"{n}/ER.wav": speech(f"{n:02}")[: 30_000 + 4000 * n] for n in range(1, 7)}
    table = "id,label\n" + "".join(f"{n},{n % 2}\n" for n in range(1, 7))
    cohort = write(tmp_path / "cohort", files | {"subjects.csv": table})
    recipe = write(tmp_path, {"r.toml": one_branch("ngrams", "tfidf")}) / "r.toml"
    studied = tingxin.study(cohort, tmp_path / "study", recipe=recipe, options=using(model))
    assert all("suicidal_ideation" in subject.reasons for subject in studied.screening)
    pinned = SavedModel.load(studied.folder).manifest.checkpoints["asr"].revision
    assert fetch("asr", str(paraformer(tmp_path / "moved"))).revision == pinned
    paraformer(model, "不想")
    with pytest.raises(tingxin.TingxinError, match="not the one"):
        tingxin.screen(cohort, tmp_path / "out", model=studied.folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: write(folder, {"model.onnx": b"half a download"}), "could not be run"),
        (lambda folder: paraformer(folder, has_metadata=False), "could not be run"),
        (lambda folder: write(folder, {"tokens.txt": "</s> 2\n"}), "could not be run"),
        (lambda folder: (folder / "tokens.txt").unlink(), "has no tokens.txt"),
        (lambda folder: (folder / "model.onnx").unlink(), "has no model.onnx"),
    ],
)
def test_a_malformed_model_gives_a_message(tmp_path, damage, message):
    damage(model := paraformer(tmp_path / "model"))
    audio = write(tmp_path, {"a.wav": speech()[:32_000]}) / "a.wav"
    result = run("transcribe", audio, "--checkpoint", f"asr={model}")
    assert result.exit_code == 2 and message in result.stderr


def test_it_serves_only_as_a_recogniser_and_needs_its_extra(tmp_path, monkeypatch):
    model = paraformer(tmp_path / "model")
    with pytest.raises(tingxin.TingxinError, match="cannot serve as whisper"):
        fetch("whisper", str(model))
    monkeypatch.setitem(sys.modules, "sherpa_onnx", None)
    with pytest.raises(tingxin.TingxinError, match=r"\[paraformer\]"):
        transcripts(tmp_path, model, speech()[:32_000])
