"""Fitting a plan's branches and votes to sets of subjects, and scoring with the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from tingxin.cohort.subjects import Subject
from tingxin.learn.folds import assign_folds
from tingxin.learn.heads import Head
from tingxin.learn.heads.base import Floats, Ints
from tingxin.learn.recipe import Plan
from tingxin.learn.vote import FittedVote, fixed_vote, learned_vote
from tingxin.runtime.progress import progress

INNER_FOLDS = 5


@dataclass(frozen=True)
class Inputs:
    """One branch's feature, for the subjects who have it."""

    row_of: Mapping[str, int]  # by subject id
    values: Any  # a dense or sparse matrix, or an array of objects

    @classmethod
    def of(cls, by_subject: Mapping[str, Any]) -> "Inputs":
        ids = sorted(by_subject)
        values = [by_subject[subject] for subject in ids]
        is_sparse = bool(values) and sparse.issparse(values[0])
        stacked = sparse.vstack(values, format="csr") if is_sparse else np.array(values)
        return cls({subject: row for row, subject in enumerate(ids)}, stacked)

    def rows(self, subjects: Sequence[Subject]) -> Ints:
        """Each subject's row, or -1."""
        return np.array([self.row_of.get(subject.id, -1) for subject in subjects], np.intp)


@dataclass(frozen=True)
class System:
    """Fitted heads and votes, by row name. A head that could not be fitted is None."""

    heads: Mapping[str, Head | None]
    votes: Mapping[str, FittedVote]

    def score(self, inputs: Mapping[str, Inputs], subjects: Sequence[Subject]) -> dict[str, Floats]:
        """Every row's score for each subject; NaN where it has nothing to go on."""
        scores = {name: predict(head, inputs[name], subjects) for name, head in self.heads.items()}
        return scores | {name: self.combine(name, scores) for name in self.votes}

    def combine(self, vote: str, scores: Mapping[str, Floats]) -> Floats:
        members = [scores[member] for member in self.votes[vote].weights]
        return self.votes[vote].score(np.column_stack(members))

    def threshold(self, row: str) -> float:
        return self.votes[row].threshold if row in self.votes else 0.5


def predict(head: Head | None, inputs: Inputs, subjects: Sequence[Subject]) -> Floats:
    rows = inputs.rows(subjects)
    scores = np.full(len(rows), np.nan)
    if head is not None and (rows >= 0).any():
        scores[rows >= 0] = head.probability(inputs.values[rows[rows >= 0]])
    return scores


def fit_systems(
    plan: Plan,
    heads: Mapping[str, Head],
    inputs: Mapping[str, Inputs],
    training_sets: Sequence[Sequence[Subject]],
    seed: int,
    by_site: bool = False,
) -> list[System]:
    """A system for each training set. Everything about it is chosen from that set alone."""
    stacked = {name for vote in plan.votes if vote.method == "learned" for name in vote.members}
    inner = [assign_folds(subjects, INNER_FOLDS, seed, by_site) for subjects in training_sets]
    fitted: dict[str, list[Head | None]] = {}
    out_of_fold: dict[str, list[Floats]] = {}
    with progress("Training", len(heads), "branch") as bar:
        for name, head in heads.items():
            fitted[name] = _fit(head, inputs[name], training_sets)
            if name in stacked:
                out_of_fold[name] = [
                    _out_of_fold(head, inputs[name], subjects, folds)
                    for subjects, folds in zip(training_sets, inner, strict=True)
                ]
            bar.update()
    systems = []
    for index, subjects in enumerate(training_sets):
        votes = {}
        for vote in plan.votes:
            if vote.method == "learned":
                members = np.column_stack([out_of_fold[name][index] for name in vote.members])
                votes[vote.name] = learned_vote(vote, members, labels_of(subjects))
            else:
                votes[vote.name] = fixed_vote(vote)
        systems.append(System({name: fitted[name][index] for name in heads}, votes))
    return systems


def labels_of(subjects: Sequence[Subject]) -> Ints:
    return np.array([subject.label for subject in subjects], np.intp)


def select(subjects: Sequence[Subject], chosen: Any) -> list[Subject]:
    return [subject for subject, is_chosen in zip(subjects, chosen, strict=True) if is_chosen]


def _out_of_fold(head: Head, inputs: Inputs, subjects: Sequence[Subject], folds: Ints) -> Floats:
    numbers = range(folds.max() + 1)
    scores = np.full(len(subjects), np.nan)
    fitted = _fit(head, inputs, [select(subjects, folds != fold) for fold in numbers])
    for fold in numbers:
        scores[folds == fold] = predict(fitted[fold], inputs, select(subjects, folds == fold))
    return scores


def _fit(head: Head, inputs: Inputs, sets: Sequence[Sequence[Subject]]) -> list[Head | None]:
    # Only training subjects' labels are filled in, so no head can see any other.
    labels = np.full(len(inputs.row_of), -1, np.intp)
    folds = []
    for subjects in sets:
        rows = inputs.rows(subjects)
        labels[rows[rows >= 0]] = labels_of(subjects)[rows >= 0]
        folds.append(np.sort(rows[rows >= 0]))
    fittable = [len(set(labels[rows])) == 2 for rows in folds]
    usable = [rows for rows, can_fit in zip(folds, fittable, strict=True) if can_fit]
    fitted = iter(head.fit_many(inputs.values, labels, usable) if usable else [])
    return [next(fitted) if can_fit else None for can_fit in fittable]
