"""Each subject's score, with the part that each branch plays in it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tingxin.cohort.subjects import Subject
from tingxin.learn.heads.base import Floats
from tingxin.learn.vote import FittedVote


@dataclass(frozen=True)
class Score:
    value: float | None
    branches: dict[str, float | None] = field(default_factory=dict)
    effects: dict[str, float | None] = field(default_factory=dict)


def scores_by_subject(
    subjects: Sequence[Subject], rows: Mapping[str, Floats], vote: str, members: Sequence[str]
) -> dict[str, Score]:
    def known(row: str, index: int) -> float | None:
        return None if math.isnan(rows[row][index]) else float(rows[row][index])

    return {
        subject.id: Score(known(vote, index), {member: known(member, index) for member in members})
        for index, subject in enumerate(subjects)
    }


def explained_scores(
    subjects: Sequence[Subject], rows: Mapping[str, Floats], name: str, vote: FittedVote
) -> dict[str, Score]:
    """With each member's part: how far the score is from what the others alone would give."""
    members = list(vote.weights)
    columns = np.column_stack([rows[member] for member in members])
    moved = {name: rows[name]}
    for index, member in enumerate(members):
        others = np.where(np.arange(len(members)) == index, np.nan, columns)
        moved[member] = np.where(np.isnan(rows[member]), np.nan, rows[name] - vote.score(others))
    effects = scores_by_subject(subjects, moved, name, members)
    return {
        subject: replace(score, effects=effects[subject].branches)
        for subject, score in scores_by_subject(subjects, rows, name, members).items()
    }
