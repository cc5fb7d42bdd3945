"""Opening an audio file, and what its container says without decoding."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from tingxin.errors import UnreadableError

MIN_SECONDS = 0.1
MAX_SECONDS = 4 * 3600

_PADDING_SECONDS = 0.5  # by which a whole file may differ from its header
_PADDING_BYTES = 1024
_LONGEST_OGG_PAGE = 65_307


@dataclass(frozen=True)
class Length:
    seconds: float
    cut_off: bool  # the file holds less than it should


def length_of(path: Path, ends_only: bool = False) -> Length:
    """From the header and the packets, so a file that is too long is refused before decoding.

    `ends_only` is quicker, and misses a stretch lost from the middle.
    """
    with opened(path) as (container, stream):
        stated, surplus = stated_seconds(container, stream), _wav_surplus(path)
        if stated and stream.codec_context.name.startswith("pcm") and surplus == 0:
            return Length(within_limits(stated), cut_off=False)  # no need to read it all
        ends_early = (surplus or 0) < 0 or _ogg_is_cut_off(path)
        if ends_only and stated and not surplus and _ends_at(stated, container, stream):
            return Length(within_limits(stated), ends_early)
    with opened(path) as (container, stream):
        counted, broken = _counted_seconds(container, stream)
    if stated and abs(counted - stated) <= _PADDING_SECONDS:
        counted = stated
    return Length(within_limits(counted), broken or ends_early or counted < (stated or 0))


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, AudioStream]]:
    """The file's first audio track, whatever its extension says."""
    head = b""
    try:
        with path.open("rb") as file:
            if not (head := file.read(16)):
                raise UnreadableError("the file is empty")
            file.seek(0)
            # A file object and no protocols, so that neither a path nor a playlist can be a URL.
            options = {"protocol_whitelist": "none"}
            if (_wav_surplus(path) or 0) > 0:
                options["ignore_length"] = "1"  # the recorder stopped before updating its header
            source = _little_endian(file) if head.startswith(b"RIFX") else file
            with av.open(source, "r", options=options, metadata_errors="ignore") as container:
                if not container.streams.audio:
                    raise UnreadableError("the file has no audio track")
                if container.streams.audio[0].codec_context is None:
                    raise UnreadableError("the audio is in an unknown codec; export it as WAV")
                yield container, container.streams.audio[0]
    except (av.FFmpegError, OSError, ValueError) as error:
        raise UnreadableError(_why_unreadable(head, error)) from error


def why_not_audio(path: Path) -> str | None:
    try:
        with opened(path):
            return None
    except UnreadableError as error:
        return str(error)


def stated_seconds(container: InputContainer, stream: AudioStream) -> float | None:
    """The header's length. None where there is none, or only FFmpeg's guess from the bitrate."""
    name = container.format.name.split(",")[0]
    if name == "matroska" and len(container.streams) == 1:
        return (container.duration or 0) / av.time_base or None
    # An MP3 has a start time only from the encoder's header, which also counts its frames.
    if name in {"wav", "flac", "ogg", "mov", "aiff"} or (name == "mp3" and stream.start_time):
        return float((stream.duration or 0) * (stream.time_base or 0)) or None
    return None


def within_limits(seconds: float) -> float:
    if seconds < MIN_SECONDS:
        raise UnreadableError(f"the audio is {seconds:.3f} s long, too short to hold a word")
    if seconds > MAX_SECONDS:
        raise UnreadableError(f"the audio is over the limit of {MAX_SECONDS // 3600} hours")
    return seconds


def _ends_at(stated: float, container: InputContainer, stream: AudioStream) -> bool:
    """Whether the last packets bear out the header."""
    tick, start = float(stream.time_base or 0), stream.start_time or 0
    try:
        container.seek(start + int(max(stated - 1, 0) / tick), stream=stream)
        first = next(container.demux(stream))
    except (av.FFmpegError, StopIteration, ZeroDivisionError):
        return False
    if first.pts is None or not first.duration:
        return False
    rest, broken = _counted_seconds(container, stream)
    end = (first.pts - start + first.duration) * tick + rest
    return not broken and abs(end - stated) <= _PADDING_SECONDS


def _counted_seconds(container: InputContainer, stream: AudioStream) -> tuple[float, bool]:
    """The length of the packets, and whether damage stopped the count."""
    tick, seconds = float(stream.time_base or 0), 0.0
    try:
        for packet in container.demux(stream):
            if not packet.duration:  # a few codecs tell it only when decoded
                seconds += sum(frame.samples / frame.sample_rate for frame in packet.decode())
            elif not packet.is_discard:
                seconds += packet.duration * tick
            if seconds > MAX_SECONDS + _PADDING_SECONDS:
                break
    except av.FFmpegError:
        return seconds, True
    return seconds, False


def _wav_surplus(path: Path) -> int | None:
    """Bytes more than a WAV's header promises; None if it promises nothing.

    FFmpeg reads half a file, or half of what a file holds, without complaint.
    """
    with path.open("rb") as file:
        head = file.read(8).ljust(8)
        promised = int.from_bytes(head[4:], "big" if head.startswith(b"RIFX") else "little") + 8
        streamed = promised <= 44 or promised >= 0x7FFF_0000  # as recorders write while they run
        if head[:4] not in (b"RIFF", b"RIFX") or streamed:
            return None
        file.seek(promised)
        is_tag = file.read(3) == b"ID3"
    surplus = path.stat().st_size - promised
    return 0 if is_tag or abs(surplus) <= _PADDING_BYTES else surplus


def _ogg_is_cut_off(path: Path) -> bool:
    """Ogg states no length ahead, so half a file shows only in its unfinished last page."""
    with path.open("rb") as file:
        if file.read(4) != b"OggS":
            return False
        file.seek(max(path.stat().st_size - _LONGEST_OGG_PAGE, 0))
        page = file.read().rpartition(b"OggS\0")[2]
    segments = int.from_bytes(page[21:22])
    return len(page) < 22 + segments + sum(page[22 : 22 + segments])


def _little_endian(file: BinaryIO) -> BinaryIO:
    """FFmpeg reads big-endian WAV as noise."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            rate, samples = wavfile.read(file)
    except (struct.error, ZeroDivisionError, UnboundLocalError) as error:
        raise ValueError("its header is damaged") from error
    converted = io.BytesIO()
    wavfile.write(converted, rate, samples.astype(samples.dtype.newbyteorder("<")))
    return converted


def _why_unreadable(head: bytes, error: Exception) -> str:
    if b"#!SILK" in head:
        return "the file is a WeChat or QQ voice message (SILK); convert it to WAV or MP3"
    if head[4:8] == b"ftyp":
        return "the file is an M4A or MP4 that is cut off or damaged; copy it from the device again"
    return f"the file cannot be read as audio ({getattr(error, 'strerror', None) or error})"
