"""`screen`: who to listen to first."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tingxin.cohort.kinds import kind_of
from tingxin.cohort.layout import UNNAMED_TASK
from tingxin.cohort.load import load_cohort, loose_cohort
from tingxin.cohort.protocol import SW1, Protocol, load_protocol
from tingxin.cohort.subjects import Cohort, Problem, Subject
from tingxin.errors import TingxinError
from tingxin.features.extractor import FEATURES_VERSION, Extractor
from tingxin.files import PathLike
from tingxin.indicators.builtin import BuiltInReader
from tingxin.indicators.definitions import BUILT_IN, Indicator
from tingxin.indicators.reading import Reader
from tingxin.learn.heads.base import Workshop
from tingxin.learn.recipe import ENSEMBLE
from tingxin.learn.saved import Manifest, Performance, SavedModel
from tingxin.runtime.checkpoints import Checkpoint, Role, fetch
from tingxin.workflows.branch_inputs import branch_inputs
from tingxin.workflows.hearing import Hearing, hear
from tingxin.workflows.options import (
    DEFAULTS,
    Options,
    as_path,
    listed,
    recognition_roles,
)
from tingxin.workflows.output import output_folder, without_withdrawn
from tingxin.workflows.scores import Score, explained_scores
from tingxin.workflows.screening import Screened, screen_subjects, write_screening

NO_SCORE = "no score, since no branch of the model has anything to go on"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screening:
    path: Path  # screening.jsonl
    subjects: list[Screened]
    problems: list[Problem]
    performance: Performance | None  # of the model, if there was one


def screen(
    source: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    model: PathLike | None = None,
    options: Options = DEFAULTS,
) -> Screening:
    """Read a cohort, or single recordings, for disclosures; with a model, score them too."""
    saved = None if model is None else SavedModel.load(Path(model))
    manifest = saved.manifest if saved else None
    options = _with_denoiser(options, manifest) if manifest else options
    cohort = _load(source, as_path(options.protocol), manifest.protocol if manifest else SW1)
    cohort = without_withdrawn(cohort, out)
    roles = recognition_roles(cohort)
    if manifest:
        cohort = _with_named_tasks(cohort, manifest)
        checkpoints = _pinned(manifest, roles, options)
    else:
        checkpoints = options.fetch(roles)
    with output_folder(out, cohort, options) as folder:
        cache = options.open_cache(folder)
        llm, built_in = options.llm_reader(cache), BuiltInReader(cache, options.device).fetch()
        if manifest:
            _check_readers(manifest, built_in, llm)
            _check_indicators(manifest, options.indicators())
        extractor = options.extractor(checkpoints, cache, cohort.protocol)
        hearing = hear(cohort, extractor, built_in, llm)
        scores = _scores(saved, hearing, extractor) if saved else {}
        problems = [*cohort.problems, *extractor.problems, *hearing.problems()]
        problems += (Problem(name, None, NO_SCORE) for name in scores if scores[name].value is None)
        problems = list(dict.fromkeys(problems))
        performance = manifest.performance if manifest else None
        subjects = screen_subjects(hearing, options.indicators(), problems, scores, performance)
        return Screening(write_screening(folder, subjects), subjects, problems, performance)


def _load(source: PathLike | Sequence[PathLike], protocol: Path | None, base: Protocol) -> Cohort:
    paths = [Path(path) for path in listed(source)]
    if not paths:
        raise TingxinError("There is nothing to screen. Give a cohort or recordings.")
    if len(paths) == 1 and (not paths[0].is_file() or kind_of(paths[0]) == "table"):
        return load_cohort(paths[0], protocol, base)
    return loose_cohort(paths, load_protocol(protocol, base))


def _with_named_tasks(cohort: Cohort, manifest: Manifest) -> Cohort:
    """A recording whose name gives no task is taken for the model's first open answer."""
    tasks = [branch.task for branch in manifest.branches]
    task = next((task for task in tasks if cohort.protocol.task(task).kind == "open"), None)
    if task is None or UNNAMED_TASK in tasks:
        return cohort

    def named(subject: Subject) -> Subject:
        if list(subject.recordings) != [UNNAMED_TASK] or cohort.tasks:
            return subject
        return replace(
            subject, recordings={task: replace(subject.recordings[UNNAMED_TASK], task=task)}
        )

    renamed = replace(cohort, subjects=tuple(map(named, cohort.subjects)))
    if renamed != cohort:
        _log.info("Recordings whose names give no task are scored as answers to %s.", task)
    return renamed


def _with_denoiser(options: Options, manifest: Manifest) -> Options:
    """The model's. Koala then still needs the user's own key, which no model can supply."""
    if options.denoise not in (None, manifest.denoise):
        raise TingxinError(
            f"The model was trained with --denoise {manifest.denoise}, so its scores would not "
            f"hold with --denoise {options.denoise}. Leave the option out, or retrain."
        )
    if manifest.denoise != "none":
        _log.info("The model was trained with --denoise %s, so that is used.", manifest.denoise)
    return replace(options, denoise=manifest.denoise)


def _pinned(manifest: Manifest, roles: Sequence[Role], options: Options) -> dict[Role, Checkpoint]:
    """The very checkpoints that made the model's features, wherever they now are."""
    checkpoints = {}
    for role in dict.fromkeys([*roles, *(r for branch in manifest.branches for r in branch.roles)]):
        if pin := manifest.checkpoints.get(role):
            checkpoints[role] = fetch(role, options.checkpoints.get(role, pin.name), pin.revision)
        else:  # trained on transcripts, so it has no recogniser of its own
            checkpoints |= options.fetch([role])
    return checkpoints


def _check_readers(manifest: Manifest, built_in: Reader, llm: Reader | None) -> None:
    available = [built_in.identity, *([llm.identity] if llm else [])]
    for needed in manifest.readers:
        if needed not in available and needed.get("reader") == "llm":
            raise TingxinError(
                f"The model was trained on indicators from the LLM {needed.get('model')!r}. Give "
                "--llm-url and --llm-model for it, and the same --definitions if the study had any."
            )
    if manifest.features_version != FEATURES_VERSION or any(
        r not in available for r in manifest.readers
    ):
        raise TingxinError(
            f"The model's features were made by Tingxin {manifest.tingxin}, and this version "
            "cannot make them the same way. Use that version."
        )


def _check_indicators(manifest: Manifest, asked: Sequence[Indicator]) -> None:
    for branch in manifest.branches:
        read = asked if branch.feature == "indicators" and manifest.uses_llm else BUILT_IN
        if unknown := sorted(set(branch.indicators) - {indicator.name for indicator in read}):
            raise TingxinError(
                f"The model's {branch.name} needs {unknown[0]!r}, which is not read."
            )


def _scores(saved: SavedModel, hearing: Hearing, extractor: Extractor) -> dict[str, Score]:
    manifest = saved.manifest
    if not manifest.uses_llm:
        hearing = replace(hearing, llm={})  # the heads never saw an LLM's answers
    subjects = hearing.cohort.subjects
    inputs = branch_inputs(manifest.branches, hearing, extractor)
    rows = saved.score(inputs, subjects, Workshop(extractor.checkpoints, extractor.device))
    return explained_scores(subjects, rows, ENSEMBLE, manifest.vote)
