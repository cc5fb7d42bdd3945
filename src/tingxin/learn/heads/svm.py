"""The challenge's support vector machine."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat
from scipy.special import expit
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from tingxin.learn.heads.base import Floats, Head, Ints, Weights


@dataclass(eq=False)
class Svm(Head):
    """Each sample is scaled to unit length, not standardised, which is why gamma is so large."""

    keeps_subjects_features: ClassVar[bool] = True

    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: PositiveFloat = 100
    c: PositiveFloat = 10

    def learn(self, inputs: Floats, labels: Ints) -> Weights:
        machine = SVC(kernel=self.kernel, gamma=self.gamma, C=self.c)
        machine.fit(normalize(inputs.astype(float)), labels)
        return {
            "support": machine.support_vectors_,
            "dual": machine.dual_coef_[0],
            "bias": machine.intercept_,
        }

    def probability(self, inputs: Floats) -> Floats:
        """The margin, squashed so that 0.5 is the machine's own boundary."""
        weights, unit = self.weights_, normalize(inputs.astype(float))
        kernel = pairwise_kernels(
            unit, weights["support"], self.kernel, filter_params=True, gamma=self.gamma
        )
        return np.asarray(expit(kernel @ weights["dual"] + weights["bias"]))
