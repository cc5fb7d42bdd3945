"""Dividing subjects into folds."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from tingxin.cohort.split import dealing_order
from tingxin.cohort.subjects import Subject
from tingxin.learn.heads.base import Ints


def assign_folds(subjects: Sequence[Subject], most: int, seed: int, by_site: bool = False) -> Ints:
    """A fold number for each subject: stratified, and with fewer folds if a class is small."""
    labels = np.array([subject.label for subject in subjects])
    count = max(min(most, int(np.bincount(labels, minlength=2).min())), 2)
    sites = [subject.site for subject in subjects]
    if by_site and len(set(sites)) > 1:
        splitter = StratifiedGroupKFold(
            min(count, len(set(sites))), shuffle=True, random_state=seed
        )
        folds = np.zeros(len(subjects), np.intp)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small classes
            for fold, (_, rows) in enumerate(splitter.split(labels, labels, sites)):
                folds[rows] = fold
        return np.unique(folds, return_inverse=True)[1]
    turns = {subject.id: turn for turn, subject in enumerate(dealing_order(subjects, seed))}
    return np.array([turns[subject.id] % count for subject in subjects])
