"""Class-balanced, regularised linear heads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from tingxin.learn.heads.base import Floats, Head, Ints, Weights, standardised, standardiser


@dataclass(eq=False)
class Linear(Head):
    """Logistic regression on standardised columns.

    `variance` is the prior variance of a subject's log-odds, shared among the columns, so one
    value suits seven indicators and a thousand dimensions alike.
    """

    variance: PositiveFloat = 4

    def learn(self, inputs: Floats, labels: Ints) -> Weights:
        weights = standardiser(inputs)
        columns = max(int(np.count_nonzero(weights["scale"])), 1)
        fit = LogisticRegression(C=self.variance / columns, class_weight="balanced", max_iter=1000)
        fit.fit(standardised(inputs, weights), labels)
        return weights | {"slope": fit.coef_[0], "bias": fit.intercept_}

    def probability(self, inputs: Floats) -> Floats:
        weights = self.weights_
        odds = standardised(inputs, weights) @ weights["slope"] + weights["bias"]
        return np.asarray(expit(odds.astype(float)))


@dataclass(eq=False)
class TfIdf(Head):
    """Logistic regression on sparse counts, weighted by their rarity among training subjects."""

    variance: PositiveFloat = 4

    def learn(self, inputs: Any, labels: Ints) -> Weights:
        subjects = np.bincount(inputs.indices, minlength=inputs.shape[1])
        # What only one subject said predicts nothing, and a model should not remember it.
        columns = np.flatnonzero(subjects >= 2)
        weights = {"columns": columns, "rarity": 1 + np.log(len(labels) / subjects[columns])}
        if not len(columns):
            return weights | {"slope": np.zeros(0), "bias": np.zeros(1)}
        fit = LogisticRegression(C=self.variance, class_weight="balanced", max_iter=1000)
        fit.fit(_weighted(inputs, weights), labels)
        return weights | {"slope": fit.coef_[0], "bias": fit.intercept_}

    def probability(self, inputs: Any) -> Floats:
        weights = self.weights_
        if not len(weights["columns"]):
            return np.full(inputs.shape[0], 0.5)
        return np.asarray(expit(_weighted(inputs, weights) @ weights["slope"] + weights["bias"]))


def _weighted(counts: Any, weights: Weights) -> Any:
    return normalize(counts[:, weights["columns"]].log1p().multiply(weights["rarity"]).tocsr())


@dataclass(eq=False)
class Majority(Head):
    """Knows only how common label 1 is.

    It is told, since a fold's own share tips against that fold and would score below chance.
    """

    share: float = 0.5

    def learn(self, inputs: Floats, labels: Ints) -> Weights:
        return {"share": np.array([self.share])}

    def probability(self, inputs: Floats) -> Floats:
        return np.repeat(self.weights_["share"], len(inputs))
