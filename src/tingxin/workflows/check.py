"""`check`: what a cohort holds and what is wrong with it. No model is loaded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tingxin.audio.container import length_of
from tingxin.cohort.load import load_cohort
from tingxin.cohort.split import with_split
from tingxin.cohort.statistics import Table, durations_table, labels_table
from tingxin.cohort.subjects import Cohort, Problem, Recording
from tingxin.errors import UnreadableError
from tingxin.files import PathLike, file_digest
from tingxin.text.transcript import read_transcript

_SUBJECT_KEYS = ("id", "label", "gender", "age", "age_band", "split", "site")


@dataclass(frozen=True)
class Check:
    cohort: Cohort
    seconds: dict[Recording, float]  # of each readable audio file
    problems: list[Problem]

    @property
    def tables(self) -> list[Table]:
        return [labels_table(self.cohort.subjects), durations_table(self.seconds)]

    def as_json(self) -> dict[str, Any]:
        subjects = [
            {
                **{name: getattr(subject, name) for name in _SUBJECT_KEYS},
                "recordings": {
                    task: {
                        "path": str(recording.audio or recording.transcript),
                        "seconds": self.seconds.get(recording),
                        "transcript": recording.transcript and str(recording.transcript),
                    }
                    for task, recording in subject.recordings.items()
                },
            }
            for subject in self.cohort.subjects
        ]
        return {"subjects": subjects, "problems": [asdict(problem) for problem in self.problems]}


def check(
    cohort: PathLike, *, protocol: PathLike | None = None, split: bool = False, seed: int = 0
) -> Check:
    """Open every file, decoding none. Silence, and most damage within, show when it is heard."""
    data = load_cohort(Path(cohort), Path(protocol) if protocol else None)
    data = with_split(data, seed) if split else data
    seconds, problems = {}, list(data.problems)
    for recording in data.recordings:
        reasons = []
        if audio := recording.audio:
            try:
                length = length_of(audio, ends_only=True)
                seconds[recording] = round(length.seconds, 3)
                if length.cut_off:
                    reasons.append(f"{audio}: the file is cut off after {length.seconds:.1f} s")
            except UnreadableError as error:
                reasons.append(f"{audio}: {error}")
        if recording.transcript:
            try:
                if not read_transcript(recording.transcript).text:
                    reasons.append(f"{recording.transcript} is empty")
            except UnreadableError as error:
                reasons.append(str(error))
        problems += (Problem(recording.subject, recording.task, reason) for reason in reasons)
    return Check(data, seconds, [*problems, *_identical_files(seconds)])


def _identical_files(recordings: Iterable[Recording]) -> Iterator[Problem]:
    by_size: dict[int, dict[Recording, Path]] = defaultdict(dict)
    for recording in recordings:
        if recording.audio:
            by_size[recording.audio.stat().st_size][recording] = recording.audio
    first_with: dict[str, Recording] = {}
    for alike in (files for files in by_size.values() if len(files) > 1):
        for recording, path in alike.items():
            first = first_with.setdefault(file_digest(path), recording)
            if first.subject != recording.subject:
                reason = f"the same audio as {first.subject} {first.task}"
                yield Problem(recording.subject, recording.task, reason)
