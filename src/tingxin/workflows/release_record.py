"""release.json, from which the steward's report and table are drawn, and the map of ids."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, RootModel
from sklearn.decomposition import PCA

from tingxin.cohort.subjects import Cohort, Recording
from tingxin.errors import TingxinError
from tingxin.evaluate.intervals import proportion, ratio
from tingxin.files import parse, read_json, write_json
from tingxin.indicators.interviewer import as_answer
from tingxin.privacy.linkage import Linkage, link
from tingxin.privacy.share import new_id
from tingxin.report.steward import write_steward_report
from tingxin.text.locate import character_errors
from tingxin.text.spans import without
from tingxin.text.transcript import Transcript
from tingxin.workflows.hearing import Hearing
from tingxin.workflows.release_checks import Comparison
from tingxin.workflows.screening import Screened
from tingxin.workflows.validate import Validated

FORMAT = 1
SHARE, CONVERTED = "share", "converted"
RECORD, IDS, WITHHELD = "release.json", "ids.json", "withheld.json"


class _Ids(RootModel[dict[str, Annotated[str, Field(pattern="^[a-z]+$")]]]):
    """New ids name folders that get deleted, so none may be a path."""


def read_ids(private: Path) -> dict[str, str]:
    path = private / IDS
    return parse(_Ids, read_json(path), path).root if path.exists() else {}


def assign_ids(private: Path, cohort: Cohort) -> dict[str, str]:
    """A subject keeps their new id from run to run, so that a withdrawal can follow it."""
    ids = {subject.id: new_id() for subject in cohort.subjects} | read_ids(private)
    write_json(private / IDS, ids)
    return ids


def read_record(private: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(private / RECORD)
    if (found := record.get("format")) != FORMAT:
        raise TingxinError(f"{private / RECORD} has format {found!r}. Upgrade Tingxin to open it.")
    return record


def write_record(private: Path, record: dict[str, Any]) -> None:
    write_steward_report(private, record)
    write_json(private / RECORD, record)


def record_of(
    made: Mapping[str, Any],
    hearing: Hearing,
    comparison: Comparison,
    recordings: Sequence[Validated],
    shared: Mapping[Recording, str],
    screening: Sequence[Screened],
    ids: Mapping[str, str],
) -> dict[str, Any]:
    """All that is known of a subject is in their own entry, which `forget` can remove."""
    cohort, points = hearing.cohort, _points(comparison)
    validated = dict(zip(cohort.recordings, recordings, strict=True))

    def entry(recording: Recording) -> dict[str, Any]:
        path = comparison.converted.get(recording)
        transcripts = {
            "given": hearing.transcripts.get(recording) if recording.transcript else None,
            "original": comparison.words_before.get(recording),
            "converted": comparison.words_after.get(recording),
        }
        return {
            "task": recording.task,
            "shared_as": shared.get(recording),
            "converted": path and "/".join(path.parts[-3:]),
            "checks": list(map(asdict, validated[recording].checks)),
            "transcripts": {kind: said.text for kind, said in transcripts.items() if said},
            "points": points.get(recording),
        }

    after = comparison.voices_after
    return {
        "format": FORMAT,
        "made": made,
        "synthetic": cohort.protocol.synthetic,
        "threshold": comparison.voice_check.threshold,
        "linkage": {
            "original_to_original": _rates(comparison.originals),
            "converted_to_original": _rates(comparison.traced),
            "converted_to_converted": _rates(link(after, after)),
        },
        "character_errors": _character_errors(cohort, comparison),
        "subjects": [
            {
                "id": subject.id,
                "shared_id": ids[subject.id],
                "label": subject.label,
                "gender": subject.gender,
                "age_band": subject.age_band,
                "split": subject.split,
                "needs_review": screened.needs_review,
                "recordings": list(map(entry, subject.recordings.values())),
            }
            for subject, screened in zip(cohort.subjects, screening, strict=True)
        ],
        "problems": list(map(asdict, cohort.problems)),
    }


def _rates(linkage: Linkage) -> dict[str, Any] | None:
    """A speaker's recordings are alike, so each interval counts speakers and not recordings."""
    fair = linkage.independent
    if (speakers := fair.speakers_tried) < 2:
        return None
    return {
        "recordings": len(fair.trials),
        "speakers": speakers,
        "lineup": fair.lineup,
        "match_rate": proportion(fair.match_rate() * speakers, speakers),
        "equal_error_rate": proportion(fair.equal_error()[0] * speakers, speakers),
    }


def _character_errors(cohort: Cohort, comparison: Comparison) -> dict[str, Any]:
    def own_words(transcript: Transcript) -> str:
        interviewer = as_answer("", transcript, cohort.protocol.questions).interviewer
        return without(transcript.text, interviewer)

    both = [r for r in comparison.words_before if r in comparison.words_after]
    passages = {r: passage for r in both if (passage := cohort.protocol.task(r.task).passage)}
    counts = {
        name: [character_errors(passages[r], own_words(words[r])) for r in passages]
        for name, words in (
            ("passage_original", comparison.words_before),
            ("passage_converted", comparison.words_after),
        )
    }
    counts["passage_between"] = list(map(comparison.errors, passages))
    counts["all_between"] = list(map(comparison.errors, both))
    return {
        name: {"recordings": len(pairs), "rate": ratio(pairs)} for name, pairs in counts.items()
    }


def _points(comparison: Comparison) -> dict[Recording, list[list[float]]]:
    """Each voice before and after, in the plane where they spread most."""
    before, after = comparison.voices_before, comparison.voices_after
    both = [recording for recording in before if recording in after]
    if len(both) < 2:
        return {}
    voices = np.array([voices[recording] for recording in both for voices in (before, after)])
    flat = PCA(2, random_state=0).fit_transform(voices).astype(float).round(4)
    return dict(zip(both, flat.reshape(-1, 2, 2).tolist(), strict=True))
