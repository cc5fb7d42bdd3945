"""Whether recordings can be traced to their speakers by voice."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import hypergeom
from sklearn.metrics import roc_curve

from tingxin.cohort.subjects import Recording
from tingxin.privacy.verdict import Verdict

VOICE = "voice"
LINEUP = 30  # speakers; a match rate means nothing without the number to choose from
FEWEST_SPEAKERS = 10  # with fewer, ranks and error rates are mostly luck
_IMPOSTORS = 200  # scores kept for each recording, so that memory grows in proportion

Voices = Mapping[Recording, NDArray[np.float32]]  # speaker embeddings, of unit length


@dataclass(frozen=True)
class Trial:
    """One recording, compared with each speaker's known voice."""

    own: float  # cosine with its own speaker
    closer: int  # other speakers who score as high
    impostors: NDArray[np.float32]  # cosines with other speakers
    independent: bool  # its speaker is known from other recordings, not from this very one


@dataclass(frozen=True)
class Linkage:
    speakers: int
    trials: Mapping[Recording, Trial]

    @property
    def independent(self) -> "Linkage":
        return Linkage(self.speakers, {r: t for r, t in self.trials.items() if t.independent})

    @property
    def speakers_tried(self) -> int:
        return len({recording.subject for recording in self.trials})

    @property
    def lineup(self) -> int:
        return min(LINEUP, self.speakers)

    def match_rate(self) -> float:
        """How often the closest voice of a random line-up is the recording's own speaker."""
        closer = [trial.closer for trial in self.trials.values()]
        return float(hypergeom.pmf(0, self.speakers - 1, closer, self.lineup - 1).mean())

    def equal_error(self) -> tuple[float, float]:
        """The rate at which false matches equal missed ones, and the cosine that gives it."""
        own = [trial.own for trial in self.trials.values()]
        scores = np.concatenate([own, *(trial.impostors for trial in self.trials.values())])
        false, true, cosines = roc_curve(
            np.arange(len(scores)) < len(own), scores, drop_intermediate=False
        )
        balanced = 1 + np.abs(false + true - 1)[1:].argmin()  # the first cosine is infinite
        return float(false[balanced] + 1 - true[balanced]) / 2, float(cosines[balanced])


def link(unknown: Voices, known: Voices) -> Linkage:
    """Each unknown recording against each speaker's mean, which leaves out that same recording."""
    totals: dict[str, NDArray[np.float32]] = defaultdict(lambda: np.zeros(1, np.float32))
    for recording, voice in known.items():
        totals[recording.subject] = totals[recording.subject] + voice
    place = {subject: index for index, subject in enumerate(totals)}
    speakers = np.array([_unit(total) for total in totals.values()])
    rng, trials = np.random.default_rng(0), {}
    for recording, voice in unknown.items():
        if recording not in known:
            continue
        rest = totals[recording.subject] - known[recording]
        own = float(voice @ (_unit(rest) if rest.any() else known[recording]))
        others = np.delete(speakers @ voice, place[recording.subject])
        sample = rng.choice(others, min(_IMPOSTORS, len(others)), replace=False)
        trials[recording] = Trial(own, int((others >= own).sum()), sample, bool(rest.any()))
    return Linkage(len(speakers), trials)


class VoiceCheck:
    """Whether each converted recording still matches its speaker."""

    def __init__(self, originals: Linkage, converted: Linkage, usual: float | None) -> None:
        self._converted, control = converted, originals.independent
        self._can_rank = converted.speakers >= FEWEST_SPEAKERS and bool(converted.trials)
        has_control = control.speakers_tried >= FEWEST_SPEAKERS
        # The cohort's own if it can be had: children in one room sound more alike than most.
        self.threshold = control.equal_error()[1] if has_control else usual
        self._doubt = None  # why escaping a match would be luck
        if self.threshold is None and not self._can_rank:
            self._doubt = f"this speaker model needs {FEWEST_SPEAKERS} speakers to compare"
        elif has_control and (rate := control.match_rate()) < 1 / 3:
            self._doubt = f"the speaker model matches only {rate:.0%} of the original voices"
        elif self._can_rank and (rate := converted.match_rate()) > 1 / 2:
            self._doubt = f"the converter leaves {rate:.0%} of this cohort's voices matched"

    def verdict(self, recording: Recording) -> Verdict:
        trial, speakers = self._converted.trials.get(recording), self._converted.speakers
        if trial is None:
            return Verdict(VOICE, "unknown", "the speaker model found too little speech to compare")
        if self.threshold is not None and trial.own >= self.threshold:
            how = f"similarity {trial.own:.2f}, threshold {self.threshold:.2f}"
        elif self._can_rank and trial.closer < max(speakers // LINEUP, 1):
            how = f"ranked {trial.closer + 1} of {speakers} voices"
        else:
            return (
                Verdict(VOICE, "unknown", self._doubt) if self._doubt else Verdict(VOICE, "passed")
            )
        return Verdict(VOICE, "failed", f"still matches its speaker ({how})")


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vector / np.linalg.norm(vector), np.float32)
