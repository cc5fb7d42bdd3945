"""A cohort to release, with a recogniser and a speaker model that follow a script.

Conversion is real, with a tiny encoder. The script knows each recording by its length.
"""

from dataclasses import dataclass

import numpy as np

import tingxin
from tests.cohorts import speech, write
from tingxin.audio.decode import decode
from tingxin.features import jobs, recognition
from tingxin.privacy import speakers
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.text.transcript import Segment, Transcript

ANSWER = "心情不好的时候我一般会出去走一走，然后再回来听一会儿音乐，慢慢就好了"


@dataclass
class _Take:
    speaker: int
    samples: np.ndarray
    said: str
    said_after: str
    keeps_voice: bool
    gap: str | None


class Studio:
    def __init__(self, root, checkpoints, monkeypatch):
        self.cohort, self.out = root / "cohort", root / "release"
        self.share, self.private = self.out / "share", self.out / "private"
        self.options = tingxin.Options(checkpoints=checkpoints)
        self._takes, self._rows = {}, {}
        weights = Checkpoint(speakers.WAVLM, "scripted", root)
        monkeypatch.setattr(speakers, "_x_vectors", lambda _name: weights)
        monkeypatch.setattr(speakers.SpeakerModel, "_load", lambda _self: self._embed)
        monkeypatch.setattr(recognition, "recognise", self._recognise)
        jobs.unload()

    def record(self, subject, task="ER", said=ANSWER, after=None, keeps_voice=False, gap=None):
        number = len(self._rows)
        self._rows.setdefault(
            subject, f"{subject},{number % 2},{'FM'[number % 2]},{11 + number},Leeds"
        )
        table = "\n".join(["id,label,gender,age,site", *self._rows.values()])
        take = len(self._takes)
        samples = speech(f"{take % 18 + 1:02}", "PR")[: 24_000 + 4_000 * (take // 18) + 100 * take]
        path = write(self.cohort, {f"{subject}/{task}.wav": samples, "subjects.csv": table})
        samples = decode(path / subject / f"{task}.wav").samples
        speaker = list(self._rows).index(subject)
        self._takes[len(samples)] = _Take(speaker, samples, said, after or said, keeps_voice, gap)
        return self

    def release(self, **settings):
        return tingxin.release(self.cohort, self.out, **{"options": self.options} | settings)

    def _take(self, samples):
        take = self._takes[len(samples)]
        return take, np.array_equal(samples, take.samples)

    def _recognise(self, recordings, *_recogniser):
        def transcript(take, is_original):
            said = take.said if is_original else take.said_after
            return Transcript((Segment(0, 1.5, said),), "zh", take.gap)

        return [
            (transcript(*self._take(samples)) if samples.any() else Transcript(), None)
            for samples, _ in recordings
        ]

    def _embed(self, window):
        take, is_original = self._take(window)
        voice = np.eye(64, dtype="f")[take.speaker if is_original or take.keeps_voice else -1]
        return voice + 0.01 * np.random.default_rng(len(window)).normal(size=64).astype("f")


def objections(release):
    """By "ID/TASK": the stages that stop each recording."""
    return {
        f"{one.id}/{one.task}": {
            check.stage: check.outcome
            for check in one.checks
            if check.outcome in ("failed", "unknown")
        }
        for one in release.recordings
    }


def all_bytes(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"\n".join(str(p.relative_to(folder)).encode() + p.read_bytes() for p in files)
