"""The one cross-validation loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tingxin.cohort.subjects import Subject
from tingxin.evaluate.comparison import ALPHA, Difference, against_chance, auc_difference
from tingxin.evaluate.design import Design
from tingxin.evaluate.metrics import Scored
from tingxin.learn.heads import Head
from tingxin.learn.heads.base import Floats
from tingxin.learn.recipe import ENSEMBLE, Plan
from tingxin.learn.system import Inputs, System, fit_systems, labels_of, select

CROSS_VALIDATION = "cv"


@dataclass(frozen=True)
class Trial:
    """One system's scores for subjects that it never saw."""

    system: System
    subjects: list[Subject]
    scores: Mapping[str, Floats]  # by row

    def only(self, subjects: Sequence[Subject]) -> "Trial":
        ids = {subject.id for subject in subjects}
        chosen = np.array([subject.id in ids for subject in self.subjects], bool)
        scores = {row: values[chosen] for row, values in self.scores.items()}
        return Trial(self.system, select(self.subjects, chosen), scores)


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    design: Design
    inputs: Mapping[str, Inputs]
    folds: list[Trial]
    final: Trial  # fitted on all training subjects, and scoring everybody else

    @property
    def ensemble(self) -> str:
        """The vote that is the study's model."""
        return self.plan.votes[-1].name

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys([ENSEMBLE, *self.final.scores]))

    @property
    def parts(self) -> dict[str, list[Trial]]:
        """Cross-validation and each held-out split, where the ensemble scored both labels."""
        parts = {CROSS_VALIDATION: self.folds} if self.folds else {}
        parts |= {name: [self.final.only(s)] for name, s in self.design.holdouts.items()}
        return {name: t for name, t in parts.items() if self.scored(t, ENSEMBLE).has_both_labels}

    @property
    def basis(self) -> str:
        """The part that the verdict rests on."""
        parts = self.parts
        return next(name for name in (CROSS_VALIDATION, "test", "dev") if name in parts)

    def row_named(self, row: str) -> str:
        return self.ensemble if row == ENSEMBLE else row

    def scored(self, trials: Sequence[Trial], row: str) -> Scored:
        row = self.row_named(row)
        return Scored(
            labels=labels_of([subject for trial in trials for subject in trial.subjects]),
            scores=np.concatenate([trial.scores[row] for trial in trials]),
            predictions=np.concatenate([t.scores[row] >= t.system.threshold(row) for t in trials]),
            folds=np.repeat(np.arange(len(trials)), [len(trial.subjects) for trial in trials]),
            fold_count=len(trials),
        )

    def comparisons(self) -> dict[str, Difference]:
        """The ensemble's AUC less chance's and each control's."""
        trials = self.parts[self.basis]
        ensemble = self.scored(trials, ENSEMBLE)
        controls = [row for row in self.rows if row.startswith("control:")]
        return {"chance": against_chance(ensemble)} | {
            control: auc_difference(ensemble, self.scored(trials, control)) for control in controls
        }

    def beats_controls(self) -> bool:
        # Every test must pass, so their number needs no correction.
        return all(difference["p"] < ALPHA for difference in self.comparisons().values())


def run_experiment(
    plan: Plan, design: Design, heads: Mapping[str, Head], inputs: Mapping[str, Inputs]
) -> Experiment:
    numbers = range(design.fold_count)
    trained_on = [select(design.training, design.folds != fold) for fold in numbers]
    tested_on = [select(design.training, design.folds == fold) for fold in numbers]
    systems = fit_systems(
        plan, heads, inputs, [*trained_on, design.training], design.seed, design.by_site
    )
    *folds, final = (
        Trial(system, subjects, system.score(inputs, subjects))
        for system, subjects in zip(systems, [*tested_on, design.others], strict=True)
    )
    return Experiment(plan, design, inputs, folds, final)
