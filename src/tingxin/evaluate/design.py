"""Who trains, who is held out, and whether there are enough of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tingxin.cohort.subjects import Subject
from tingxin.errors import TingxinError
from tingxin.learn.folds import assign_folds
from tingxin.learn.heads.base import Ints
from tingxin.learn.system import select

FOLDS = 10
MIN_PER_CLASS = 3


@dataclass(frozen=True)
class Design:
    training: list[Subject]
    others: list[Subject]  # only the final model ever scores these
    folds: Ints | None  # of `training`; None if the recipe is evaluated on a held-out split
    seed: int
    by_site: bool

    @property
    def fold_count(self) -> int:
        return 0 if self.folds is None else int(self.folds.max()) + 1

    @property
    def holdouts(self) -> dict[str, list[Subject]]:
        """The labelled subjects of each held-out split."""
        labelled = [subject for subject in self.others if subject.label is not None]
        splits = {name: [s for s in labelled if s.split == name] for name in ("dev", "test")}
        return {name: subjects for name, subjects in splits.items() if subjects}


def training_subjects(subjects: Sequence[Subject]) -> list[Subject]:
    has_splits = any(subject.split and subject.label is not None for subject in subjects)
    wanted = "train" if has_splits else None
    return [s for s in subjects if s.label is not None and s.split == wanted]


def has_enough(subjects: Sequence[Subject]) -> bool:
    counts = Counter(subject.label for subject in subjects)
    return min(counts[0], counts[1]) >= MIN_PER_CLASS


def make_design(
    subjects: Sequence[Subject], usable: set[str], cross_validate: bool, seed: int, by_site: bool
) -> Design:
    """Subjects outside `usable` have nothing to learn from, so they do not train."""
    training = [subject for subject in training_subjects(subjects) if subject.id in usable]
    training.sort(key=lambda subject: subject.id)  # so that the order of rows changes nothing
    if not has_enough(training):
        counts = Counter(subject.label for subject in training)
        raise TingxinError(
            f"A study needs both classes, with at least {MIN_PER_CLASS} training subjects in each. "
            f"Found {counts[1]} with label 1 and {counts[0]} with label 0 that have a usable "
            "recording. Check the label and split columns with `tingxin check`. To read "
            "unlabelled recordings, use `tingxin screen`."
        )
    ids = {subject.id for subject in training}
    others = [subject for subject in subjects if subject.id not in ids]
    if by_site and (siteless := [subject.id for subject in training if not subject.site]):
        raise TingxinError(f"Grouping by site needs a site column; {siteless[0]} has no site.")
    folds = assign_folds(training, FOLDS, seed, by_site) if cross_validate else None
    design = Design(training, others, folds, seed, by_site)
    if by_site and folds is not None:
        mixed = sum(_has_both(select(training, folds == fold)) for fold in range(design.fold_count))
        if mixed < 2 or len({subject.site for subject in training}) < 2:
            raise TingxinError(
                "Grouping by site needs at least two folds of sites with both labels. Here site "
                "and label cannot be told apart; without --group-by-site, the controls show that."
            )
    held_out = ([s for s in split if s.id in usable] for split in design.holdouts.values())
    if not cross_validate and not any(map(_has_both, held_out)):
        raise TingxinError(
            "This recipe is evaluated on a held-out split, and the cohort has none with both "
            "labels. Add a split column (train, dev, test), or pass --split."
        )
    return design


def _has_both(subjects: Sequence[Subject]) -> bool:
    return len({subject.label for subject in subjects}) == 2
