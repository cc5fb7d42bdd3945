"""How well one row's scores match the labels."""

from dataclasses import dataclass, replace
from statistics import harmonic_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from tingxin.evaluate.intervals import (
    Estimate,
    area,
    average,
    estimate,
    f1_score,
    proportion,
    refitting,
)
from tingxin.learn.heads.base import Floats, Ints

METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier score",
}
# Refitting moves the threshold, which trades sensitivity for specificity and cancels in their mean.
# The factor on their variances is from simulation.
_THRESHOLD_DRIFT = 1.5


@dataclass(frozen=True)
class Scored:
    """Subjects' scores from models that never saw them. NaN is a subject with no score."""

    labels: Ints
    scores: Floats
    predictions: NDArray[np.bool_]
    folds: Ints  # which model scored each subject; all 0 for a held-out split
    fold_count: int = 1

    def where(self, chosen: NDArray[np.bool_]) -> "Scored":
        parts = ("labels", "scores", "predictions", "folds")
        return replace(self, **{part: getattr(self, part)[chosen] for part in parts})

    @property
    def known(self) -> "Scored":
        return self.where(~np.isnan(self.scores))

    @property
    def has_both_labels(self) -> bool:
        return len(set(self.known.labels.tolist())) == 2

    def confusion(self) -> tuple[int, int, int, int]:
        """True negatives, false positives, false negatives, true positives."""
        known = self.known
        tn, fp, fn, tp = np.bincount(2 * known.labels + known.predictions, minlength=4).tolist()
        return tn, fp, fn, tp


def concordance(labels: Ints, scores: Floats) -> tuple[float, int]:
    """Of the pairs of a positive and a negative: how many are in order, and how many there are."""
    positives = int(labels.sum())
    ordered = rankdata(scores)[labels == 1].sum() - positives * (positives + 1) / 2
    return float(ordered), positives * (len(labels) - positives)


def auc_within(scored: Scored, groups: Ints) -> Estimate | None:
    """The AUC over pairs from the same group. None if no group has both labels."""
    ordered, pairs, useful = 0.0, 0, np.zeros(len(groups), bool)
    for group in np.unique(groups):
        members = (groups == group) & ~np.isnan(scored.scores)
        hits, count = concordance(scored.labels[members], scored.scores[members])
        ordered, pairs = ordered + hits, pairs + count
        useful |= members & (count > 0)
    if not pairs:
        return None
    negatives, positives = np.bincount(scored.labels[useful])
    return area(ordered / pairs, positives, negatives, refitting(scored.fold_count))


def metrics(scored: Scored) -> dict[str, Any]:
    """Needs both labels.

    The AUC compares subjects only within a fold. Pooling different models' scores would put a
    weak predictor below chance, and flatter whatever is compared with it.
    """
    known, inflation = scored.known, refitting(scored.fold_count)
    tn, fp, fn, tp = known.confusion()
    count = len(known.labels)

    def rate(hits: int, among: int, classes: int = 1, drift: float = 1) -> Estimate:
        # Where a refitted threshold lands depends on the smaller class, so the larger one's rate
        # is no surer than the classes' harmonic mean allows.
        most = classes * harmonic_mean([tp + fn, tn + fp])
        widening = inflation * drift * max(among / most, 1)
        return proportion(hits, among, widening if scored.fold_count > 1 else 1)

    return {
        "accuracy": rate(tp + tn, count, classes=2),
        "balanced_accuracy": average(rate(tp, tp + fn), rate(tn, tn + fp)),
        "f1": f1_score(tp, fp + fn, inflation),
        "auc": auc_within(known, known.folds) or auc_within(known, np.zeros(count, np.intp)),
        "sensitivity": rate(tp, tp + fn, drift=_THRESHOLD_DRIFT),
        "specificity": rate(tn, tn + fp, drift=_THRESHOLD_DRIFT),
        "brier": _brier(known, inflation),
        "subjects": count,
        "confusion": {"tn": tn, "fp": fp, "fn": fn, "tp": tp},
    }


def _brier(known: Scored, inflation: float) -> Estimate:
    errors = np.square(known.scores - known.labels)
    mean = float(errors.mean())
    # A value in [0, 1] varies at most as a proportion does, and Wilson's interval is shrunk to the
    # variance seen. Two made-up extremes stand for the confident errors that a small sample misses.
    share_of_most = np.var([*errors, 0, 1]) / max(mean * (1 - mean), 1e-9)
    return proportion(errors.sum(), len(errors), inflation * min(float(share_of_most), 1))


def predictive_values(row: dict[str, Any], prevalence: float) -> dict[str, Estimate | None]:
    """Where `prevalence` of people have label 1. Intervals take both rates at their limits."""

    def value(share: float, right: Any, other: Any) -> Estimate | None:
        ends = [
            (share * right[end], (1 - share) * (1 - other[end])) for end in ("value", "low", "high")
        ]
        if not sum(ends[0]):
            return None  # the model never gave this answer
        return estimate(*(true / max(true + false, 1e-12) for true, false in ends))

    return {
        "positive": value(prevalence, row["sensitivity"], row["specificity"]),
        "negative": value(1 - prevalence, row["specificity"], row["sensitivity"]),
    }
