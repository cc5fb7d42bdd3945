"""The data steward's report on a release. It is drawn from release.json alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tingxin.evaluate.intervals import proportion
from tingxin.files import write_csv, write_text
from tingxin.privacy.verdict import FEWEST_WORDS, MOST_ERRORS, OBJECTIONS
from tingxin.report.pages import render
from tingxin.report.plots import as_images, voice_plots

_GROUPINGS = {"label": "Label", "gender": "Gender", "age_band": "Age"}
_STAGES = {
    "hearing": "All of it could be heard",
    "length": f"At least {FEWEST_WORDS} words",
    "relevance": "Relevant to the task",
    "personal_information": "No personal information",
    "conversion": "It could be converted",
    "intelligibility": f"At most {MOST_ERRORS:.0%} character errors after conversion",
    "voice": "No longer matches its speaker",
    "steward": "Your own reading",
}

Entry = Mapping[str, Any]


def write_steward_report(folder: Path, record: Entry) -> None:
    subjects = record["subjects"]
    recordings = [
        {**recording, "subject": subject, "objections": _objections(recording)}
        for subject in subjects
        for recording in subject["recordings"]
    ]
    write_csv(
        folder / "recordings.csv",
        ["id", "task", "shared_as", "withheld_because"],
        (
            [r["subject"]["id"], r["task"], r["shared_as"], "; ".join(map(_said, r["objections"]))]
            for r in recordings
        ),
    )
    kept = [subject for subject in subjects if _is_shared(subject)]
    peers = Counter((subject["gender"], subject["age_band"]) for subject in kept)
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for recording in recordings:
        # A stage can have two results, of a given transcript and of the audio. The last decides.
        for stage, outcome in {c["stage"]: c["outcome"] for c in recording["checks"]}.items():
            outcomes[stage][outcome] += 1
    page = render(
        "steward.html",
        record=record,
        made=record["made"],
        shared=[recording for recording in recordings if recording["shared_as"]],
        withheld=[recording for recording in recordings if not recording["shared_as"]],
        kept=kept,
        alone=sum(count == 1 and any(group) for group, count in peers.items()),
        stages=_STAGES,
        outcomes=outcomes,
        groups=list(_groups(subjects)),
        images=as_images(voice_plots([r["points"] for r in recordings if r["points"]])),
    )
    write_text(folder / "report.html", page)


def _objections(recording: Entry) -> list[Entry]:
    return [check for check in recording["checks"] if check["outcome"] in OBJECTIONS]


def _said(check: Entry) -> str:
    return f"{check['stage']}: {check['reason']}"


def _is_shared(subject: Entry) -> bool:
    return any(recording["shared_as"] for recording in subject["recordings"])


def _groups(subjects: Sequence[Entry]) -> Iterator[Entry]:
    for key, title in _GROUPINGS.items():
        members = defaultdict(list)
        for subject in subjects:
            members["unknown" if subject[key] is None else str(subject[key])].append(subject)
        for value in sorted(members, key=lambda value: (not value.startswith("under"), value)):
            own = [recording for subject in members[value] for recording in subject["recordings"]]
            withheld, count = sum(not r["shared_as"] for r in own), len(members[value])
            yield {
                "name": f"{title} {value}",
                "subjects": count,
                "lost": count - sum(map(_is_shared, members[value])),
                "recordings": len(own),
                "withheld": withheld,
                # Over subjects, since one child's recordings tend to fail together.
                "share": proportion(count * withheld / len(own), count) if own else None,
            }
