"""Noise reduction: the real RNNoise, and a stand-in for Koala, which would go online."""

from dataclasses import replace
from importlib import metadata

import numpy as np
import pytest
from scipy.signal import correlate

import tingxin
from tests.cohorts import one_branch, run, speech, spoken_cohort, text_cohort, tone, write
from tingxin.audio import denoise
from tingxin.audio.denoise import KOALA_KEY, cleaned, denoised
from tingxin.cohort.protocol import SW1
from tingxin.cohort.subjects import Recording
from tingxin.learn.saved import SavedModel
from tingxin.runtime.cache import Cache

KEY = "a-secret-key"


class StandIn:
    """Koala's documented interface. It delays the audio, and leaves the rest to `gain`."""

    def __init__(self, sample_rate=16_000, frame_length=256, delay_sample=300, gain=lambda _: 1):
        self.sample_rate, self.frame_length = sample_rate, frame_length
        self.delay_sample, self._gain = delay_sample, gain
        self._waiting, self._seconds, self.deleted = [0] * delay_sample, 0, False

    def process(self, pcm):
        assert len(pcm) == self.frame_length and not self.deleted
        assert all(type(sample) is int and -32768 <= sample <= 32767 for sample in pcm)
        self._waiting += [round(sample * self._gain(self._seconds)) for sample in pcm]
        self._seconds += len(pcm) / self.sample_rate
        return [self._waiting.pop(0) for _ in pcm]

    def delete(self):
        self.deleted = True


@pytest.fixture
def koala(monkeypatch):
    """Call it with the stand-in's settings. It returns the engines, as they are made."""
    pvkoala = pytest.importorskip("pvkoala")

    def install(**settings):
        engines = []

        def create(access_key):
            if access_key != KEY:
                raise pvkoala.KoalaActivationError("Initialization failed", [f"`{access_key}`"])
            engines.append(StandIn(**settings))
            return engines[-1]

        monkeypatch.setattr(pvkoala, "create", create)
        monkeypatch.setenv(KOALA_KEY, KEY)
        return engines

    return install


def noisy(samples, level=0.02):
    return samples + level * np.random.default_rng(0).standard_normal(len(samples), "f")


def opening(seconds=2):
    return speech()[: seconds * 16_000]


def test_rnnoise_removes_noise_and_moves_no_sample():
    clean = np.pad(opening(), (0, 16_000))
    result = denoised(noisy(clean), "rnnoise")
    assert (result.shape, result.dtype) == (clean.shape, np.float32)
    assert correlate(result, clean).argmax() == len(clean) - 1
    assert result.std() == pytest.approx(clean.std(), rel=0.1)
    assert result[-8000:].std() < noisy(clean)[-8000:].std() / 10


@pytest.mark.parametrize("gain", [1e-5, 20])
def test_rnnoise_treats_faint_and_overloaded_audio_alike(gain):
    result = denoised(opening() * gain, "rnnoise") / gain
    assert result == pytest.approx(denoised(opening(), "rnnoise"), abs=5e-3)


def test_clipped_audio_does_not_wrap_round():
    clipped = np.clip(opening() * 30, -1, 1)
    assert np.abs(denoised(clipped, "rnnoise") - clipped).max() < 1.5


@pytest.mark.parametrize("length", [0, 1, 159, 512, 16_001])
def test_any_length_is_kept_and_silence_stays_silent(length):
    assert len(denoised(noisy(np.zeros(length, "f")), "rnnoise")) == length
    assert denoised(np.zeros(length, "f"), "rnnoise").tolist() == [0] * length


@pytest.mark.parametrize(
    ("rate", "frame", "delay"),
    [(16_000, 256, 0), (16_000, 256, 300), (16_000, 160, 4001), (48_000, 1024, 100)],
)
def test_koalas_framing_and_delay_are_the_engines_own(koala, rate, frame, delay):
    engines = koala(sample_rate=rate, frame_length=frame, delay_sample=delay)
    samples = tone(1.0031) * np.linspace(0, 1, 16_049, dtype="f")  # loudest at its very end
    ringing = 1e-4 if rate == 16_000 else 0.02
    assert denoised(samples, "koala") == pytest.approx(samples, abs=ringing)
    assert [engine.deleted for engine in engines] == [True]


def test_a_refused_key_stops_the_run_and_is_not_shown(koala, monkeypatch):
    koala()
    monkeypatch.setenv(KOALA_KEY, "another-secret")
    with pytest.raises(tingxin.TingxinError, match="KoalaActivationError") as caught:
        denoised(tone(), "koala")
    assert "another-secret" not in str(caught.value) and caught.value.__suppress_context__


