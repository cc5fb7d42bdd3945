"""Fixed windows over a recording."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tingxin.audio.container import MIN_SECONDS
from tingxin.audio.decode import SAMPLE_RATE, Samples

WINDOW = 30 * SAMPLE_RATE
SHIFT = 27 * SAMPLE_RATE
_PAUSE = SAMPLE_RATE // 10


class Window(NamedTuple):
    """A stretch of a recording, in samples."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def of(self, samples: Samples) -> Samples:
        return samples[self.start : self.end]


def windows(length: int, size: int = WINDOW, shift: int = SHIFT) -> list[Window]:
    """Cover `length` samples. The last window is shorter; none lies inside the one before."""
    starts = range(0, max(length - (size - shift), 1), shift)
    return [Window(start, min(start + size, length)) for start in starts]


def pieces(samples: Samples) -> list[Window]:
    """Windows that hold every sample once, cut where it is quietest and never near an end."""
    cuts = [0]
    while len(samples) - cuts[-1] > WINDOW:
        first = cuts[-1] + WINDOW * 2 // 3
        last = min(cuts[-1] + WINDOW, len(samples) - WINDOW // 6)
        blocks = samples[first : last - (last - first) % _PAUSE].reshape(-1, _PAUSE)
        cuts.append(first + int(np.square(blocks).sum(axis=1).argmin()) * _PAUSE + _PAUSE // 2)
    return [Window(*ends) for ends in pairwise([*cuts, len(samples)])]


def cut_out(samples: Samples, omitted: Sequence[Window]) -> Samples:
    """Without these stretches; but never shorter than an encoder can take."""
    if not omitted:
        return samples
    kept = np.ones(len(samples), bool)
    for window in omitted:
        kept[window.start : window.end] = False
    return np.pad(samples[kept], (0, max(int(MIN_SECONDS * SAMPLE_RATE) - int(kept.sum()), 0)))
