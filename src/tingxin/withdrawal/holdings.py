"""Every place where a folder holds something of a subject, and how to take it out."""

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import escape

from tingxin.errors import TingxinError
from tingxin.files import read_json, replacing, write_bytes, write_json
from tingxin.folders import SCREENING, delete
from tingxin.learn.saved import MANIFEST, mark_for_retraining
from tingxin.privacy.share import TABLE
from tingxin.review.store import DATABASE, Store
from tingxin.runtime.cache import TRAINING, files_of
from tingxin.runtime.checkpoints import ROLES
from tingxin.workflows.release_record import (
    CONVERTED,
    IDS,
    RECORD,
    SHARE,
    read_ids,
    read_record,
    write_record,
)
from tingxin.workflows.study_outputs import SUBMISSIONS

# JSON Lines files, with the key that names each line's subject.
ROW_FILES = {
    SCREENING: "id",
    "transcripts.jsonl": "id",
    "validation.jsonl": "id",
    "problems.jsonl": "subject",
}
_FEATURES = [f"features/{role}.npz" for role in ROLES]


@dataclass(frozen=True)
class Removal:
    path: Path
    what: str
    carry_out: Callable[[], object] = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.path}: {self.what}"


def in_output(subject: str, folder: Path) -> Iterator[Removal]:
    """Whatever says where other things are comes after them, so that a second try finds all."""
    yield from _in_release(subject, folder)
    for name, key in ROW_FILES.items():
        yield from _lines(folder / name, partial(_json_names, key, subject))
    for name in _FEATURES:
        yield from _in_features(subject, folder / name)
    yield from _in_study(subject, folder)
    if (folder / DATABASE).exists() and (history := Store(folder).history(subject)):
        erase = partial(Store(folder).erase, subject)
        yield Removal(folder / DATABASE, _count(len(history), "review decision"), erase)


def in_cache(subject: str, folder: Path) -> Iterator[Removal]:
    if files := files_of(folder, subject):
        if (folder / TRAINING).exists():
            yield _deletion(
                folder / TRAINING, "fine-tuning's saved progress, which may rest on them"
            )
        what = "their transcripts, features and LLM replies"
        yield Removal(folder, what, partial(delete, *files))


def _in_release(subject: str, private: Path) -> Iterator[Removal]:
    ids = read_ids(private)
    if (shared_id := ids.pop(subject, None)) is None:
        return
    share = private.resolve().parent / SHARE
    if (share / shared_id).exists():
        yield _deletion(share / shared_id, "their shared recordings")
    yield from _lines(share / TABLE, partial(_csv_names, shared_id))
    if (private / CONVERTED / shared_id).exists():
        yield _deletion(private / CONVERTED / shared_id, "their converted recordings")
    if (private / RECORD).exists():
        record = read_record(private)
        rest = _without(record, "subjects", "id", subject)
        if (rest := _without(rest, "problems", "subject", subject)) != record:
            what = "their entry, here and in the steward's report and table"
            yield Removal(private / RECORD, what, partial(write_record, private, rest))
    what = f"their new id. Ask everyone who has a copy of the release to delete {shared_id}"
    yield Removal(private / IDS, what, partial(write_json, private / IDS, ids))


def _in_study(subject: str, folder: Path) -> Iterator[Removal]:
    if not (predictions := folder / "predictions.csv").exists():
        return
    model, is_theirs = folder / "model", partial(_csv_names, subject)
    for line in filter(is_theirs, predictions.read_bytes().splitlines()):
        _, split, label, fold, *_ = _cells(line)
        if (fold or (label and split == "train")) and (model / MANIFEST).exists():
            what = "trained on them, so it is marked as needing retraining"
            if read_json(model / MANIFEST).get("holds_subjects_features"):
                what += ". Until then it may hold their features, as support vectors"
            yield Removal(model, what, partial(mark_for_retraining, model))
    if (path := folder / "results.json").exists():
        results = read_json(path)
        if (rest := _without(results, "problems", "subject", subject)) != results:
            yield Removal(path, "their problems", partial(write_json, path, rest))
    yield from _lines(folder / "tables" / "problems.csv", is_theirs)
    problem_row = f'<tr><th scope="row">{escape(subject)}</th><th>'.encode()
    yield from _lines(folder / "report.html", lambda line: line.startswith(problem_row))
    for path in (folder / name for name in SUBMISSIONS.values() if (folder / name).exists()):
        if subject in (answers := read_json(path)):
            del answers[subject]
            yield Removal(path, "their prediction", partial(write_json, path, answers))
    yield from _lines(predictions, is_theirs)


def _in_features(subject: str, path: Path) -> Iterator[Removal]:
    def remove() -> None:
        with np.load(path) as arrays:
            rest = {name: array[~theirs] for name, array in arrays.items()}
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, **rest)

    if path.exists():
        with np.load(path) as arrays:
            theirs = arrays["id"] == subject
        if theirs.any():
            yield Removal(path, _count(theirs.sum(), "embedding"), remove)


def _lines(path: Path, is_theirs: Callable[[bytes], bool]) -> Iterator[Removal]:
    """Everybody else's lines stay as they are, byte for byte."""
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    try:
        rest = [line for line in lines if not (line.strip() and is_theirs(line))]
    except (ValueError, LookupError, TypeError, csv.Error):
        raise TingxinError(
            f"{path} is damaged, so their part of it cannot be found. Delete it and run again."
        ) from None
    if removed := len(lines) - len(rest):
        yield Removal(path, _count(removed, "row"), partial(write_bytes, path, b"".join(rest)))


def _json_names(key: str, subject: str, line: bytes) -> bool:
    return bool(json.loads(line)[key] == subject)


def _csv_names(subject: str, line: bytes) -> bool:
    # An id that could pass for a formula is written after an apostrophe.
    return _cells(line)[:1] in ([subject], [f"'{subject}"])


def _cells(line: bytes) -> list[str]:
    return next(csv.reader([line.decode(errors="replace")]))


def _without(data: dict[str, Any], part: str, key: str, subject: str) -> dict[str, Any]:
    return data | {part: [entry for entry in data[part] if entry[key] != subject]}


def _deletion(path: Path, what: str) -> Removal:
    return Removal(path, what, partial(delete, path))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (int(number) > 1)}"