def test_koala_without_its_key_or_its_package_stops_at_the_start(tmp_path, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    arguments = "extract", text_cohort(tmp_path / "c"), "--out", tmp_path / "out"
    monkeypatch.delenv(KOALA_KEY, raising=False)
    assert KOALA_KEY in run(*arguments, "--denoise", "koala").stderr
    monkeypatch.setenv(KOALA_KEY, KEY)
    monkeypatch.setattr(denoise.metadata, "version", absent)
    assert "[koala]" in run(*arguments, "--denoise", "koala").stderr
    assert not (tmp_path / "out").exists()


def test_speech_that_a_denoiser_erases_needs_review(tmp_path, options, koala):
    koala(gain=lambda seconds: 0 if 3 <= seconds < 4 else 1)
    cohort = write(tmp_path / "cohort", {"a/ER.wav": speech()})
    options = replace(options, denoise="koala")
    [subject] = tingxin.screen(cohort, tmp_path / "out", options=options).subjects
    assert subject.reasons == ["ER: noise reduction removed speech at 3 s"]


def test_removing_only_noise_raises_no_doubt_but_barely_audible_speech_does():
    assert cleaned(noisy(opening(3)), "rnnoise").doubt is None
    buried = cleaned(noisy(opening(3), 6 * opening(3).std()), "rnnoise")
    assert buried.speech.probability.max() > 0.5 > buried.recorded_speech.probability.max()
    assert "only after noise reduction" in buried.doubt


def test_models_hear_denoised_audio_but_measurements_are_of_the_recording(tmp_path, options):
    path = write(tmp_path, {"a.wav": noisy(opening())}) / "a.wav"
    recording, cache = Recording("a", "ER", path), Cache(tmp_path / "cache")
    checkpoints, found = options.fetch(["asr", "whisper", "wav2vec2"]), {}
    for name in ("rnnoise", "none"):
        extractor = replace(options, denoise=name).extractor(checkpoints, cache, SW1)
        extractor.transcripts([recording])
        found[name] = [
            dict(extractor.audio_embeddings(role, {recording: ()}))[recording]
            for role in ("whisper", "wav2vec2")
        ]
        fresh = options.extractor({}, Cache(), SW1)
        assert extractor.measurements([recording]) == fresh.measurements([recording])
    assert not any(map(np.allclose, found["none"], found["rnnoise"]))


def test_egemaps_hears_denoised_audio(tmp_path):
    pytest.importorskip("opensmile")
    recording = Recording("a", "ER", write(tmp_path, {"a.wav": noisy(opening())}) / "a.wav")
    plain, clean = (
        dict(tingxin.Options(denoise=name).extractor({}, Cache(), SW1).egemaps([recording]))
        for name in ("none", "rnnoise")
    )
    assert not np.allclose(plain[recording], clean[recording])


def test_fine_tuning_hears_denoised_audio_in_a_study_and_in_screening(tmp_path, options, koala):
    koala(gain=lambda seconds: seconds % 1)
    head = 'tasks = ["ER"]\noptions = { backbones = ["wav2vec2"], epochs = 1 }'
    recipe = 'evaluation = "holdout"\n' + one_branch("raw", "finetune", head)
    recipe, cohort = write(tmp_path, {"r.toml": recipe}) / "r.toml", spoken_cohort(tmp_path / "c")
    plain, clean = (
        tingxin.study(
            cohort, tmp_path / name, recipe=recipe, options=replace(options, denoise=name)
        )
        for name in ("none", "koala")
    )
    screened = tingxin.screen(cohort, tmp_path / "out", model=clean.folder, options=options)
    assert plain.screening[-1].score != pytest.approx(clean.screening[-1].score, abs=1e-7)
    assert screened.subjects[-1].score == pytest.approx(clean.screening[-1].score, abs=1e-7)
    written = [*clean.folder.rglob("*"), *options.cache.rglob("*")]
    assert not any(KEY.encode() in path.read_bytes() for path in written if path.is_file())


@pytest.mark.parametrize(
    ("has_key", "given", "used", "title"),
    [
        (False, None, "rnnoise", "RNNoise"),
        (True, None, "koala", "Picovoice Koala"),
        (True, "none", "none", "none"),
    ],
)
def test_the_paper_recipe_says_which_denoiser_it_used(
    tmp_path, options, koala, monkeypatch, has_key, given, used, title
):
    koala()
    if not has_key:
        monkeypatch.delenv(KOALA_KEY)
    cohort, out = text_cohort(tmp_path / "c", 6), tmp_path / "out"
    studied = tingxin.study(cohort, out, recipe="paper", options=replace(options, denoise=given))
    assert studied.results["provenance"]["denoise"] == used
    assert SavedModel.load(out).manifest.denoise == used
    assert f"Noise reduction</th><td>{title}<" in (out / "report.html").read_text("utf-8")
    assert f"Noise reduction: {title}." in (out / "model" / "README.md").read_text("utf-8")


def test_a_model_takes_no_other_denoiser_and_cannot_go_online_without_a_key(
    tmp_path, koala, monkeypatch
):
    engines = koala()
    recipe = write(tmp_path, {"r.toml": one_branch("ngrams", "tfidf")}) / "r.toml"
    model, cohort = tmp_path / "study", text_cohort(tmp_path / "c", 6)
    run("study", cohort, "--out", model, "--recipe", recipe, "--denoise", "koala")
    audio = write(tmp_path, {"a.wav": speech()}) / "a.wav"
    arguments = "screen", audio, "--out", tmp_path / "out", "--model", model
    assert "trained with --denoise koala" in run(*arguments, "--denoise", "none").stderr
    monkeypatch.delenv(KOALA_KEY)
    result = run(*arguments)
    assert (result.exit_code, engines) == (2, [])
    assert KOALA_KEY in result.stderr
