import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tingxin
from tests import tiny
from tests.cohorts import speech, write
from tingxin.audio.decode import SAMPLE_RATE, Audio, decode
from tingxin.audio.windows import WINDOW, pieces
from tingxin.errors import UnreadableError
from tingxin.privacy import vocoder
from tingxin.privacy.speakers import SpeakerModel

# Stands in for RVC: another rate, a few milliseconds short, and a tag in the file.
REVERSER = """
import sys, numpy, soundfile
samples, rate = soundfile.read(sys.argv[1])
with soundfile.SoundFile(sys.argv[2].removeprefix("--out="), "w", 2 * rate, 1) as file:
    file.artist = "Leeds"
    file.write(numpy.repeat(samples[::-1], 2)[:-300])
"""


def external(root, code, *arguments, more=""):
    command = [sys.executable, "-c", code, *(arguments or ("{input}", "{output}"))]
    return write(root, {"rvc.toml": f"command = {json.dumps(command)}\n{more}"}) / "rvc.toml"


@given(st.integers(1, 4 * WINDOW), st.integers(0, 9))
def test_pieces_hold_every_sample_once(length, seed):
    found = pieces(np.resize(np.random.default_rng(seed).random(9973, "f"), length))
    assert [0, *(piece.end for piece in found)] == [*(piece.start for piece in found), length]
    assert all(min(length, WINDOW // 6) <= piece.length <= WINDOW for piece in found)


def test_conversion_keeps_length_loudness_and_the_pitch_contour(tmp_path, options, short_pool):
    original = np.concatenate([speech("02", "PR"), speech("02", "ER"), speech("02", "ED")])
    assert len(original) > WINDOW
    source = write(tmp_path, {"张 三.flac": original}) / "张 三.flac"
    [result] = tingxin.anonymise(source, tmp_path / "out", options=options)
    assert list((tmp_path / "out").glob("[!.]*")) == [result.path] == [tmp_path / "out/张 三.wav"]
    converted = decode(result.path).samples
    assert len(converted) == len(original)
    loudness = [
        np.std(x[: len(x) // 1600 * 1600].reshape(-1, 1600), 1) for x in (original, converted)
    ]
    assert np.corrcoef(loudness)[0, 1] > 0.8
    contours = np.array([vocoder.pitch(original), vocoder.pitch(converted)])
    before, after = contours[:, contours.all(axis=0)]
    assert np.median(after) == pytest.approx(190, rel=0.05)
    assert np.mean(np.abs(np.log(after / before / np.median(after / before))) < 0.05) > 0.85


def test_odd_audio_is_converted_or_named(tmp_path, options, short_pool):
    files = {
        "silent.wav": np.zeros(8000, "f"),
        "brief.wav": speech()[16_000:17_601],
        "quiet.wav": speech()[:32_000] / 100,
        "clipped.wav": np.clip(speech()[:32_000] * 50, -1, 1),
        "broken.wav": b"RIFF",
    }
    paths = [write(tmp_path, files) / name for name in files]
    *converted, broken = tingxin.anonymise(paths, tmp_path / "out", options=options)
    assert (broken.path, "broken.wav" in broken.error) == (None, True)
    peaks = [np.abs(decode(result.path).samples).max() for result in converted]
    assert [peak > 0.001 for peak in peaks] == [False, True, True, True]
    for result in converted:
        assert len(decode(result.path).samples) == len(files[result.source.name])


@pytest.mark.parametrize(
    ("sources", "out", "message"),
    [
        (["a/ER.wav", "b/er.wav"], "out", "would both become"),
        (["a/ER.wav"], "a", "would be overwritten"),
        (["c/ER.flac"], "a", "would be overwritten"),
    ],
)
def test_no_recording_is_overwritten(tmp_path, options, sources, out, message):
    write(tmp_path, dict.fromkeys(["a/ER.wav", "b/er.wav", "c/ER.flac"], b"original"))
    with pytest.raises(tingxin.TingxinError, match=message):
        tingxin.anonymise([tmp_path / name for name in sources], tmp_path / out, options=options)
    assert (tmp_path / "a/ER.wav").read_bytes() == b"original"


def test_an_external_converters_output_is_tidied_and_no_shell_reads_a_name(tmp_path):
    name, samples = "a $(b) & c.wav", speech()[:32_000]
    source = write(tmp_path, {name: samples}) / name
    settings = external(tmp_path, REVERSER, "{input}", "--out={output}")
    [result] = tingxin.anonymise(source, tmp_path / "out; put", converter=settings)
    assert np.corrcoef(decode(result.path).samples, samples[::-1])[0, 1] > 0.9
    assert b"Leeds" not in result.path.read_bytes()
    assert list((tmp_path / "out; put").rglob("*.wav")) == [result.path]


@pytest.mark.parametrize(
    ("code", "more", "message"),
    [
        ("import shutil, sys; shutil.copy(*sys.argv[1:])", "", "gave back the original voice"),
        (REVERSER.replace("300", "30000"), "", "changed the length by -0.9 s"),
        ("pass", "", "gave no audio"),
        ("import time; time.sleep(60)", "timeout = 0.2", "took over 0.2 s"),
    ],
)
def test_an_external_converters_failure_gives_no_file(tmp_path, code, more, message):
    source = write(tmp_path, {"a.wav": speech()[:32_000]}) / "a.wav"
    settings = external(tmp_path, code, more=more)
    [result] = tingxin.anonymise(source, tmp_path / "out", converter=settings)
    assert message in result.error
    assert not list((tmp_path / "out").rglob("*.wav"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('command = "rvc {input} {output}"', "command"),
        ('command = ["rvc", "{input}"]', "has no {output}"),
        ('command = ["no-such-rvc", "{input}", "{output}"]', "no program 'no-such-rvc'"),
        ('command = ["rvc", "{input}", "{output}"]\nfolder = "gone"', "is not a folder"),
    ],
)
def test_a_command_that_cannot_run_stops_at_the_start(tmp_path, settings, message):
    write(tmp_path, {"a.wav": speech(), "rvc.toml": settings})
    with pytest.raises(tingxin.TingxinError, match=message):
        tingxin.anonymise(tmp_path / "a.wav", tmp_path / "out", converter=tmp_path / "rvc.toml")


def test_a_wavlm_speaker_model_gives_a_unit_vector_or_a_reason(tmp_path):
    model = SpeakerModel.named(tiny.x_vectors(tmp_path), "cpu")
    voice, silence = (model(Audio(x, SAMPLE_RATE, 1, False)) for x in (speech(), 0 * speech()))
    assert (voice.shape, np.linalg.norm(voice)) == ((8,), pytest.approx(1))
    assert isinstance(silence, UnreadableError)
    assert model.threshold is None


def test_a_converted_file_is_replaced_only_by_its_own_source(tmp_path):
    write(tmp_path, dict.fromkeys(["a/ER.wav", "b/ER.wav"], speech()[:32_000]))
    settings = external(tmp_path, REVERSER)
    for _ in range(2):
        assert tingxin.anonymise(tmp_path / "a/ER.wav", tmp_path / "out", converter=settings)[
            0
        ].path
    with pytest.raises(tingxin.TingxinError, match="was not made from"):
        tingxin.anonymise(tmp_path / "b/ER.wav", tmp_path / "out", converter=settings)
