"""An experiment's figures, in the shape of results.json."""

from collections.abc import Sequence
from typing import Any

from tingxin.evaluate.breakdown import Breakdown
from tingxin.evaluate.experiment import CROSS_VALIDATION, Experiment, Trial
from tingxin.evaluate.metrics import metrics, predictive_values
from tingxin.learn.recipe import ENSEMBLE

FORMAT = 1


def results_of(experiment: Experiment, prevalence: float) -> dict[str, Any]:
    def table(trials: Sequence[Trial]) -> dict[str, Any]:
        scored = {row: experiment.scored(trials, row) for row in experiment.rows}
        return {row: metrics(scores) for row, scores in scored.items() if scores.has_both_labels}

    tables = {part: table(trials) for part, trials in experiment.parts.items()}
    breakdown, plan = Breakdown(experiment), experiment.plan
    reduced = {vote: list(lost) for vote, lost in plan.reduced.items()}
    if experiment.ensemble in reduced:
        reduced[ENSEMBLE] = reduced[experiment.ensemble]
    return {
        "format": FORMAT,
        "cv": tables.get(CROSS_VALIDATION, {}),
        "holdout": {part: rows for part, rows in tables.items() if part != CROSS_VALIDATION},
        "beats_controls": experiment.beats_controls(),
        "basis": experiment.basis,
        "comparisons": experiment.comparisons(),
        "auc_among_peers": breakdown.auc_among_peers(),
        "predictive_values": {
            "prevalence": prevalence,
            **predictive_values(tables[experiment.basis][ENSEMBLE], prevalence),
        },
        "subgroups": breakdown.subgroups(),
        "contributions": {"branches": breakdown.branches(), "indicators": breakdown.indicators()},
        "vote": experiment.final.system.votes[experiment.ensemble].model_dump(),
        "not_run": dict(plan.not_run),
        "reduced": reduced,
    }


def part_of(results: dict[str, Any], part: str) -> dict[str, Any]:
    """The rows of cross-validation or of one held-out split."""
    rows: dict[str, Any] = results["cv"] if part == CROSS_VALIDATION else results["holdout"][part]
    return rows
