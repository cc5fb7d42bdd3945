"""The evaluation's promises, by simulation where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from tingxin.cohort.subjects import Subject
from tingxin.evaluate.comparison import against_chance, auc_difference
from tingxin.evaluate.controls import control_heads, control_inputs
from tingxin.evaluate.design import make_design
from tingxin.evaluate.experiment import run_experiment
from tingxin.evaluate.intervals import proportion
from tingxin.evaluate.metrics import METRICS, Scored, metrics, predictive_values
from tingxin.evaluate.results import results_of
from tingxin.learn.branch import Branch
from tingxin.learn.recipe import Plan
from tingxin.learn.system import Inputs
from tingxin.learn.vote import Vote

BRANCHES = tuple(Branch(name=name, task="ER", feature="bert", head="linear") for name in "ab")
PLAN = Plan(BRANCHES, (Vote(name="ensemble", method="learned", members=("a", "b")),))


def population(rng, count, signal, prevalence=0.5, prefix=""):
    """Branch a's features carry the signal, and branch b's are noise."""
    labels = rng.permutation(np.arange(count) < prevalence * count) * 1
    subjects = [
        Subject(f"{prefix}{n}", int(label), "FM"[rng.integers(2)], int(rng.integers(10, 19)))
        for n, label in enumerate(labels)
    ]
    features = {
        "a": rng.normal(size=(count, 8)) + signal * labels[:, None],
        "b": rng.normal(size=(count, 8)),
    }
    ids = [subject.id for subject in subjects]
    return subjects, {name: Inputs.of(dict(zip(ids, features[name], strict=True))) for name in "ab"}


def experiment(subjects, inputs, controls=True):
    design = make_design(subjects, {s.id for s in subjects}, True, seed=0, by_site=False)
    heads = {branch.name: branch.new_head(0) for branch in BRANCHES}
    heads |= control_heads(design.training) if controls else {}
    return run_experiment(PLAN, design, heads, inputs | control_inputs(subjects, {}, {}))


def held_out(labels, scores):
    return Scored(labels, scores, scores >= 0.5, np.zeros(len(labels), int))


def test_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = (rng.random(90) < 0.3) * 1
    scores = (0.2 * labels + 0.8 * rng.random(90)).round(1)
    ours, said = metrics(held_out(labels, scores)), scores >= 0.5
    assert [ours[name]["value"] for name in METRICS] == pytest.approx(
        [
            reference.accuracy_score(labels, said),
            reference.balanced_accuracy_score(labels, said),
            reference.f1_score(labels, said),
            reference.roc_auc_score(labels, scores),
            reference.recall_score(labels, said),
            reference.recall_score(labels, said, pos_label=0),
            reference.brier_score_loss(labels, scores),
        ]
    )


def test_the_winners_074_means_a_wide_interval_and_a_low_predictive_value():
    accuracy = proportion(74, 100)
    assert (round(accuracy["low"], 2), round(accuracy["high"], 2)) == (0.65, 0.82)
    values = predictive_values({"sensitivity": accuracy, "specificity": accuracy}, 0.05)
    assert values["positive"]["value"] == pytest.approx(0.13, abs=0.005)


def test_a_perfect_score_on_few_subjects_has_a_wide_interval_and_proves_nothing():
    labels = np.array([0, 0, 1, 1])
    found = metrics(held_out(labels, labels * 1.0))
    assert all(found[name]["high"] - found[name]["low"] > 0.3 for name in METRICS)
    assert against_chance(held_out(labels, labels * 1.0))["p"] > 0.05


def test_delongs_test_holds_its_level():
    rng, labels = np.random.default_rng(0), np.arange(80) % 2
    pairs = ([held_out(labels, labels + rng.normal(size=80)) for _ in "ab"] for _ in range(600))
    assert np.mean([auc_difference(*pair)["p"] < 0.05 for pair in pairs]) == pytest.approx(
        0.05, abs=0.025
    )


@pytest.mark.parametrize("prevalence", [0.5, 0.2])
def test_shuffled_labels_score_chance_and_rarely_beat_the_controls(prevalence):
    rng = np.random.default_rng(1)
    subjects, inputs = population(rng, 60, signal=1, prevalence=prevalence)
    accuracies, wins = [], []
    for _ in range(60):
        labels = rng.permutation([subject.label for subject in subjects]).tolist()
        run = experiment(
            [replace(s, label=y) for s, y in zip(subjects, labels, strict=True)], inputs
        )
        accuracies.append(metrics(run.scored(run.folds, "ensemble"))["balanced_accuracy"]["value"])
        wins.append(run.beats_controls())
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.03)
    assert np.mean(wins) <= 0.05


@pytest.mark.parametrize(("count", "prevalence", "signal"), [(60, 0.5, 0.4), (100, 0.2, 0.3)])
def test_intervals_cover_the_final_models_true_performance(count, prevalence, signal):
    rng = np.random.default_rng(2)
    everyone, their_inputs = population(rng, 5000, signal, prevalence, prefix="new")
    labels, covered = np.array([subject.label for subject in everyone]), []
    for _ in range(60):
        run = experiment(*population(rng, count, signal, prevalence), controls=False)
        system = run.final.system
        scores = system.score(their_inputs, everyone)["ensemble"]
        truth = metrics(
            replace(held_out(labels, scores), predictions=scores >= system.threshold("ensemble"))
        )
        found = metrics(run.scored(run.folds, "ensemble"))
        covered.append([found[m]["low"] <= truth[m]["value"] <= found[m]["high"] for m in METRICS])
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_real_signal_beats_the_controls_but_not_when_age_gives_the_label():
    subjects, inputs = population(np.random.default_rng(3), 120, signal=0.7)
    results = results_of(experiment(subjects, inputs), 0.05)
    assert results["beats_controls"]
    assert results["cv"]["control:majority"]["auc"]["value"] == 0.5
    assert results["cv"]["control:majority"]["balanced_accuracy"]["value"] == 0.5
    losses = results["contributions"]["branches"]
    assert losses["a"]["low"] > 0.1 > abs(losses["b"]["value"])
    assert sum(group["subjects"] for group in results["subgroups"]["gender"].values()) == 120
    confounded = [replace(subject, age=11 + 6 * subject.label) for subject in subjects]
    results = results_of(experiment(confounded, inputs), 0.05)
    assert (results["beats_controls"], results["auc_among_peers"]) == (False, None)


def test_held_out_labels_change_no_prediction():
    subjects, inputs = population(np.random.default_rng(4), 80, signal=0.5)
    split = [replace(s, split="test" if n < 20 else "train") for n, s in enumerate(subjects)]
    flipped = [replace(s, label=1 - s.label) if s.split == "test" else s for s in split]
    before, after = experiment(split, inputs), experiment(flipped, inputs)
    for first, second in zip(
        [*before.folds, before.final], [*after.folds, after.final], strict=True
    ):
        assert all(np.array_equal(first.scores[row], second.scores[row]) for row in first.scores)
