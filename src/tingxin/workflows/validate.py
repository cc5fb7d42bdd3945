"""`validate`: the checks that need only a transcript, as a quality check of any cohort."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tingxin.cohort.load import load_cohort
from tingxin.cohort.subjects import Cohort, Problem, Recording
from tingxin.features.extractor import Extractor
from tingxin.files import PathLike, write_jsonl
from tingxin.indicators.builtin import BuiltInReader
from tingxin.privacy.validation import Validator
from tingxin.privacy.verdict import OBJECTIONS, Outcome, Spoken, Verdict
from tingxin.workflows.hearing import Hearing, hear
from tingxin.workflows.options import DEFAULTS, Options, as_path, recognition_roles
from tingxin.workflows.output import output_folder, without_withdrawn
from tingxin.workflows.screening import Screened, screen_unscored, write_screening

HEARING = "hearing"  # the stage before the others: whether all of a recording could be read


@dataclass(frozen=True)
class StageResult:
    stage: str
    outcome: Outcome
    reason: str = ""
    quotes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, verdict: Verdict, text: str = "") -> "StageResult":
        quotes = [span.of(text) for span in verdict.quotes]
        return cls(verdict.stage, verdict.outcome, verdict.reason, quotes)


@dataclass(frozen=True)
class Validated:
    """One line of validation.jsonl."""

    id: str
    task: str
    passed: bool
    checks: list[StageResult]

    @classmethod
    def of(cls, recording: Recording, checks: list[StageResult]) -> "Validated":
        return cls(recording.subject, recording.task, not objections(checks), checks)

    @property
    def problems(self) -> list[Problem]:
        return [
            Problem(self.id, self.task, f"{check.stage}: {check.reason}")
            for check in objections(self.checks)
        ]


@dataclass(frozen=True)
class Validation:
    folder: Path
    recordings: list[Validated]
    screening: list[Screened]
    problems: list[Problem]


def validate(cohort: PathLike, out: PathLike, *, options: Options = DEFAULTS) -> Validation:
    """Check each recording's length, relevance and personal information."""
    data = without_withdrawn(load_cohort(Path(cohort), as_path(options.protocol)), out)
    checkpoints = options.fetch(recognition_roles(data))
    with output_folder(out, data, options) as folder:
        cache = options.open_cache(folder)
        validator = Validator(cache, options.device, options.llm).fetch()
        extractor = options.extractor(checkpoints, cache, data.protocol)
        hearing, screening = screen_first(data, extractor, folder, options)
        checked = transcript_checks(hearing, validator, extractor.problems)
        recordings = [Validated.of(recording, checks) for recording, checks in checked.items()]
        write_jsonl(folder / "validation.jsonl", map(asdict, recordings))
        return Validation(folder, recordings, screening, list(data.problems))


def screen_first(
    cohort: Cohort, extractor: Extractor, folder: Path, options: Options
) -> tuple[Hearing, list[Screened]]:
    """The screening is written before any check, so that no later fault delays a disclosure."""
    cache = extractor.cache
    llm, built_in = options.llm_reader(cache), BuiltInReader(cache, options.device).fetch()
    hearing = hear(cohort, extractor, built_in, llm)
    screening = screen_unscored(hearing, options.indicators(), extractor.problems)
    write_screening(folder, screening)
    return hearing, screening


def objections(checks: Iterable[StageResult]) -> list[StageResult]:
    return [check for check in checks if check.outcome in OBJECTIONS]


def transcript_checks(
    hearing: Hearing, validator: Validator, failures: Sequence[Problem]
) -> dict[Recording, list[StageResult]]:
    cohort = hearing.cohort
    spoken = {
        r: Spoken(r.subject, cohort.protocol.task(r.task), t.text, hearing.built_in[r].interviewer)
        for r, t in hearing.transcripts.items()
    }
    checked = checks_of(spoken, validator)
    why = {(problem.subject, problem.task): problem.reason for problem in failures}
    for recording in cohort.recordings:
        doubt = why.get((recording.subject, recording.task))
        if recording in spoken and not doubt:
            doubt = hearing.lapse(recording) or hearing.unread(hearing.transcripts[recording])
        heard = StageResult(HEARING, "unknown", doubt) if doubt else StageResult(HEARING, "passed")
        checked[recording] = [heard, *checked.get(recording, [])]
    return {recording: checked[recording] for recording in cohort.recordings}


def checks_of(
    spoken: Mapping[Recording, Spoken], validator: Validator
) -> dict[Recording, list[StageResult]]:
    verdicts = validator.validate(list(spoken.values()))
    return {
        recording: [StageResult.of(verdict, spoken[recording].text) for verdict in own]
        for recording, own in zip(spoken, verdicts, strict=True)
    }
