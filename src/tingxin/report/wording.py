"""A study's result and method, in plain words."""

from collections.abc import Iterable, Iterator
from typing import Any

from tingxin.evaluate.comparison import ALPHA
from tingxin.evaluate.controls import CONTROL_TITLES
from tingxin.evaluate.experiment import CROSS_VALIDATION, Experiment
from tingxin.evaluate.results import part_of
from tingxin.learn.branch import Branch
from tingxin.learn.recipe import ENSEMBLE
from tingxin.learn.system import INNER_FOLDS
from tingxin.report.figures_as_text import interval

SYNTHETIC = "The model's cohort is synthetic, so its scores prove nothing clinical."
DISCLAIMER = (
    "Tingxin is a research tool, not a diagnosis. The label is current status on a structured "
    "interview such as the MINI-KID, not a prediction of behaviour."
)
_FEATURES = {
    "ngrams": "hashed character 1- to 3-grams",
    "indicators": "the presence of indicators",
    "indicator_strengths": "the built-in reader's log-odds of each indicator",
    "egemaps": "88 eGeMAPS features",
}
_LAYERS = {
    "last": "last layer",
    "middle": "middle layer",
    "early": "layer at quarter depth",
    "mean": "mean of layers",
}
HEAD_TITLES = {
    "mlp": "multilayer perceptron",
    "forest": "random forest",
    "svm": "support vector machine",
    "linear": "class-balanced logistic regression",
    "tfidf": "TF-IDF logistic regression",
    "finetune": "fine-tuned network",
    "majority": "majority rule",
}
DENOISER_TITLES = {"none": "none", "rnnoise": "RNNoise", "koala": "Picovoice Koala"}
_VOTES = {
    "hard": "a weighted majority vote, with weights fixed beforehand",
    "soft": "a weighted mean of their probabilities, with weights fixed beforehand",
    "learned": (
        "a non-negative logistic stack, whose weights, calibration and threshold came from up to "
        f"{INNER_FOLDS} inner folds of each training set"
    ),
}


def listing(items: Iterable[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(items)
    return f"{', '.join(others)} {last} {final}" if others else final


def part_title(part: str) -> str:
    return "cross-validation" if part == CROSS_VALIDATION else f"the held-out {part} split"


def verdict(results: dict[str, Any]) -> str:
    return f"The model {'beat' if results['beats_controls'] else 'did not beat'} the controls."


def verdict_reason(results: dict[str, Any]) -> str:
    comparisons = results["comparisons"]
    unbeaten = [CONTROL_TITLES.get(n, n) for n in comparisons if comparisons[n]["p"] >= ALPHA]
    if not unbeaten:
        return (
            f"It ranked subjects better than chance, {listing(CONTROL_TITLES.values(), 'or')} "
            "did. That holds for this cohort; another school or recorder needs its own test."
        )
    return (
        f"It was not shown to rank subjects better than {listing(unbeaten, 'or')}, so this study "
        "is no evidence that speech tells you more than that."
    )


def performance_note(results: dict[str, Any]) -> str:
    """What stands beside every score."""
    row = part_of(results, results["basis"])[ENSEMBLE]
    figure = (
        f"AUC {interval(row['auc'])} in {part_title(results['basis'])}, {row['subjects']} subjects."
    )
    return " ".join([verdict(results), figure, *[SYNTHETIC] * results["synthetic"]])


def methods(results: dict[str, Any], experiment: Experiment) -> str:
    """A paragraph for a paper: what TRIPOD+AI asks about predictors, analysis and evaluation."""
    return " ".join(_method_sentences(results, experiment))


def _method_sentences(results: dict[str, Any], experiment: Experiment) -> Iterator[str]:
    made, design, vote = results["provenance"], experiment.design, experiment.plan.votes[-1]
    branches = [branch for branch in experiment.plan.branches if branch.name in vote.members]
    held_out = [f"{len(subjects)} ({name})" for name, subjects in design.holdouts.items()]
    yield (
        f"We developed a model with Tingxin {made['versions']['tingxin']} (recipe "
        f"{made['recipe']['name']}, seed {made['seed']}) on {made['training_subjects']} subjects, "
        f"{made['training_positives']} of them with the outcome."
    )
    if held_out:
        yield f"Held-out sets of {listing(held_out)} were scored only by the final model."
    if made["denoise"] != "none":
        yield f"Any audio given to a model was denoised with {DENOISER_TITLES[made['denoise']]}."
    if recogniser := made["checkpoints"].get("asr"):
        yield f"Recordings without a transcript were transcribed by {recogniser['name']}."
    tasks: dict[str, list[str]] = {}
    for branch in branches:
        tasks.setdefault(_branch_phrase(branch, made), []).append(branch.task)
    predictors = "; ".join(f"{what} ({listing(on)})" for what, on in tasks.items())
    yield f"The predictors were {predictors}."
    if any(branch.feature == "indicators" for branch in branches):
        reader = made["readers"].get("llm", {}).get("model", "Tingxin's built-in reader")
        yield f"Indicators were read by {reader}."
    if any(branch.speakers == "subject" for branch in branches):
        yield "The interviewer's turns, where recognised, were left out."
    yield f"The {len(branches)} branches were combined by {_VOTES[vote.method]}."
    yield "A branch whose input was missing abstained; no speech feature was imputed."
    if design.folds is not None:
        kind = "site-grouped" if design.by_site else "stratified, subject-level"
        yield (
            f"Performance was estimated by {kind} {design.fold_count}-fold cross-validation, with "
            "all scaling and fitting inside the training folds and the AUC computed within folds."
        )
    yield (
        "We give 95% score intervals (Wilson for proportions, Newcombe for the AUC)"
        + (", widened for refitting by Nadeau and Bengio's factor." if experiment.folds else ".")
    )
    test = "corrected resampled t-test" if experiment.folds else "DeLong test"
    yield (
        f"The AUC was compared with 0.5 and with controls that used only "
        f"{listing(CONTROL_TITLES.values(), 'or')}, by a one-sided {test} at the 5% level."
    )


def _branch_phrase(branch: Branch, made: dict[str, Any]) -> str:
    names = [made["checkpoints"][role]["name"] for role in branch.roles]
    if branch.feature == "raw":
        return f"fine-tuned {listing(names)}"
    layer = _LAYERS.get(str(branch.layer), f"layer {branch.layer}")
    feature = _FEATURES.get(branch.feature) or f"mean-pooled {names[0]} embeddings, {layer},"
    return f"{feature} with a {HEAD_TITLES[branch.head]}"
