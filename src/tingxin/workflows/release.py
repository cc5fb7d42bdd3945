"""`release`: a converted and validated copy of a cohort, and a reason for each exclusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from tingxin.cohort.load import load_cohort
from tingxin.cohort.subjects import Cohort, Problem, Recording
from tingxin.errors import TingxinError
from tingxin.features.extractor import Extractor
from tingxin.files import OUTPUT_MARKER, PathLike, digest, is_empty
from tingxin.folders import PRIVATE, together
from tingxin.privacy.share import Row, neutral_tasks, write_share
from tingxin.privacy.speakers import WAVLM, SpeakerModel
from tingxin.privacy.validation import Validator
from tingxin.workflows.conversion import Converter, choose_converter, convert
from tingxin.workflows.hearing import Hearing
from tingxin.workflows.options import DEFAULTS, Options, as_path
from tingxin.workflows.output import output_folder, without_withdrawn
from tingxin.workflows.release_checks import before_conversion, compare, steward_checks
from tingxin.workflows.release_record import (
    CONVERTED,
    IDS,
    SHARE,
    WITHHELD,
    assign_ids,
    record_of,
    write_record,
)
from tingxin.workflows.screening import Screened
from tingxin.workflows.validate import Validated, screen_first


@dataclass(frozen=True)
class Release:
    share: Path
    private: Path
    recordings: list[Validated]  # those that passed are shared
    results: dict[str, Any]  # as in release.json
    screening: list[Screened]
    problems: list[Problem]


def release(
    cohort: PathLike,
    out: PathLike,
    *,
    speaker_model: PathLike | None = None,
    converter: PathLike | None = None,
    withhold: Sequence[str] = (),
    options: Options = DEFAULTS,
) -> Release:
    """Write `out`/share and `out`/private. `withhold` takes "ID" or "ID/TASK", and is kept."""
    data = without_withdrawn(load_cohort(Path(cohort), as_path(options.protocol)), out)
    share, private = Path(out, SHARE), Path(out, PRIVATE)
    _check_start(data, share, private)
    chosen = choose_converter(converter, private, options)
    speakers = SpeakerModel.named(str(speaker_model or WAVLM), options.device)
    checkpoints = options.fetch(["asr"])
    with output_folder(out, data, options, PRIVATE):
        by_steward = steward_checks(data, withhold, private / WITHHELD)
        ids, cache = assign_ids(private, data), options.open_cache(private)
        validator = Validator(cache, options.device, options.llm).fetch()
        extractor = options.extractor(checkpoints, cache, data.protocol)
        hearing, screening = screen_first(data, extractor, private, options)

        audible = {r: replace(r, transcript=None) for r in data.recordings if hearing.has_speech(r)}
        found = extractor.transcripts(list(audible.values()))
        recognised = {r: found[audio] for r, audio in audible.items() if audio in found}
        checks = before_conversion(hearing, recognised, validator, extractor.problems)
        converted = _converted(chosen, hearing, extractor, private / CONVERTED, ids)
        comparison = compare(hearing, recognised, converted, speakers, extractor, options)
        recordings = [
            Validated.of(r, [*checks[r], *comparison.checks(r), *by_steward.get(r, [])])
            for r in data.recordings
        ]
        tasks = neutral_tasks(data)
        shared = {
            recording: f"{ids[recording.subject]}/{tasks[recording]}.wav"
            for recording, validated in zip(data.recordings, recordings, strict=True)
            if validated.passed
        }
        rows = [
            Row(ids[s.id], s.label, s.gender, s.age_band, s.split)
            for s in data.subjects
            if any(recording in shared for recording in s.recordings.values())
        ]
        audio = {name: converted[recording] for recording, name in shared.items()}
        made = {
            "tingxin": metadata.version("tingxin"),
            "converter": chosen.name,
            "denoise": extractor.denoise,
            "recogniser": checkpoints["asr"].as_json(),
            "speaker_model": speakers.checkpoint.as_json(),
            "checks": dict(validator.identity),
        }
        results = record_of(made, hearing, comparison, recordings, shared, screening, ids)
        with together(Path(out), [share / shared_id for shared_id in ids.values()]) as staged:
            write_share(staged / SHARE, rows, audio, data.protocol)
            write_record(staged / PRIVATE, results)
        return Release(share, private, recordings, results, screening, list(data.problems))


def _check_start(cohort: Cohort, share: Path, private: Path) -> None:
    audio = [recording.audio for recording in cohort.recordings if recording.audio]
    if not audio:
        raise TingxinError("The cohort has no audio to release, and transcripts are never shared.")
    for folder, sign in ((share, IDS), (private, OUTPUT_MARKER)):
        if any(path.resolve().is_relative_to(folder.resolve()) for path in audio):
            raise TingxinError(f"{folder} holds the cohort, which is never written to.")
        if folder.is_dir() and not is_empty(folder) and not (private / sign).exists():
            raise TingxinError(f"{folder} holds files that no release here made. Use a new folder.")


def _converted(
    converter: Converter,
    hearing: Hearing,
    extractor: Extractor,
    folder: Path,
    ids: Mapping[str, str],
) -> dict[Recording, Path]:
    """Files are named by what made them, so an interrupted run resumes and none is stale."""
    version = converter.version
    targets = {
        r: folder / ids[r.subject] / f"{digest(extractor.sound(r), version, r.task)[:20]}.wav"
        for r in hearing.cohort.recordings
        if hearing.has_speech(r)
    }
    folder.mkdir(mode=0o700, exist_ok=True)
    convert(converter, {r: path for r, path in targets.items() if not path.exists()}, extractor)
    for stale in set(folder.glob("*/*")) - set(targets.values()):
        stale.unlink()
    return {recording: path for recording, path in targets.items() if path.exists()}
