"""Predictors that never hear what was said. A model must beat them to mean anything."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from tingxin.cohort.subjects import Recording, Subject
from tingxin.features.measurements import Measurements
from tingxin.learn.heads import Head, Linear, Majority
from tingxin.learn.system import Inputs, labels_of
from tingxin.text.normalise import bare, has_han
from tingxin.text.transcript import Transcript

MAJORITY = "control:majority"
DEMOGRAPHICS = "control:demographics"
RECORDING = "control:recording"
CONTROL_TITLES = {
    MAJORITY: "the majority class",
    DEMOGRAPHICS: "age and gender",
    RECORDING: "recording properties",
}
# The commonest are kept, or a task name for each subject would make the table grow as a square.
_MAX_COLUMNS = 500

Properties = dict[str, float | str]


def control_heads(training: Sequence[Subject]) -> dict[str, Head]:
    share = float(labels_of(training).mean())
    return {
        MAJORITY: Majority(share=share),
        DEMOGRAPHICS: Linear(variance=4),
        RECORDING: Linear(variance=16),
    }


def control_inputs(
    subjects: Sequence[Subject],
    measurements: Mapping[Recording, Measurements],
    transcripts: Mapping[Recording, Transcript],
) -> dict[str, Inputs]:
    return {
        MAJORITY: _encoded({subject.id: {} for subject in subjects}),
        DEMOGRAPHICS: _encoded({subject.id: _demographics(subject) for subject in subjects}),
        RECORDING: _encoded(
            {subject.id: _properties(subject, measurements, transcripts) for subject in subjects}
        ),
    }


def _demographics(subject: Subject) -> Properties:
    known: Properties = {"gender": subject.gender or "", "age band": subject.age_band or ""}
    return known if subject.age is None else known | {"age": subject.age}


def _properties(
    subject: Subject,
    measurements: Mapping[Recording, Measurements],
    transcripts: Mapping[Recording, Transcript],
) -> Properties:
    found: Properties = {"site": subject.site or ""}
    for task, recording in subject.recordings.items():
        own: Properties = {}
        if measured := measurements.get(recording):
            own |= {
                "duration": np.log(measured.seconds),
                "level": measured.level_db,
                "noise floor": measured.noise_floor_db,
                "channels": str(measured.channels),
                "sample rate": str(measured.sample_rate),
            }
        if transcript := transcripts.get(recording):
            own |= {
                "language": transcript.language or ("zh" if has_han(transcript.text) else "other"),
                "transcript length": np.log1p(len(bare(transcript.text))),
            }
        found |= {f"{task} {name}": value for name, value in own.items()}
    return found


def _encoded(subjects: Mapping[str, Properties]) -> Inputs:
    """A column for each number, NaN where unknown, and one for each value of a category."""
    holders = Counter(
        (name, value if isinstance(value, str) else None)
        for properties in subjects.values()
        for name, value in properties.items()
    )
    kept = sorted(holders, key=lambda column: (-holders[column], str(column)))[:_MAX_COLUMNS]
    numbers = sorted(name for name, value in kept if value is None)
    categories = sorted((name, value) for name, value in kept if value is not None)
    return Inputs.of(
        {
            subject: [
                0.0,  # so that there is a column
                *(properties.get(name, np.nan) for name in numbers),
                *(float(properties.get(name) == value) for name, value in categories),
            ]
            for subject, properties in subjects.items()
        }
    )
