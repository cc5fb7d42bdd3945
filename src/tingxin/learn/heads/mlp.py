"""The paper's multilayer perceptron. All folds train together, as batched matrix products."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import expit

from tingxin.learn.heads.base import Floats, Head, Ints, Weights, standardised, standardiser


@dataclass(eq=False)
class Mlp(Head):
    hidden: tuple[PositiveInt, ...] = (64, 32)
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    learning_rate: PositiveFloat = 1e-4
    batch: PositiveInt = 32
    epochs: PositiveInt = 300
    patience: PositiveInt = 50
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.15

    def learn_many(self, inputs: Floats, labels: Ints, folds: Sequence[Ints]) -> list[Weights]:
        import torch

        from tingxin.learn.heads.mlp_training import Fold, train_together

        prepared, scalers = [], []
        for rows in folds:
            scalers.append(standardiser(inputs[rows]))
            scaled = torch.from_numpy(standardised(inputs[rows], scalers[-1])).float()
            truth = torch.from_numpy(labels[rows]).float()
            stopping = torch.from_numpy(self._stopping_rows(labels[rows]))
            prepared.append(Fold(scaled, truth, stopping))
        sizes = list(pairwise([inputs.shape[1], *self.hidden, 1]))
        trained = train_together(
            prepared, sizes, self.dropout, self.learning_rate, self.batch, self.epochs,
            self.patience, self.seed,
        )  # fmt: skip
        return [scaler | layers for scaler, layers in zip(scalers, trained, strict=True)]

    def _stopping_rows(self, labels: Ints) -> Any:
        """A stratified part of the training subjects, which only decides when to stop."""
        rng = np.random.default_rng(self.seed)
        stopping = np.zeros(len(labels), bool)
        for label in (0, 1):
            rows = rng.permutation(np.flatnonzero(labels == label))
            stopping[rows[: min(max(round(self.validation * len(rows)), 1), len(rows) - 1)]] = True
        return stopping

    def probability(self, inputs: Floats) -> Floats:
        values = standardised(inputs, self.weights_)
        for layer in range(len(self.hidden) + 1):
            values = np.maximum(values, 0) if layer else values
            values = values @ self.weights_[f"weight{layer}"] + self.weights_[f"bias{layer}"]
        return np.asarray(expit(values[:, 0].astype(float)))
