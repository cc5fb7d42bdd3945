"""Plain properties of a recording: what a control may know, and what gives a copy away."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from tingxin.audio.decode import Audio
from tingxin.audio.speech import Speech
from tingxin.audio.windows import Window
from tingxin.cohort.subjects import Recording

NO_SPEECH = "no speech was found"
CUT_OFF = "the audio file is cut off or damaged, so only part of it was heard"
_CONTOUR_POINTS = 96
_SAME_LENGTH_SECONDS = 0.2  # lossy codecs pad a little
_SAME_CONTOUR = 0.99


@dataclass(frozen=True)
class Measurements:
    seconds: float
    has_speech: bool
    cut_off: bool
    level_db: float
    noise_floor_db: float
    channels: int
    sample_rate: int
    contour: list[float]  # loudness over time, centred and of unit length

    @property
    def faults(self) -> list[str]:
        return [CUT_OFF] * self.cut_off + [NO_SPEECH] * (not self.has_speech)


def measure(audio: Audio, speech: Speech) -> Measurements:
    parts = np.array_split(audio.samples, _CONTOUR_POINTS)
    contour = np.sqrt([np.mean(np.square(part, dtype=np.float64)) for part in parts])
    contour -= contour.mean()
    return Measurements(
        seconds=audio.seconds,
        has_speech=speech.heard_in(Window(0, len(audio.samples))),
        cut_off=audio.cut_off,
        level_db=float(np.percentile(speech.level_db, 90)),
        noise_floor_db=float(np.percentile(speech.level_db, 5)),
        channels=audio.source_channels,
        sample_rate=audio.source_rate,
        contour=(contour / (np.linalg.norm(contour) or 1)).round(4).tolist(),
    )


def copies(measured: Mapping[Recording, Measurements]) -> Iterator[tuple[Recording, Recording]]:
    """Pairs of subjects' recordings that are the same audio, even in another format or level."""
    spoken = sorted(
        (r for r in measured if measured[r].has_speech), key=lambda r: measured[r].seconds
    )
    seconds = np.array([measured[recording].seconds for recording in spoken])
    contours = np.array([measured[recording].contour for recording in spoken])
    ends = np.searchsorted(seconds, seconds + _SAME_LENGTH_SECONDS, side="right")
    for index, recording in enumerate(spoken):
        alike = contours[index + 1 : ends[index]] @ contours[index] >= _SAME_CONTOUR
        for other in (spoken[index + 1 + offset] for offset in np.flatnonzero(alike)):
            if other.subject != recording.subject:
                yield recording, other
