"""Any common audio file to 16 kHz mono."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from tingxin.errors import UnreadableError

SAMPLE_RATE = 16_000
MIN_SECONDS = 0.1
MAX_SECONDS = 4 * 3600
Samples = NDArray[np.float32]

# Containers whose header gives the length. In the others it is missing or a guess from the bitrate.
_STATES_LENGTH = {"wav", "flac", "ogg", "mov", "aiff"}


@dataclass(frozen=True)
class Audio:
    samples: Samples  # 16 kHz mono
    source_rate: int
    source_channels: int
    cut_off: bool  # the file ends early or is damaged; `samples` is the part that could be read

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def duration(path: Path) -> float:
    """Length in seconds, without decoding."""
    with _opened(path) as (container, stream):
        seconds = _stated_seconds(container, stream)
        if seconds is None:
            ticks = sum(packet.duration or 0 for packet in container.demux(stream))
            seconds = float(ticks * (stream.time_base or 0))
    return _within_limits(seconds)


def decode(path: Path) -> Audio:
    with _opened(path) as (container, stream):
        stated = _stated_seconds(container, stream)
        if stated:
            _within_limits(stated)
        # Channels stay apart here: FFmpeg's own downmix gains 3 dB and lets them cancel.
        resampler = av.AudioResampler("fltp", rate=SAMPLE_RATE)
        blocks: list[Samples] = []
        length, damaged = 0, False
        for packet in container.demux(stream):
            try:
                frames = [out for frame in packet.decode() for out in resampler.resample(frame)]
            except av.InvalidDataError:
                damaged = True
                continue
            blocks += (np.asarray(frame.to_ndarray(), np.float32) for frame in frames)
            length += sum(frame.samples for frame in frames)
            if length > MAX_SECONDS * SAMPLE_RATE:
                break
        blocks += (np.asarray(frame.to_ndarray(), np.float32) for frame in resampler.resample(None))
        source_rate = stream.rate
    seconds = _within_limits(sum(block.shape[1] for block in blocks) / SAMPLE_RATE)
    channels = np.concatenate(blocks, axis=1)
    del blocks
    if not np.isfinite(channels).all():
        raise UnreadableError("the audio holds samples that are not numbers")
    cut_off = damaged or seconds < (stated or 0) - 0.5 or wav_is_cut_off(path)
    return Audio(_downmix(channels), source_rate, len(channels), cut_off)


def wav_is_cut_off(path: Path) -> bool:
    """FFmpeg reads half a WAV file without complaint, so compare its size with its header."""
    with path.open("rb") as file:
        magic, promised = struct.unpack("<4sI", file.read(8).ljust(8))
    unknown = promised >= 0x7FFF_0000  # what recorders write while streaming
    return bool(magic == b"RIFF" and not unknown and promised > path.stat().st_size + 1024)


def _downmix(channels: Samples) -> Samples:
    """The mean of the channels that carry sound, with any inverted one turned back."""
    if len(channels) == 1:
        return np.ascontiguousarray(channels[0])
    products = channels @ channels.T
    energy = products.diagonal()
    loudest = energy.argmax()
    live = energy >= 1e-4 * energy[loudest]
    inverted = products[loudest] < -0.5 * np.sqrt(energy) * np.sqrt(energy[loudest])
    # A faint channel may be the child's microphone, so it is mixed in, but it dilutes no other.
    mixed: Samples = (np.where(inverted, -1, 1) / live.sum()).astype(np.float32) @ channels
    return mixed


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, AudioStream]]:
    try:
        if path.stat().st_size == 0:
            raise UnreadableError("the file is empty")
        # A file object and no protocols, so that neither a path nor a playlist can be a URL.
        with (
            path.open("rb") as file,
            av.open(
                _little_endian(file),
                "r",
                options={"protocol_whitelist": "none"},
                metadata_errors="ignore",
            ) as container,
        ):
            if not container.streams.audio:
                raise UnreadableError("the file has no audio track")
            yield container, container.streams.audio[0]
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableError(f"the file cannot be read as audio ({cause})") from error


def _little_endian(file: BinaryIO) -> BinaryIO:
    """FFmpeg reads big-endian WAV as noise."""
    is_big_endian = file.read(4) == b"RIFX"
    file.seek(0)
    if not is_big_endian:
        return file
    from scipy.io import wavfile

    rate, samples = wavfile.read(file)
    converted = io.BytesIO()
    wavfile.write(converted, rate, samples.astype(samples.dtype.newbyteorder("<")))
    return converted


def _stated_seconds(container: InputContainer, stream: AudioStream) -> float | None:
    if container.format.name.split(",")[0] in _STATES_LENGTH and stream.duration:
        return float(stream.duration * (stream.time_base or 0))
    return None


def _within_limits(seconds: float) -> float:
    if seconds < MIN_SECONDS:
        raise UnreadableError(f"the audio is {seconds:.3f} s long, too short to hold a word")
    if seconds > MAX_SECONDS:
        raise UnreadableError(f"the audio is over the limit of {MAX_SECONDS // 3600} hours")
    return seconds
