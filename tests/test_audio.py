import csv
import tracemalloc

import numpy as np
import pytest
import soundfile

from tests.cohorts import speech, tone
from tests.recorders import CODECS, encoded, promising, wav
from tingxin.audio import container
from tingxin.audio.container import length_of
from tingxin.audio.decode import decode
from tingxin.errors import UnreadableError


@pytest.mark.parametrize("rate", [8_000, 44_100, 192_000])
@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff"])
def test_any_rate_keeps_length_pitch_and_level(tmp_path, rate, suffix):
    soundfile.write(path := tmp_path / f"录音 1.{suffix}", tone(1, rate=rate), rate)
    audio = decode(path)
    assert (len(audio.samples), audio.source_rate, audio.cut_off) == (16_000, rate, False)
    assert np.abs(np.fft.rfft(audio.samples)).argmax() == 440
    assert audio.samples.std() == pytest.approx(tone(1).std(), rel=0.02)
    assert length_of(path).seconds == pytest.approx(1)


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


@pytest.mark.parametrize("suffix", CODECS)
def test_a_whole_file_has_its_length_and_is_not_marked(tmp_path, suffix):
    encoded(path := tmp_path / f"a.{suffix}", tone(2))
    for found in (length_of(path), length_of(path, ends_only=True), decode(path)):
        assert (found.seconds, found.cut_off) == (pytest.approx(2, abs=0.06), False)


@pytest.mark.parametrize("kind", ["LITTLE", "BIG", "flac", "mp3", "m4a", "opus", "webm"])
def test_half_a_file_is_read_and_marked(tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    if kind in CODECS:
        whole = encoded(path, speech(), **{"movflags": "faststart"} if kind == "m4a" else {})
    else:
        whole = wav(speech(), endian=kind)
    path.write_bytes(whole[: len(whole) // 2])
    for found in (length_of(path), length_of(path, ends_only=True), decode(path)):
        assert found.cut_off
        assert 1.9 < found.seconds < 4


def test_a_stretch_lost_from_the_middle_is_marked(tmp_path):
    whole = encoded(path := tmp_path / "a.flac", speech())
    path.write_bytes(whole[: len(whole) // 4] + whole[len(whole) // 2 :])
    assert decode(path).cut_off


def test_half_an_m4a_without_its_index_is_named(tmp_path):
    whole = encoded(path := tmp_path / "a.m4a", speech())
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(UnreadableError, match="M4A or MP4 that is cut off"):
        decode(path)


def test_padding_after_an_mp3_is_not_damage(tmp_path):
    path = tmp_path / "a.mp3"
    path.write_bytes(encoded(path, speech()) + bytes(3000))
    assert not decode(path).cut_off


@pytest.mark.parametrize("data_bytes", [0, 8000, -1])
def test_a_wav_whose_header_was_never_finished_is_read_whole(tmp_path, data_bytes):
    (path := tmp_path / "a.wav").write_bytes(promising(wav(tone(2)), data_bytes))
    assert length_of(path) == container.Length(pytest.approx(2), cut_off=False)
    assert decode(path).samples == pytest.approx(tone(2), abs=1e-3)


def test_a_tag_after_a_wav_is_not_sound(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(wav(tone()) + b"ID3" + b"cover" * 999)
    assert decode(path).samples == pytest.approx(tone(), abs=1e-3)


@pytest.mark.parametrize("suffix", ["mp3", "aac"])
@pytest.mark.parametrize("change", [{"rate": 32_000}, {"layout": "stereo"}])
def test_rate_or_channels_may_change_midway(tmp_path, suffix, change):
    path = tmp_path / f"a.{suffix}"
    bare = {"write_xing": "0", "id3v2_version": "0"} if suffix == "mp3" else {}
    path.write_bytes(encoded(path, tone(2), **bare) + encoded(path, tone(2, 700), **change, **bare))
    audio = decode(path)
    assert audio.seconds == pytest.approx(4, abs=0.15)
    ends = audio.samples[:16_000], audio.samples[-16_000:]
    assert [np.abs(np.fft.rfft(second)).argmax() for second in ends] == [440, 700]


@pytest.mark.parametrize(("gain", "peak"), [(4, 1.2), (10, 1), (32_768, 1), (1e30, 1)])
def test_floats_far_beyond_full_scale_are_brought_back(tmp_path, gain, peak):
    (path := tmp_path / "a.wav").write_bytes(wav(tone() * gain, subtype="FLOAT"))
    assert decode(path).samples == pytest.approx(tone() / 0.3 * peak, abs=1e-3)


@pytest.mark.parametrize("gains", [(0.01,), (0.01, 0), (0.01, -0.01)])
def test_a_constant_offset_hides_no_quiet_voice(tmp_path, gains):
    (path := tmp_path / "a.wav").write_bytes(wav(np.outer(tone(), gains) + 0.2, subtype="FLOAT"))
    assert decode(path).samples == pytest.approx(tone() / 100, abs=1e-5)


def test_a_clean_file_keeps_its_exact_samples(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(wav(speech(), subtype="FLOAT"))
    assert np.array_equal(decode(path).samples, speech())


def test_decoding_holds_each_channel_once(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(wav(np.outer(tone(60), (1, 1))))
    tracemalloc.start()
    size = decode(path).samples.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * size


@pytest.mark.parametrize("suffix", ["flac", "aac"])
def test_too_long_a_recording_is_refused_before_decoding(tmp_path, monkeypatch, suffix):
    encoded(path := tmp_path / f"a.{suffix}", tone(3))
    monkeypatch.setattr(container, "MAX_SECONDS", 1)
    monkeypatch.delattr("av.AudioResampler")
    with pytest.raises(UnreadableError, match="over the limit"):
        decode(path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"not audio " * 99, "cannot be read"),
        (b"RIFX1234", "cannot be read"),
        (b"RIFX\0\0\0\4WAVE", "cannot be read"),
        (b"\2#!SILK_V3" + b"voice" * 99, "WeChat"),
    ],
    ids=["empty", "text", "header", "no data", "silk"],
)
def test_unreadable_files_give_their_reason(tmp_path, content, reason):
    (path := tmp_path / "a.wav").write_bytes(content)
    for read in (decode, length_of):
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
            length = length_of(shared / "formats" / row["file"])
            assert length.seconds == pytest.approx(audio.seconds, abs=0.1), row
