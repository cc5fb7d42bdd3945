"""Seeded, stratified division of subjects."""

from collections.abc import Sequence
from dataclasses import replace

from tingxin.cohort.subjects import Cohort, Split, Subject
from tingxin.errors import TingxinError
from tingxin.files import digest

_FOUR_ONE_ONE: tuple[Split, ...] = ("train", "dev", "train", "train", "test", "train")


def dealing_order(subjects: Sequence[Subject], seed: int) -> list[Subject]:
    """Shuffled within label and gender, so that dealing them in turn stratifies by both.

    The shuffle is by id, so the order of a table's rows changes nothing.
    """
    return sorted(subjects, key=lambda s: (s.label, s.gender or "", digest(seed, s.id)))


def with_split(cohort: Cohort, seed: int) -> Cohort:
    """The labelled subjects divided 4:1:1 into train, dev and test."""
    if any(subject.split for subject in cohort.subjects):
        raise TingxinError("The cohort has a split already. Drop --split, or the split column.")
    labelled = dealing_order([s for s in cohort.subjects if s.label is not None], seed)
    splits = {subject.id: _FOUR_ONE_ONE[turn % 6] for turn, subject in enumerate(labelled)}
    subjects = tuple(replace(s, split=splits.get(s.id)) for s in cohort.subjects)
    return replace(cohort, subjects=subjects)
