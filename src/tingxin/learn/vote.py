"""Combining branches into one score."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.optimize import minimize
from scipy.special import expit, logit

from tingxin.files import Strict
from tingxin.learn.heads.base import Floats, Ints, balancing

# Prior variances of a learned vote's weights: one that all members share, and each one's own.
_SHARED_VARIANCE = 4.0
_OWN_VARIANCE = 0.3
_BIAS_VARIANCE = 0.1  # class-balanced members need little, and a few subjects give a noisy one


class Vote(Strict):
    name: str
    method: Literal["hard", "soft", "learned"]
    members: tuple[str, ...] = ()  # every branch, if empty
    weights: dict[str, PositiveFloat] = Field(default_factory=dict)  # 1 unless given


class FittedVote(Strict):
    method: Literal["hard", "soft", "learned"]
    weights: dict[str, float]  # by member
    bias: float = 0
    threshold: float = 0.5  # a score from here up predicts label 1

    def score(self, probabilities: Floats) -> Floats:
        """From a column a member. A member's NaN is an abstention; if all abstain, so does this."""
        voting = ~np.isnan(probabilities)
        weights = voting * np.array(list(self.weights.values()))
        chances = np.nan_to_num(probabilities, nan=0.5)
        if self.method == "learned":
            scores = expit((weights * _log_odds(chances)).sum(axis=1) + self.bias)
        else:
            total = weights.sum(axis=1)
            scores = (weights * chances).sum(axis=1) / np.maximum(total, 1e-12)
            if self.method == "hard":
                # The mean probability is a casting vote, too light to do more than break a tie.
                casting = min(self.weights.values()) / 2
                ayes = (weights * (chances >= 0.5)).sum(axis=1)
                scores = (ayes + casting * scores) / (total + casting)
        return np.where(voting.any(axis=1), scores, np.nan)


def fixed_vote(vote: Vote) -> FittedVote:
    weights = {member: vote.weights.get(member, 1.0) for member in vote.members}
    return FittedVote(method=vote.method, weights=weights)


def learned_vote(vote: Vote, probabilities: Floats, labels: Ints) -> FittedVote:
    """Stack members' out-of-fold predictions: a logistic regression with no negative weight.

    The weights are drawn towards equality, since small cohorts cannot rank branches reliably.
    The score is calibrated to the training prevalence, and the threshold weighs both classes alike.
    """
    odds = _log_odds(np.nan_to_num(probabilities, nan=0.5))
    spread = np.maximum(np.sqrt(np.mean(np.square(odds), axis=0)), 0.05)
    columns = np.column_stack([np.ones(len(odds)), (odds / spread).mean(axis=1), odds / spread])
    variances = [_BIAS_VARIANCE, _SHARED_VARIANCE, *[_OWN_VARIANCE] * len(spread)]
    precision, importance = 1 / np.array(variances), balancing(labels)

    def objective(values: Floats) -> tuple[float, Floats]:
        fitted = columns @ values
        loss = importance @ (np.logaddexp(0, fitted) - labels * fitted) + precision @ values**2 / 2
        return loss, columns.T @ (importance * (expit(fitted) - labels)) + precision * values

    bounds = [(None, None)] + [(0, None)] * (len(precision) - 1)
    bias, shared, *own = minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = (shared / len(own) + np.array(own)) / spread
    prevalence = float(labels.mean())
    return FittedVote(
        method="learned",
        weights=dict(zip(vote.members, weights.tolist(), strict=True)),
        bias=bias + logit(prevalence),
        threshold=prevalence,
    )


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(np.clip(probabilities, 1e-4, 1 - 1e-4)))
