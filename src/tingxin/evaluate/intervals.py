"""95% intervals that keep their width when a score is perfect or a sample is small."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy.optimize import brentq

Z = 1.959964


class Estimate(TypedDict):
    value: float
    low: float
    high: float


def estimate(value: float, low: float, high: float) -> Estimate:
    return {"value": float(value), "low": float(min(low, value)), "high": float(max(high, value))}


def refitting(folds: int) -> float:
    """How much more a cross-validated mean varies than a fixed model's (Nadeau and Bengio)."""
    return 1 + folds / (folds - 1) if folds > 1 else 1


def proportion(hits: float, count: float, inflation: float = 1) -> Estimate:
    """Wilson's interval, with the sample shrunk by `inflation`."""
    share, weight = hits / count, Z**2 * inflation / count
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return estimate(share, max(centre - half, 0), min(centre + half, 1))


def f1_score(hits: int, errors: int, inflation: float = 1) -> Estimate:
    """F1 is a rising function of a proportion, so it takes that proportion's interval."""
    overlap = proportion(hits, hits + errors, inflation)
    ends = overlap["value"], overlap["low"], overlap["high"]
    return estimate(*(2 * share / (1 + share) for share in ends))


def average(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates, by the method of variance estimates recovery."""
    value = (first["value"] + second["value"]) / 2
    below = np.hypot(first["value"] - first["low"], second["value"] - second["low"]) / 2
    above = np.hypot(first["high"] - first["value"], second["high"] - second["value"]) / 2
    return estimate(value, value - below, value + above)


def area(auc: float, positives: int, negatives: int, inflation: float = 1) -> Estimate:
    """Newcombe's score interval for an AUC."""
    others = (positives + negatives) / 2 - 1

    def excess(true: float) -> float:
        shape = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        variance = inflation * true * (1 - true) * shape / (positives * negatives)
        return (auc - true) ** 2 - Z**2 * variance

    inside = min(max(auc, 1e-9), 1 - 1e-9)
    low = brentq(excess, 0, inside) if auc > 0 else 0
    high = brentq(excess, inside, 1) if auc < 1 else 1
    return estimate(auc, low, high)


def ratio(counts: Sequence[tuple[int, int]]) -> Estimate | None:
    """Errors over length, pooled, with a bootstrap over the pairs. It takes two to have one."""
    pairs = np.array([pair for pair in counts if pair[1]])
    if len(pairs) < 2:
        return None
    rng = np.random.default_rng(0)
    errors, lengths = np.array([rng.choice(pairs, len(pairs)).sum(0) for _ in range(2000)]).T
    low, high = np.percentile(errors / lengths, [2.5, 97.5])
    return estimate(pairs[:, 0].sum() / pairs[:, 1].sum(), low, high)
