"""screening.jsonl as the review reads it: a case for each subject."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from tingxin.errors import TingxinError, UnreadableError
from tingxin.files import digest, read_jsonl
from tingxin.folders import SCREENING
from tingxin.indicators.definitions import BUILT_IN, Indicator
from tingxin.text.spans import Span
from tingxin.text.transcript import Segment, Transcript


def _encodable(value: object) -> object:
    """A file name that is not UTF-8 leaves surrogates, which no page or database can hold."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


Name = Annotated[str, BeforeValidator(_encodable)]


class Doubt(BaseModel):
    task: Name | None
    code: str
    reason: Name


class Quote(BaseModel):
    task: Name
    text: str
    start: int
    end: int
    sentence: str
    audio_start: float | None = None
    audio_end: float | None = None

    @property
    def in_sentence(self) -> tuple[str, str, str]:
        return self.sentence.partition(self.text)


class Evidence(BaseModel):
    present: bool | None
    quotes: tuple[Quote, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    @property
    def finding(self) -> str:
        return {True: "present", False: "not_found", None: "unknown"}[self.present]


class Recording(BaseModel):
    path: Path | None = None
    sha256: str | None = None
    text: str = ""
    segments: tuple[Segment, ...] = ()
    interviewer: tuple[Span, ...] = ()

    @property
    def transcript(self) -> Transcript:
        timed = Transcript(self.segments)
        return timed if timed.text == self.text else Transcript((Segment(None, None, self.text),))


class Interval(BaseModel):
    value: float
    low: float
    high: float


class Performance(BaseModel):
    beats_controls: bool
    synthetic: bool
    needs_retraining: bool = False
    auc: Interval


class Case(BaseModel):
    id: Name
    needs_review: bool
    score: float | None
    indicators: dict[str, Evidence]
    recordings: dict[Name, Recording] = Field(default_factory=dict)
    unheard: tuple[Doubt, ...] = ()
    own_indicators: tuple[Indicator, ...] = ()
    branches: dict[Name, float | None] = Field(default_factory=dict)
    effects: dict[Name, float | None] = Field(default_factory=dict)
    model: Performance | None = None

    # A decision keeps the fingerprint of what it rests on. Paths and scores are left out, so
    # moving the cohort or changing the model reopens nothing.

    @cached_property
    def recordings_fingerprint(self) -> str:
        return digest({task: (r.sha256, r.text) for task, r in self.recordings.items()})

    @cached_property
    def indicator_fingerprints(self) -> dict[str, str]:
        return {
            name: digest(
                self.recordings_fingerprint,
                found.present,
                sorted({(quote.task, quote.start, quote.end) for quote in found.quotes}),
            )
            for name, found in self.indicators.items()
        }

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.recordings_fingerprint, self.indicator_fingerprints, self.needs_review)


@dataclass(frozen=True)
class Screening:
    cases: Mapping[str, Case]  # by id, in the file's order
    indicators: Mapping[str, Indicator]  # by name


def read_screening(path: Path) -> Screening:
    cases: dict[str, Case] = {}
    indicators = {indicator.name: indicator for indicator in BUILT_IN}
    for case in read_jsonl(path, Case):
        if cases.setdefault(case.id, case) is not case:
            raise UnreadableError(f"{path} lists {case.id!r} twice. Expected a line a subject.")
        indicators |= {indicator.name: indicator for indicator in case.own_indicators}
        if undefined := sorted(case.indicators.keys() - indicators.keys()):
            raise UnreadableError(f"{path} does not define {undefined[0]!r}. Screen again.")
    return Screening(cases, indicators)


class ScreeningFile:
    """Follows the file, so that screening again needs no restart."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / SCREENING
        if not self._path.is_file():
            raise TingxinError(
                f"{folder} has no {SCREENING}. Expected the --out folder of screen, study, "
                "validate or release."
            )
        self._lock = threading.Lock()
        self._version = self._version_on_disk()
        self._screening = read_screening(self._path)

    def current(self) -> Screening:
        with self._lock:
            if (version := self._version_on_disk()) != self._version:
                self._screening, self._version = read_screening(self._path), version
            return self._screening

    def _version_on_disk(self) -> tuple[int, int, int]:
        try:
            status = self._path.stat()
        except OSError as error:
            raise UnreadableError(f"{self._path}: {error.strerror}") from error
        return status.st_ino, status.st_mtime_ns, status.st_size
