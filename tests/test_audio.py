import csv
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.cohorts import speech, tone
from tingxin.audio.decode import decode, duration
from tingxin.audio.speech import FRAME, Speech, detect_speech
from tingxin.audio.windows import SHIFT, WINDOW, Window, cut_out, windows
from tingxin.errors import UnreadableError


@pytest.mark.parametrize("rate", [8_000, 44_100, 192_000])
@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff"])
def test_any_rate_keeps_length_pitch_and_level(tmp_path, rate, suffix):
    soundfile.write(path := tmp_path / f"录音 1.{suffix}", tone(1, rate=rate), rate)
    audio = decode(path)
    assert (len(audio.samples), audio.source_rate, audio.cut_off) == (16_000, rate, False)
    assert np.abs(np.fft.rfft(audio.samples)).argmax() == 440
    assert audio.samples.std() == pytest.approx(tone(1).std(), rel=0.02)
    assert duration(path) == pytest.approx(1)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1), (1, 1, 0, 0, 0, 0)])
def test_channels_neither_cancel_nor_change_the_level(tmp_path, gains):
    soundfile.write(path := tmp_path / "a.wav", np.outer(tone(), gains), 16_000)
    assert np.abs(decode(path).samples) == pytest.approx(np.abs(tone()), abs=1e-3)


def test_different_voices_on_two_channels_are_both_kept(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.stack([tone(1), tone(1, 700)], 1), 16_000)
    assert set(np.abs(np.fft.rfft(decode(path).samples)).argsort()[-2:]) == {440, 700}


def test_big_endian_wav(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", tone(), 16_000, endian="BIG")
    assert decode(path).samples == pytest.approx(tone(), abs=1e-3)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_half_a_file_is_read_and_marked(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"a.{suffix}", speech(), 16_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    audio = decode(path)
    assert audio.cut_off
    assert 2 < audio.seconds < 5


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"not audio " * 99, "cannot be read"), (b"RIFX1234", "cannot be read")],
)
def test_unreadable_files_give_their_reason(tmp_path, content, reason):
    (path := tmp_path / "a.wav").write_bytes(content)
    for read in (decode, duration):
        with pytest.raises(UnreadableError, match=reason):
            read(path)


def test_a_playlist_cannot_pull_in_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", tone(), 16_000)
    (path := tmp_path / "a.wav").write_bytes(b"ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UnreadableError):
        decode(path)


@pytest.mark.parametrize(
    ("samples", "reason"), [(tone(0.01), "too short"), (tone() * np.nan, "not numbers")]
)
def test_unusable_samples(tmp_path, samples, reason):
    soundfile.write(path := tmp_path / "a.wav", samples, 16_000, "FLOAT")
    with pytest.raises(UnreadableError, match=reason):
        decode(path)


def test_ordinary_files_of_every_format(shared):
    with (shared / "formats" / "expected.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            audio = decode(shared / "formats" / row["file"])
            assert audio.seconds == pytest.approx(float(row["seconds"]), abs=0.01), row
            assert not audio.cut_off, row


@given(st.integers(1, 10 * WINDOW) | st.sampled_from([WINDOW, WINDOW + 1, WINDOW + SHIFT]))
def test_windows_cover_the_tail_and_none_is_redundant(length):
    found = windows(length)
    assert [window.start for window in found] == [SHIFT * n for n in range(len(found))]
    assert found[-1].end == length
    assert all(a.length == WINDOW and b.end > a.end for a, b in pairwise(found))


def test_cutting_out():
    samples = np.arange(5000, dtype="f")
    assert cut_out(samples, [Window(0, 1000), Window(4000, 9000)]).tolist() == list(
        range(1000, 4000)
    )
    assert len(cut_out(samples, [Window(0, 5000)])) == 1600


@given(st.lists(st.tuples(st.integers(5, 1500), st.integers(0, 300)), max_size=8))
def test_chunks_hold_all_speech_once(runs):
    talking = np.array([on for talk, pause in runs for on in [1] * talk + [0] * pause], "f")
    found = Speech(talking, np.zeros_like(talking)).chunks(Window(0, len(talking) * FRAME))
    covered = np.zeros(len(talking))
    for chunk in found:
        covered[chunk.start // FRAME : chunk.end // FRAME] += 1
    assert all(0 < chunk.length <= WINDOW for chunk in found)
    assert all(a.end <= b.start for a, b in pairwise(found))
    assert (covered[talking == 1] >= 1).all()


def test_a_cut_falls_in_a_pause():
    talking = np.ones(1500, "f")
    talking[700:715] = 0
    first, second = Speech(talking, np.zeros(1500, "f")).chunks(Window(0, 1500 * FRAME))
    assert first.end == second.start
    assert 700 < first.end / FRAME < 715


def test_speech_is_found_even_when_very_quiet_and_noise_is_not():
    threads = torch.get_num_threads()
    noise = np.random.default_rng(0).normal(0, 0.05, 80_000).astype("f")
    heard = [
        detect_speech(samples).heard_in(Window(0, len(samples)))
        for samples in (speech(), speech() / 500, noise, noise * 0, tone(5))
    ]
    assert heard == [True, True, False, False, False]
    assert torch.get_num_threads() == threads
