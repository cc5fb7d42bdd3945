"""A cohort and its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tingxin.cohort.protocol import Protocol

Gender = Literal["F", "M"]
Split = Literal["train", "dev", "test"]


@dataclass(frozen=True)
class Recording:
    """One subject's answer to one task: audio, a transcript, or both."""

    subject: str
    task: str
    audio: Path | None = None
    transcript: Path | None = None


@dataclass(frozen=True)
class Subject:
    id: str
    label: int | None = None
    gender: Gender | None = None
    age: float | None = None
    split: Split | None = None
    site: str | None = None
    recordings: Mapping[str, Recording] = field(default_factory=dict)  # by task
    stated_band: str | None = None  # one of AGE_BANDS, from a table that gives no exact age

    @property
    def age_band(self) -> str | None:
        if self.age is None:
            return self.stated_band
        return next((band for band, below in AGE_BANDS.items() if self.age < below), None)


# Each with the age that ends it. Spelt with "to", since a spreadsheet makes a date of 10-12.
AGE_BANDS = {"under 10": 10, "10 to 12": 13, "13 to 15": 16, "16 to 18": 19, "over 18": 200}


@dataclass(frozen=True)
class Problem:
    """Something left out or in doubt. `task` is None when it concerns the whole subject."""

    subject: str | None
    task: str | None
    reason: str

    def __str__(self) -> str:
        where = " ".join(part for part in (self.subject, self.task) if part)
        return f"{where}: {self.reason}" if where else self.reason


@dataclass(frozen=True)
class Cohort:
    subjects: tuple[Subject, ...]
    protocol: Protocol
    tasks: tuple[str, ...]  # what each subject is expected to have
    problems: tuple[Problem, ...] = ()
    root: Path | None = None

    @property
    def recordings(self) -> list[Recording]:
        return [recording for subject in self.subjects for recording in subject.recordings.values()]
