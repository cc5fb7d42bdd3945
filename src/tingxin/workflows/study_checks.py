"""Faults in a cohort that show only once its recordings have been heard."""

from collections import Counter
from collections.abc import Collection, Iterator

from tingxin.cohort.subjects import Problem, Recording
from tingxin.errors import TingxinError
from tingxin.evaluate.design import Design
from tingxin.features.measurements import copies
from tingxin.text.locate import closest
from tingxin.workflows.hearing import Hearing

_PASSAGE_SIMILARITY = 0.5


def check_task_names(hearing: Hearing) -> None:
    """Stop if the passage is read in another task than the reading task, as when 0, 1, 2 differ."""
    recorded = Counter(recording.task for recording in hearing.transcripts)
    for name, task in hearing.cohort.protocol.tasks.items():
        if not task.passage or name not in recorded:
            continue
        matches = Counter(
            recording.task
            for recording, transcript in hearing.transcripts.items()
            if closest(task.passage, transcript.text, _PASSAGE_SIMILARITY)
        )
        reading = [other for other in recorded if 2 * matches[other] > recorded[other]]
        if reading and name not in reading:
            raise TingxinError(
                f"Most {reading[0]} recordings hold the passage, and most {name} recordings do "
                f"not, so the tasks are named wrongly. Set each task's aliases in a protocol file "
                "and run again; the transcripts are kept."
            )


def shared_audio(hearing: Hearing) -> dict[Recording, Problem]:
    """Recordings filed under two subjects. Nobody can tell whose they are, so neither is used."""
    return {
        recording: Problem(
            recording.subject,
            recording.task,
            f"the same audio as {other.subject} {other.task}; left out of training and evaluation",
        )
        for pair in copies(hearing.measurements)
        for recording, other in (pair, pair[::-1])
    }


def unused_subjects(design: Design, usable: Collection[str]) -> Iterator[Problem]:
    for split, subjects in design.holdouts.items():
        if len({subject.label for subject in subjects if subject.id in usable}) < 2:
            yield Problem(None, None, f"the {split} split is not evaluated: it needs both labels")
    for subject in design.others:
        if subject.id not in usable:
            yield Problem(subject.id, None, "not scored: no branch has anything to go on")
        elif subject.label is not None and subject.split is None:
            yield Problem(subject.id, None, "not trained on or evaluated: the split is blank")
        elif subject.label is None and subject.split == "train":
            yield Problem(subject.id, None, "not trained on: the label is blank")
