"""Who is in a cohort and how long they spoke: the challenge paper's dataset statistics."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, median

from tingxin.cohort.subjects import AGE_BANDS, Recording, Subject

_LABELS = {1: "Label 1", 0: "Label 0", None: "Unlabelled"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | int]]


def labels_table(subjects: Sequence[Subject]) -> Table:
    labels = [label for label in _LABELS if any(subject.label == label for subject in subjects)]
    rows: list[list[str | int]] = []

    def count(name: str, group_of: Callable[[Subject], str | None], groups: Sequence[str]) -> None:
        counts = Counter((group_of(subject), subject.label) for subject in subjects)
        if any(group for group, _ in counts):
            for group in [*groups, None]:
                if any(cells := [counts[group, label] for label in labels]):
                    rows.append([f"{name} {group or 'unknown'}", *cells])

    count("All", lambda _: "subjects", ["subjects"])
    count("Gender", lambda subject: subject.gender, ["F", "M"])
    count("Age", lambda subject: subject.age_band, list(AGE_BANDS))
    ages = [[s.age for s in subjects if s.label == label and s.age is not None] for label in labels]
    if any(ages):
        rows.append(["Mean age", *(f"{mean(group):.2f}" if group else "" for group in ages)])
    count("Split", lambda subject: subject.split, ["train", "dev", "test"])
    return Table("Subjects", ["", *(_LABELS[label] for label in labels)], rows)


def durations_table(seconds: Mapping[Recording, float]) -> Table:
    by_task: dict[str, list[float]] = {}
    for recording, length in seconds.items():
        by_task.setdefault(recording.task, []).append(length)
    rows: list[tuple[str | int, ...]] = [
        (task, len(lengths), *(f"{summary(lengths):.1f}" for summary in (mean, median, min, max)))
        for task, lengths in by_task.items()
    ]
    header = ["Task", "Recordings", "Mean", "Median", "Shortest", "Longest"]
    return Table("Duration in seconds", header, rows)
