"""Any common audio file to 16 kHz mono."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from tingxin.audio.channels import downmix
from tingxin.audio.container import MIN_SECONDS, length_of, opened, stated_seconds, within_limits

SAMPLE_RATE = 16_000
Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Audio:
    samples: Samples  # 16 kHz mono
    source_rate: int
    source_channels: int
    cut_off: bool  # the file ends early or is damaged; `samples` is the part that could be read

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def decode(path: Path) -> Audio:
    cut_off = length_of(path).cut_off
    parts: list[Samples] = []
    faults: list[av.FFmpegError] = []
    source_channels = 0
    with opened(path) as (container, stream):
        # Files that were joined end to end can change rate or channels midway.
        for _, frames in groupby(_frames(container, stream, faults), _kind):
            if channels := _resampled(frames):
                source_channels = max(source_channels, len(channels))
                parts.append(downmix(channels))
        if faults and not parts:
            raise faults[0]
        stated, source_rate = stated_seconds(container, stream), stream.rate
    seconds = within_limits(sum(map(len, parts)) / SAMPLE_RATE)
    # Padding or a tag fails to decode too, but takes nothing from the stated length.
    damaged = bool(faults) and (not stated or seconds < stated - MIN_SECONDS)
    samples = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return Audio(samples, source_rate, source_channels, cut_off or damaged)


def _frames(
    container: InputContainer, stream: AudioStream, faults: list[av.FFmpegError]
) -> Iterator[av.AudioFrame]:
    """All that can be decoded. What goes wrong is added to `faults`."""
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError as fault:
                faults.append(fault)
    except av.FFmpegError as fault:
        faults.append(fault)


def _kind(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _resampled(frames: Iterable[av.AudioFrame]) -> list[Samples]:
    """Each channel apart: FFmpeg's own downmix gains 3 dB and lets channels cancel."""
    resampler = av.AudioResampler("fltp", rate=SAMPLE_RATE)
    # These grow in place, where joining blocks would hold everything twice.
    channels: dict[int, bytearray] = defaultdict(bytearray)
    for frame in chain(frames, [None]):
        for block in resampler.resample(frame):
            for index, samples in enumerate(block.to_ndarray()):
                channels[index] += samples.tobytes()
    return [np.frombuffer(channel, np.float32) for channel in channels.values()]
