"""The files that a study leaves."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from tingxin.audio.denoise import denoiser_versions
from tingxin.cohort.statistics import durations_table, labels_table
from tingxin.cohort.subjects import Problem
from tingxin.evaluate.experiment import Experiment
from tingxin.evaluate.results import part_of
from tingxin.features.extractor import FEATURES_VERSION, Extractor
from tingxin.files import digest, write_csv, write_json
from tingxin.folders import together
from tingxin.indicators.definitions import Indicator
from tingxin.indicators.reading import Reader
from tingxin.learn.branch import Branch
from tingxin.learn.recipe import ENSEMBLE, Recipe
from tingxin.learn.saved import Manifest, Performance, SavedModel, superseded_files
from tingxin.report.pages import write_model_card, write_report
from tingxin.report.wording import performance_note
from tingxin.workflows.hearing import Hearing
from tingxin.workflows.scores import Score, explained_scores, scores_by_subject
from tingxin.workflows.screening import Screened, screen_subjects, write_screening

SUBMISSIONS = {split: f"submission-{split or 'unlabelled'}.json" for split in ("dev", "test", None)}
_PACKAGES = (
    "tingxin",
    "torch",
    "transformers",
    "scikit-learn",
    "numpy",
    "scipy",
    "av",
    "silero-vad",
)


def provenance(
    recipe_name: str,
    recipe: Recipe,
    experiment: Experiment,
    hearing: Hearing,
    extractor: Extractor,
    readers: Mapping[str, Reader],
) -> dict[str, Any]:
    def content(recording: Any) -> tuple[str, str]:
        given = hearing.transcripts.get(recording) if recording.transcript else None
        return extractor.content(recording), given.text if given else ""

    data = [
        (
            s.id,
            s.label,
            s.gender,
            s.age_band if s.age is None else s.age,
            s.split,
            s.site,
            {t: content(r) for t, r in s.recordings.items()},
        )
        for s in sorted(hearing.cohort.subjects, key=lambda subject: subject.id)
    ]
    design = experiment.design
    versions = {name: metadata.version(name) for name in _PACKAGES}
    versions |= denoiser_versions(extractor.denoise)
    return {
        "versions": {**versions, "python": platform.python_version()},
        "checkpoints": {role: used.as_json() for role, used in extractor.checkpoints.items()},
        "denoise": extractor.denoise,
        "readers": {name: dict(reader.identity) for name, reader in readers.items()},
        "recipe": {"name": Path(recipe_name).name, **recipe.model_dump(mode="json")},
        "seed": design.seed,
        "folds": design.fold_count,
        "grouped_by_site": design.by_site,
        "training_subjects": len(design.training),
        "training_positives": sum(subject.label == 1 for subject in design.training),
        "data_sha256": digest(data),
    }


def write_study(
    folder: Path,
    results: dict[str, Any],
    experiment: Experiment,
    hearing: Hearing,
    indicators: Sequence[Indicator],
    problems: Sequence[Problem],
) -> tuple[Performance, list[Screened]]:
    cohort = hearing.cohort
    results["synthetic"] = cohort.protocol.synthetic
    results["problems"] = [asdict(problem) for problem in problems]
    performance = Performance(
        beats_controls=results["beats_controls"],
        synthetic=cohort.protocol.synthetic,
        auc=part_of(results, results["basis"])[ENSEMBLE]["auc"],
        note=performance_note(results),
    )
    scores: dict[str, Score] = {}
    for trial in (*experiment.folds, experiment.final):
        vote = trial.system.votes[experiment.ensemble]
        scores |= explained_scores(trial.subjects, trial.scores, experiment.ensemble, vote)
    screening = screen_subjects(hearing, indicators, problems, scores, performance)
    results["needs_review"] = sum(subject.needs_review for subject in screening)
    model = _model(results, experiment, hearing, performance)
    seconds = {recording: measured.seconds for recording, measured in hearing.measurements.items()}
    statistics = [labels_table(cohort.subjects), durations_table(seconds)]
    obsolete = [*superseded_files(folder / "model"), *(folder / n for n in SUBMISSIONS.values())]
    with together(folder, obsolete) as staged:
        write_screening(staged, screening)
        model.save(staged / "model")
        write_model_card(staged / "model" / "README.md", results, experiment, model.manifest)
        _write_predictions(staged, experiment, hearing)
        write_report(staged, results, experiment, statistics)
        write_json(staged / "results.json", results)
    return performance, screening


def _model(
    results: dict[str, Any], experiment: Experiment, hearing: Hearing, performance: Performance
) -> SavedModel:
    system, made = experiment.final.system, results["provenance"]
    vote = system.votes[experiment.ensemble]
    # A member with no weight needs no feature. If none has any, all stay, so that there is a score.
    weights = {name: weight for name, weight in vote.weights.items() if weight} or vote.weights
    by_name = {branch.name: branch for branch in experiment.plan.branches}
    branches = tuple(by_name[name] for name in weights)
    heads = {name: head for name in weights if (head := system.heads[name])}
    roles = {"asr", *(role for branch in branches for role in branch.roles)}
    protocol = hearing.cohort.protocol
    tasks = protocol.tasks | {task: protocol.task(task) for task in hearing.cohort.tasks}
    manifest = Manifest(
        tingxin=made["versions"]["tingxin"],
        features_version=FEATURES_VERSION,
        denoise=made["denoise"],
        protocol=protocol.model_copy(update={"tasks": tasks}),
        checkpoints={role: pin for role, pin in made["checkpoints"].items() if role in roles},
        readers=tuple(made["readers"][name] for name in _readers(branches, bool(hearing.llm))),
        branches=branches,
        vote=vote.model_copy(update={"weights": weights}),
        performance=performance,
        holds_subjects_features=any(head.keeps_subjects_features for head in heads.values()),
    )
    return SavedModel(manifest, {name: head.weights_ for name, head in heads.items()})


def _readers(branches: Sequence[Branch], has_llm: bool) -> list[str]:
    """The readers on whose answers these branches' features depend."""
    names = set()
    for branch in branches:
        if branch.feature == "indicators" and has_llm:
            names.add("llm")
        elif branch.indicators or branch.speakers == "subject":
            names.add("built-in")
    return sorted(names)


def _write_predictions(folder: Path, experiment: Experiment, hearing: Hearing) -> None:
    """A training subject's scores are out of fold. Everybody else's are the final model's."""
    others = [row for row in experiment.rows if row != ENSEMBLE]
    cells: dict[str, list[Any]] = {}
    for fold, trial in [*enumerate(experiment.folds, start=1), (None, experiment.final)]:
        threshold = trial.system.threshold(experiment.ensemble)
        found = scores_by_subject(trial.subjects, trial.scores, experiment.ensemble, others)
        for name, score in found.items():
            prediction = None if score.value is None else int(score.value >= threshold)
            cells[name] = [fold, prediction, score.value, *score.branches.values()]
    subjects, blank = hearing.cohort.subjects, [None] * (3 + len(others))
    write_csv(
        folder / "predictions.csv",
        ["id", "split", "label", "fold", "prediction", "score", *others],
        ([s.id, s.split, s.label, *cells.get(s.id, blank)] for s in subjects),
    )
    for split, name in SUBMISSIONS.items():
        entered = [subject for subject in experiment.design.others if subject.split == split]
        if any(subject.label is None for subject in entered):
            answers = {s.id: cells[s.id][1] for s in entered if split or s.label is None}
            write_json(folder / name, answers)
