"""Where a result comes from: which subjects, which branches, which indicators."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tingxin.cohort.subjects import AGE_BANDS, Subject
from tingxin.evaluate.comparison import Difference, auc_difference
from tingxin.evaluate.experiment import Experiment, Trial
from tingxin.evaluate.intervals import Estimate, proportion, refitting
from tingxin.evaluate.metrics import auc_within
from tingxin.learn.heads.base import Floats
from tingxin.learn.recipe import ENSEMBLE
from tingxin.learn.system import Inputs, predict

_GROUPINGS: dict[str, Callable[[Subject], str | None]] = {
    "gender": lambda subject: subject.gender,
    "age_band": lambda subject: subject.age_band,
    "site": lambda subject: subject.site,
}
_SHUFFLES = 10


class Breakdown:
    """Of the ensemble, on the part of the experiment that the verdict rests on."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._trials = experiment.parts[experiment.basis]
        self._subjects = [subject for trial in self._trials for subject in trial.subjects]
        self._scored = experiment.scored(self._trials, ENSEMBLE)

    def subgroups(self) -> dict[str, dict[str, dict[str, Any]]]:
        found: dict[str, dict[str, dict[str, Any]]] = {}
        bands = list(AGE_BANDS)
        for grouping, group_of in _GROUPINGS.items():
            groups = np.array([group_of(subject) or "unknown" for subject in self._subjects])
            names = sorted(set(groups), key=lambda g: (bands.index(g) if g in bands else 99, g))
            if names != ["unknown"]:
                found[grouping] = {str(name): self._subgroup(groups == name) for name in names}
        return found

    def _subgroup(self, members: Any) -> dict[str, Any]:
        scored = self._scored.where(members).known
        tn, fp, fn, tp = scored.confusion()
        inflation = refitting(scored.fold_count)
        return {
            "subjects": len(scored.labels),
            "positives": tp + fn,
            # A subgroup has too few pairs within a fold, so its folds are pooled.
            "auc": auc_within(scored, np.zeros_like(scored.folds)),
            "sensitivity": proportion(tp, tp + fn, inflation) if tp + fn else None,
            "specificity": proportion(tn, tn + fp, inflation) if tn + fp else None,
        }

    def auc_among_peers(self) -> Estimate | None:
        """Among subjects of one gender and year (or band) of age: what speech adds to those."""
        peers = [
            f"{s.gender} {s.age_band if s.age is None else int(s.age)}" for s in self._subjects
        ]
        if all(subject.gender is None and subject.age_band is None for subject in self._subjects):
            return None
        return auc_within(self._scored, np.unique(peers, return_inverse=True)[1])

    def branches(self) -> dict[str, Difference]:
        """The AUC lost when one member abstains."""
        return {
            member: self._loss([{member: np.full(len(t.subjects), np.nan)} for t in self._trials])
            for member in self._experiment.plan.votes[-1].members
        }

    def indicators(self) -> dict[str, Difference]:
        """The AUC lost when subjects are given each other's values of one indicator."""
        plan = self._experiment.plan
        readers = [b for b in plan.branches if b.indicators and b.name in plan.votes[-1].members]
        rng = np.random.default_rng(self._experiment.design.seed)
        losses = {}
        for name in dict.fromkeys(name for branch in readers for name in branch.indicators):
            columns = {b.name: b.indicators.index(name) for b in readers if name in b.indicators}
            draws = [self._loss(self._shuffled(columns, rng)) for _ in range(_SHUFFLES)]
            losses[name] = sorted(draws, key=lambda draw: draw["value"])[_SHUFFLES // 2]
        return losses

    def _shuffled(
        self, columns: Mapping[str, int], rng: np.random.Generator
    ) -> list[dict[str, Floats]]:
        changed = {}
        for branch, column in columns.items():
            inputs = self._experiment.inputs[branch]
            rows = inputs.rows(self._subjects)
            rows, values = np.sort(rows[rows >= 0]), inputs.values.copy()
            values[rows, column] = values[rng.permutation(rows), column]
            changed[branch] = Inputs(inputs.row_of, values)
        return [
            {b: predict(trial.system.heads[b], changed[b], trial.subjects) for b in changed}
            for trial in self._trials
        ]

    def _loss(self, changes: Sequence[Mapping[str, Floats]]) -> Difference:
        def rescored(trial: Trial, change: Mapping[str, Floats]) -> Floats:
            return trial.system.combine(self._experiment.ensemble, {**trial.scores, **change})

        scores = np.concatenate(list(map(rescored, self._trials, changes)))
        return auc_difference(
            self._scored, replace(self._scored, scores=np.nan_to_num(scores, nan=0.5))
        )
