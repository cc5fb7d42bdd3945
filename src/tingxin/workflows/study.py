"""`study`: from recordings and labels to a model and its evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tingxin.cohort.load import load_cohort
from tingxin.cohort.split import with_split
from tingxin.cohort.subjects import Cohort, Problem
from tingxin.errors import TingxinError
from tingxin.evaluate.controls import control_heads, control_inputs
from tingxin.evaluate.design import has_enough, make_design, training_subjects
from tingxin.evaluate.experiment import run_experiment
from tingxin.evaluate.results import results_of
from tingxin.features.egemaps import opensmile_version
from tingxin.files import PathLike
from tingxin.folders import SCREENING
from tingxin.indicators.builtin import BuiltInReader
from tingxin.indicators.definitions import BUILT_IN
from tingxin.learn.branch import Branch
from tingxin.learn.heads.base import Workshop
from tingxin.learn.recipe import Plan, Recipe, load_recipe, plan_for
from tingxin.learn.saved import Performance
from tingxin.learn.system import Inputs
from tingxin.runtime.cache import TRAINING
from tingxin.runtime.checkpoints import Role
from tingxin.workflows.branch_inputs import branch_inputs
from tingxin.workflows.hearing import hear
from tingxin.workflows.options import DEFAULTS, Options, as_path, recognition_roles
from tingxin.workflows.output import output_folder, without_withdrawn
from tingxin.workflows.screening import Screened, screen_unscored, write_screening
from tingxin.workflows.study_checks import check_task_names, shared_audio, unused_subjects
from tingxin.workflows.study_outputs import provenance, write_study

_TOO_FEW = "too few training subjects of each label have what it needs"


@dataclass(frozen=True)
class Study:
    folder: Path
    results: dict[str, Any]  # as in results.json
    performance: Performance
    screening: list[Screened]
    problems: list[Problem]


def study(
    cohort: PathLike,
    out: PathLike,
    *,
    recipe: PathLike = "default",
    seed: int = 0,
    split: bool = False,
    group_by_site: bool = False,
    prevalence: float = 0.05,
    options: Options = DEFAULTS,
) -> Study:
    """Train and evaluate a recipe. Input that cannot work stops it before the long work starts."""
    if not 0 < prevalence < 1:
        raise TingxinError(f"The prevalence is {prevalence}. Expected a share, such as 0.05.")
    if not 0 <= seed < 2**32:
        raise TingxinError(f"The seed is {seed}. Expected a whole number from 0 to {2**32 - 1}.")
    data = without_withdrawn(load_cohort(Path(cohort), as_path(options.protocol)), out)
    data = with_split(data, seed) if split else data
    method = load_recipe(str(recipe))
    options = replace(options, denoise=options.denoise or method.denoiser())
    cross_validate = method.evaluation == "cross-validation"
    recorded = {subject.id for subject in data.subjects if subject.recordings}
    make_design(data.subjects, recorded, cross_validate, seed, group_by_site)
    plan = _plan(method, data, options)
    roles = [*recognition_roles(data), *(role for b in plan.branches for role in b.roles)]
    checkpoints = options.fetch(list(dict.fromkeys(roles)))
    with output_folder(out, data, options) as folder:
        cache = options.open_cache(folder)
        llm, built_in = options.llm_reader(cache), BuiltInReader(cache, options.device).fetch()
        extractor = options.extractor(checkpoints, cache, data.protocol)
        hearing = hear(data, extractor, built_in, llm)
        if not (folder / SCREENING).exists():  # training may take hours, or fail
            write_screening(
                folder, screen_unscored(hearing, options.indicators(), extractor.problems)
            )
        check_task_names(hearing)
        copied = shared_audio(hearing)
        inputs = branch_inputs(plan.branches, hearing, extractor, excluded=copied)
        plan = plan.without(lambda branch: _shortage(inputs[branch.name], data))
        usable = {subject for name in plan.votes[-1].members for subject in inputs[name].row_of}
        design = make_design(data.subjects, usable, cross_validate, seed, group_by_site)

        workshop = Workshop(checkpoints, options.device, cache.folder and cache.folder / TRAINING)
        heads = {b.name: b.new_head(seed).working_in(workshop) for b in plan.branches}
        inputs |= control_inputs(data.subjects, hearing.measurements, hearing.transcripts)
        experiment = run_experiment(plan, design, heads | control_heads(design.training), inputs)

        problems = [*data.problems, *extractor.problems, *hearing.problems(), *copied.values()]
        problems = list(dict.fromkeys([*problems, *unused_subjects(design, usable)]))
        readers = {"built-in": built_in, **({"llm": llm} if llm else {})}
        results = results_of(experiment, prevalence)
        results["provenance"] = provenance(
            str(recipe), method, experiment, hearing, extractor, readers
        )
        performance, screening = write_study(
            folder, results, experiment, hearing, options.indicators(), problems
        )
        return Study(folder, results, performance, screening, problems)


def _plan(recipe: Recipe, cohort: Cohort, options: Options) -> Plan:
    """The recipe as far as this cohort and model set can run it."""
    plan = plan_for(recipe, cohort.tasks or _all_tasks(cohort), cohort.protocol)
    plan = replace(plan, branches=tuple(_with_indicators(b, options) for b in plan.branches))
    names = options.model_names()
    plan = plan.without(lambda branch: _obstacle(branch, cohort, names))
    if any(branch.feature == "egemaps" for branch in plan.branches):
        opensmile_version()
    return plan


def _all_tasks(cohort: Cohort) -> list[str]:
    return list(dict.fromkeys(recording.task for recording in cohort.recordings))


def _with_indicators(branch: Branch, options: Options) -> Branch:
    if branch.feature not in ("indicators", "indicator_strengths"):
        return branch.model_copy(update={"indicators": ()})
    known = [i.name for i in (options.indicators() if branch.feature == "indicators" else BUILT_IN)]
    if unknown := [name for name in branch.indicators if name not in known]:
        raise TingxinError(f"{branch.name} names {unknown[0]!r}. Expected: {', '.join(known)}.")
    return branch.model_copy(update={"indicators": branch.indicators or tuple(known)})


def _obstacle(branch: Branch, cohort: Cohort, models: Mapping[Role, str]) -> str | None:
    if unbound := [role for role in branch.roles if role not in models]:
        return f"the model set has no {unbound[0]} checkpoint"
    recordings = [recording for recording in cohort.recordings if recording.task == branch.task]
    if not recordings:
        return f"the cohort has no task {branch.task}"
    if branch.needs_audio and not any(recording.audio for recording in recordings):
        return f"the cohort has no audio for {branch.task}"
    return None


def _shortage(inputs: Inputs, cohort: Cohort) -> str | None:
    having = [s for s in training_subjects(cohort.subjects) if s.id in inputs.row_of]
    return None if has_enough(having) else _TOO_FEW
