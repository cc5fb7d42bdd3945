"""The folder that leaves the building: a cohort with nothing in it that points back."""

import os
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tingxin.cohort.layout import UNNAMED_TASK
from tingxin.cohort.protocol import SW1, Protocol
from tingxin.cohort.subjects import Cohort, Recording
from tingxin.files import replacing, to_json, write_csv, write_text

TABLE = "subjects.csv"
_LETTERS = "bcdfghjkmnpqrstvwxz"  # no word, and nothing that a spreadsheet takes for a number
# Files' times would give away the order of the original ids. Zip files need 1980 or later.
_NO_TIME = (946_728_000, 946_728_000)
_PLAIN_WORD = re.compile(r"[^\W\d_]*\d?")
_README = """# A voice-converted cohort

These recordings are voice-converted, **not anonymous**. The timbre was replaced, and the words,
timing and intonation were kept, so somebody who knows a speaker may still recognise them.

`subjects.csv` has a row for each subject, and `{id}/{task}.wav` are their recordings. Some were
withheld, short answers among them, so this is not a random sample of the original cohort. A subject
may withdraw at any time: if the study gives you their id, delete their folder and their row.

`tingxin study` reads this folder as it is.
"""


class Row(NamedTuple):
    id: str
    label: int | None
    gender: str | None
    age_band: str | None
    split: str | None


def new_id() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(10))


def neutral_tasks(cohort: Cohort) -> dict[Recording, str]:
    """Outside the protocol, a task's name is whatever followed the id: a site, a date or a name."""
    held_by = Counter(recording.task for recording in cohort.recordings)
    sites = {subject.site.casefold() for subject in cohort.subjects if subject.site}
    harmless = {*cohort.protocol.tasks, UNNAMED_TASK} | {
        task
        for task in cohort.tasks
        if held_by[task] > 1
        and _PLAIN_WORD.fullmatch(task)
        and not any(site in task.casefold() for site in sites if len(site) > 1)
    }
    names = {recording: recording.task for recording in cohort.recordings}
    for subject in cohort.subjects:
        others = [r for r in subject.recordings.values() if r.task not in harmless]
        names |= {recording: f"unnamed{n}" for n, recording in enumerate(others, start=1)}
    return names


def write_share(
    folder: Path, rows: Sequence[Row], audio: Mapping[str, Path], protocol: Protocol
) -> None:
    """`audio` gives each file's source by its path in `folder`, which is new."""
    folder.mkdir(mode=0o700)
    for name in sorted(audio):
        with replacing(folder / name) as temporary:
            shutil.copyfile(audio[name], temporary)
    write_text(folder / "README.md", _README)
    write_text(folder / "protocol.toml", _as_toml(protocol))
    write_csv(folder / TABLE, Row._fields, sorted(rows))
    for path in folder.rglob("*"):
        os.utime(path, _NO_TIME)


def _as_toml(protocol: Protocol) -> str:
    """JSON's strings, lists and booleans are TOML's too."""
    lines = [f"{key} = {to_json(getattr(protocol, key))}" for key in ("languages", "synthetic")]
    for name, task in protocol.tasks.items():
        if task != SW1.tasks.get(name):
            fields = task.model_dump(exclude={"aliases"})
            lines += ["", f"[tasks.{to_json(name)}]"]
            lines += (f"{key} = {to_json(value)}" for key, value in fields.items())
    return "\n".join(lines) + "\n"
