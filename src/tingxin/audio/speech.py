"""Where a recording holds speech, and where it can be cut without splitting a word."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.decode import SAMPLE_RATE, Samples
from tingxin.audio.windows import WINDOW, Window

FRAME = 512  # the detector's step, in samples
_SPEAKING = 0.3  # below the detector's usual 0.5: a missed murmur costs more than a wasted window
_MIN_SPEECH_SECONDS = 0.12
_MARGIN = SAMPLE_RATE  # kept round speech when silence is trimmed
_LONG_SILENCE = 3 * SAMPLE_RATE


@dataclass(frozen=True)
class Speech:
    probability: NDArray[np.float32]  # of speech, a frame
    level_db: NDArray[np.float32]  # a frame, relative to full scale

    def seconds_in(self, window: Window) -> float:
        return len(self._speaking(window)) * FRAME / SAMPLE_RATE

    def heard_in(self, window: Window) -> bool:
        return self.seconds_in(window) >= _MIN_SPEECH_SECONDS

    def chunks(self, window: Window, longest: int = WINDOW) -> list[Window]:
        """Windows that hold all the speech in `window` once, each ending in a pause."""
        chunks = []
        while self.heard_in(window):
            window = self._trimmed(window)
            end = window.end
            if window.length > longest:
                end = self._pause(Window(window.start + longest // 2, window.start + longest))
            if self.heard_in(chunk := Window(window.start, end)):
                chunks.append(self._trimmed(chunk))
            window = Window(end, window.end)
        return chunks

    def _speaking(self, window: Window) -> NDArray[np.intp]:
        """Start samples of the frames with speech."""
        first, last = -(-window.start // FRAME), -(-window.end // FRAME)
        return (first + np.flatnonzero(self.probability[first:last] >= _SPEAKING)) * FRAME

    def _trimmed(self, window: Window) -> Window:
        """Without long silence at either end, where Whisper would invent words."""
        first, last = map(int, self._speaking(window)[[0, -1]])
        return Window(
            first - _MARGIN if first - window.start > _LONG_SILENCE else window.start,
            last + _MARGIN if window.end - last > _LONG_SILENCE else window.end,
        )

    def _pause(self, window: Window) -> int:
        """The middle of the stretch least like speech; in unbroken speech, the quietest."""
        first, last = window.start // FRAME + 1, window.end // FRAME
        busy = np.pad(self.probability[first:last] + self.level_db[first:last] / 100, 6, "maximum")
        return (first + int(np.convolve(busy, np.hanning(13), "valid").argmin())) * FRAME


def detect_speech(samples: Samples) -> Speech:
    from tingxin.audio.detector import speech_probabilities

    frames = np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)
    power = np.einsum("ij,ij->i", frames, frames) / FRAME
    probability = speech_probabilities(audible(frames))
    return Speech(probability, 10 * np.log10(power + np.float32(1e-12)))


def audible(samples: Samples) -> Samples:
    """A very quiet recording raised to a level that models hear; any other as it is."""
    peak = float(max(samples.max(), -samples.min()))
    return samples * np.float32(0.3 / peak) if 0 < peak < 0.05 else samples
