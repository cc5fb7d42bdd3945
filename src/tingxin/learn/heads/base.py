"""What all heads share."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict
from sklearn.base import BaseEstimator, ClassifierMixin

from tingxin.runtime.checkpoints import Checkpoint, Role

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Workshop:
    """What a head that runs networks of its own needs from this machine. It is never saved."""

    checkpoints: Mapping[Role, Checkpoint]
    device: str
    folder: Path | None = None  # for work in progress


@dataclass(eq=False)
class Head(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of 0 and 1 that can fit many folds at once.

    All that it learns is in `weights_`, plain arrays, so a saved model needs no pickle and
    outlives any version of the library that fitted it. Its fields are a recipe's `options`.
    """

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid")
    classes_: ClassVar[Ints] = np.array([0, 1])
    keeps_subjects_features: ClassVar[bool] = False

    seed: int = 0

    def learn(self, inputs: Any, labels: Ints) -> Weights:
        """Fit one fold. A head defines this or `learn_many`."""
        raise NotImplementedError

    def learn_many(self, inputs: Any, labels: Ints, folds: Sequence[Ints]) -> list[Weights]:
        return [self.learn(inputs[rows], labels[rows]) for rows in folds]

    def probability(self, inputs: Any) -> Floats:
        """Of label 1."""
        raise NotImplementedError

    def fit_many(self, inputs: Any, labels: Ints, folds: Sequence[Ints]) -> list[Self]:
        """A fitted copy for each set of rows. No copy learns from a row outside its set."""
        return [self.with_weights(weights) for weights in self.learn_many(inputs, labels, folds)]

    def working_in(self, workshop: Workshop) -> Self:
        self.workshop = workshop
        return self

    def with_weights(self, weights: Weights) -> Self:
        fitted = copy.copy(self)
        fitted.weights_ = weights
        return fitted

    def fit(self, X: Any, y: Ints) -> Self:
        self.weights_: Weights = self.learn_many(X, np.asarray(y), [np.arange(len(y))])[0]
        return self

    def predict_proba(self, X: Any) -> Floats:
        positive = self.probability(X)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Ints:
        return (self.probability(X) >= 0.5).astype(np.intp)


def standardiser(inputs: Floats) -> Weights:
    """Each column's mean and scale, over its known values."""
    known = ~np.isnan(inputs)
    count = np.maximum(known.sum(axis=0), 1).astype(inputs.dtype)
    mean = np.sum(inputs, axis=0, where=known) / count
    spread = np.sqrt(np.sum(np.square(inputs - mean), axis=0, where=known) / count)
    constant = spread <= 1e-6 * (1 + np.abs(mean))
    return {"mean": mean, "scale": np.where(constant, 0, 1 / np.where(constant, 1, spread))}


def standardised(inputs: Floats, weights: Weights) -> Floats:
    """An unknown value counts as the training mean."""
    result: Floats = np.nan_to_num((inputs - weights["mean"]) * weights["scale"], copy=False)
    return result


def balancing(labels: Ints) -> Floats:
    """Sample weights, averaging 1, under which both classes count the same."""
    return len(labels) / (2 * np.bincount(labels)[labels])
