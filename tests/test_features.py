import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import soundfile
import torch
import transformers as hub

import tingxin
from tests.cohorts import CHARACTERS, DEMO, copy, lines, speech, write
from tingxin.audio.decode import decode
from tingxin.audio.speech import detect_speech
from tingxin.cohort.subjects import Recording
from tingxin.features.encoders import AudioEncoder, TextEncoder, WhisperEncoder
from tingxin.features.extractor import Extractor
from tingxin.features.measurements import copies, measure
from tingxin.runtime import networks
from tingxin.runtime.cache import Cache, keys_of
from tingxin.runtime.checkpoints import fetch, model_set
from tingxin.runtime.networks import windows_at_once

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("role", "saved_as", "encoder"),
    [
        ("wav2vec2", hub.Wav2Vec2ForPreTraining, AudioEncoder),
        ("hubert", hub.HubertForCTC, AudioEncoder),
        ("whisper", hub.WhisperForConditionalGeneration, WhisperEncoder),
    ],
)
def test_the_papers_embedding_of_a_long_recording(checkpoints, role, saved_as, encoder):
    samples = speech("05", "ER")[: 35 * 16_000]
    network = saved_as.from_pretrained(checkpoints[role], dtype=torch.float32).base_model
    extractor = hub.AutoFeatureExtractor.from_pretrained(checkpoints[role])
    means = []
    for window in (samples[: 30 * 16_000], samples[27 * 16_000 :]):
        inputs = extractor(window, sampling_rate=16_000, return_tensors="pt")
        frames = (network.encoder if role == "whisper" else network)(**inputs).last_hidden_state
        means.append(frames[0, : len(window) // 320].mean(0).detach().numpy())
    layers = encoder(fetch(role, checkpoints[role]), CPU).embed(samples)
    assert layers.shape == (3, 16)
    assert layers[-1] == pytest.approx(np.mean(means, axis=0), abs=1e-5)


@pytest.mark.parametrize("role", ["bert", "roberta"])
def test_text_past_512_tokens_counts_and_batching_changes_nothing(checkpoints, role):
    encoder = TextEncoder(fetch(role, checkpoints[role]), CPU)
    opening = CHARACTERS * 30
    texts = [opening + "晴" * 400, opening + "雨" * 400, "天" * 10, "地" * 9, ""]
    together = encoder.embed(texts)
    assert np.abs(together[0] - together[1]).max() > 0.1
    for text, layers in zip(texts, together, strict=True):
        assert encoder.embed([text])[0] == pytest.approx(layers, abs=1e-5)


@pytest.fixture
def loads(monkeypatch):
    """The checkpoints loaded so far, by folder name."""
    loaded, real = [], networks.load_part

    def counting(loader, checkpoint, **options):
        loaded.append(checkpoint.folder.name)
        return real(loader, checkpoint, **options)

    monkeypatch.setattr(networks, "load_part", counting)
    return loaded


def test_extract_repeats_no_work_and_goes_on_past_a_bad_file(tmp_path, checkpoints, loads):
    files = {
        "subjects.csv": "id\nb\na\nc",
        "b/ER.wav": speech(),
        "a/ER.wav": speech("02"),
        "c/ER.wav": b"x",
    }
    cohort, out = write(tmp_path / "cohort", files), tmp_path / "out"
    options = tingxin.Options(checkpoints=checkpoints)
    first = tingxin.extract(cohort, out, options=options)
    assert [(p.subject, p.task) for p in first.problems if "cannot be read" in p.reason] == [
        ("c", "ER")
    ]
    assert [line["id"] for line in lines(out / "transcripts.jsonl")] == ["b", "a"]
    before = {role: dict(np.load(path)) for role, path in first.features.items()}
    assert set(before) == {"whisper", "wav2vec2", "hubert", "bert", "roberta"}
    assert all(
        a["id"].tolist() == ["b", "a"] and a["embedding"].shape == (2, 16) for a in before.values()
    )

    loads.clear()
    tingxin.extract(cohort, out, options=options)
    assert not loads

    for entry in (out / "cache" / "entries").iterdir():
        entry.write_bytes(entry.read_bytes()[:150] + b"damage" + entry.read_bytes()[156:])
    for role, path in tingxin.extract(cohort, out, options=options).features.items():
        assert np.array_equal(np.load(path)["embedding"], before[role]["embedding"])


def test_the_cache_follows_content_and_checkpoint_and_knows_owners(tmp_path, checkpoints, loads):
    cache, path = Cache(tmp_path / "cache"), tmp_path / "a.wav"

    def embed(subject, samples, role="wav2vec2"):
        loads.clear()
        soundfile.write(path, samples, 16_000)
        extractor = Extractor({"hubert": fetch("hubert", checkpoints[role])}, cache, ["zh"], "cpu")
        list(extractor.audio_embeddings("hubert", {Recording(subject, "ER", path): ()}))
        return bool(loads)

    assert embed("a", speech())
    assert not embed("b", speech())
    assert embed("a", speech("02"))
    assert embed("a", speech(), "hubert")
    assert (len(keys_of(cache.folder, "a")), len(keys_of(cache.folder, "b"))) == (3, 1)


def test_a_copy_is_caught_in_another_format_and_at_another_level(tmp_path):
    soundfile.write(tmp_path / "copy.mp3", speech("03") / 3, 16_000)
    paths = {path.parent.name: path for path in sorted(DEMO.glob("*/ED.opus"))}
    audio = {
        Recording(name, "ED"): decode(path)
        for name, path in (paths | {"x": tmp_path / "copy.mp3"}).items()
    }
    measured = {recording: measure(a, detect_speech(a.samples)) for recording, a in audio.items()}
    assert [{a.subject, b.subject} for a, b in copies(measured)] == [{"03", "x"}]


def test_the_paper_model_set_can_be_changed_role_by_role():
    names = model_set("paper", {"hubert": "none", "bert": "mine"})
    assert names["asr"] == "openai/whisper-large-v3"
    assert (names["bert"], "hubert" in names) == ("mine", False)
    with pytest.raises(tingxin.TingxinError, match="wav2vec2"):
        model_set("paper", {"w2v": "x"})


def test_a_checkpoint_with_only_a_bin_file_is_downloaded(tmp_path, checkpoints, monkeypatch):
    def download(_name, allow_patterns, **_):
        for pattern in allow_patterns:
            for file in Path(checkpoints["wav2vec2"]).glob(pattern):
                shutil.copy(file, tmp_path)
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert AudioEncoder(fetch("wav2vec2", "someone/xlsr"), CPU).embed(speech()).shape == (3, 16)


def test_a_checkpoint_of_the_wrong_kind_or_with_missing_weights_is_refused(checkpoints, tmp_path):
    with pytest.raises(tingxin.TingxinError, match="cannot serve as whisper"):
        fetch("whisper", checkpoints["hubert"])
    mixed = shutil.copytree(checkpoints["bert"], tmp_path / "mixed")
    shutil.copy(Path(checkpoints["hubert"]) / "model.safetensors", mixed)
    with pytest.raises(tingxin.TingxinError, match="would be random"):
        TextEncoder(fetch("bert", str(mixed)), CPU)


def test_transcribe_keeps_order_and_nothing_on_disk(tmp_path, options, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"silent.wav": np.zeros(16_000), "bad.wav": b"x"}))
    silent, bad = tingxin.transcribe(
        ["silent.wav", "bad.wav"], options=replace(options, cache=None)
    )
    assert (silent.as_json()["text"], silent.as_json()["segments"]) == ("", [])
    assert bad.as_json()["text"] is None
    assert "cannot be read" in bad.error
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_networks_never_fetch_kernels(checkpoints, tmp_path, monkeypatch, key):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    config = copy(checkpoints["bert"], tmp_path / "bert") / "config.json"
    config.write_bytes(config.read_bytes().replace(b"{", f'{{"{key}": "some/kernel",'.encode(), 1))
    network = TextEncoder(fetch("bert", str(config.parent)), CPU).network
    assert (network.use_kernels, network.config._attn_implementation) == (False, "sdpa")


@pytest.mark.parametrize(("gigabytes", "windows"), [(6, 8), (24, 24), (141, 64)])
def test_a_gpus_batch_follows_its_memory(monkeypatch, gigabytes, windows):
    card = SimpleNamespace(total_memory=gigabytes * 2**30)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _device: card)
    assert (windows_at_once(torch.device("cuda")), windows_at_once(CPU)) == (windows, 8)
