"""Whether one row's AUC is above another's, on the same subjects."""

from dataclasses import replace
from typing import TypedDict

import numpy as np
from scipy import stats

from tingxin.evaluate.intervals import refitting
from tingxin.evaluate.metrics import Scored, concordance
from tingxin.learn.heads.base import Floats

ALPHA = 0.05


class Difference(TypedDict):
    value: float
    low: float
    high: float
    p: float  # one-sided


def against_chance(scored: Scored) -> Difference:
    """A few subjects can be ranked perfectly by luck, so the variance is at least luck's."""
    negatives, positives = np.bincount(scored.known.labels)
    by_luck = (positives + negatives + 1) / (12 * positives * negatives)
    return auc_difference(scored, replace(scored, scores=np.zeros(len(scored.scores))), by_luck)


def auc_difference(first: Scored, second: Scored, least_variance: float = 0) -> Difference:
    """The corrected resampled t-test over folds; on a held-out split, DeLong's test."""
    both = ~np.isnan(first.scores + second.scores)
    first, second = first.where(both), second.where(both)
    if first.fold_count > 1:
        parts = [_by_fold(first) - _by_fold(second)]
    else:
        parts = [a - b for a, b in zip(_placements(first), _placements(second), strict=True)]
    freedom = min(len(part) for part in parts) - 1
    value = float(parts[0].mean()) if len(parts[0]) else 0.0
    if freedom < 1:
        return {"value": value, "low": -1, "high": 1, "p": 1}
    variance = sum(part.var(ddof=1) / len(part) for part in parts) * refitting(first.fold_count)
    # Rows that agree on every subject could still differ on the next: allow for one pair's turn.
    one_pair = first.fold_count / np.bincount(first.labels).prod()
    error = np.sqrt(max(variance, least_variance, one_pair**2))
    half = stats.t.ppf(0.975, freedom) * error
    return {
        "value": value,
        "low": float(max(value - half, -1)),
        "high": float(min(value + half, 1)),
        "p": float(stats.t.sf(value / error, freedom)),
    }


def _by_fold(scored: Scored) -> Floats:
    """The AUC of each fold that has both labels."""
    folds = [scored.where(scored.folds == fold) for fold in np.unique(scored.folds)]
    counts = [concordance(fold.labels, fold.scores) for fold in folds]
    return np.array([ordered / pairs for ordered, pairs in counts if pairs])


def _placements(scored: Scored) -> list[Floats]:
    """For each positive, then each negative: the share of the other class ranked rightly."""
    overall = stats.rankdata(scored.scores)
    shares = []
    for label in (1, 0):
        own = scored.labels == label
        beneath = (overall[own] - stats.rankdata(scored.scores[own])) / max((~own).sum(), 1)
        shares.append(beneath if label else 1 - beneath)
    return shares
