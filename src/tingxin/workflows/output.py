"""An output folder: who may write to it, and whom it must not take in again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import Timeout
from pydantic import RootModel

from tingxin.cohort.subjects import Cohort, Problem
from tingxin.errors import TingxinError
from tingxin.files import OUTPUT_MARKER, PathLike, parse, private_folder, read_json, write_json
from tingxin.folders import PRIVATE, lock_on, recover
from tingxin.workflows.options import Options

WITHDRAWN = "withdrawn.json"
CACHES = "caches.json"  # those outside the folder, so that `forget` can reach them


@contextmanager
def output_folder(
    out: PathLike, cohort: Cohort, options: Options, part: str = ""
) -> Iterator[Path]:
    """An owner-only folder, or this part of it, that no other command is writing to."""
    root = Path(out)
    inputs = {path.parent for r in cohort.recordings for path in (r.audio, r.transcript) if path}
    inputs, here = {path.resolve() for path in inputs}, root.resolve()
    if cohort.root and here in {cohort.root.resolve(), *inputs}:
        raise TingxinError(f"{root} holds the cohort, which is never written to. Use a new folder.")
    with locked(private_folder(root)):
        is_inside = cohort.root and here.is_relative_to(cohort.root.resolve())
        if is_inside and not any(path.is_relative_to(here) for path in inputs):
            (root / OUTPUT_MARKER).touch(0o600)  # whatever else it holds, or it joins the cohort
        if not _withdrawn(root).isdisjoint(subject.id for subject in cohort.subjects):
            raise TingxinError(f"A subject has just withdrawn from {root}. Run the command again.")
        folder = private_folder(root / part)
        if options.cache:
            add_to_list(folder / CACHES, str(Path(options.cache).resolve()))
        yield folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = lock_on(folder)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise TingxinError(f"Another command is writing to {folder}. Wait for it to end.") from None
    try:
        recover(folder)
        yield
    finally:
        lock.release()


def without_withdrawn(cohort: Cohort, out: PathLike) -> Cohort:
    withdrawn = _withdrawn(Path(out))
    left_out = [
        Problem(subject.id, None, "withdrew from the study, and is left out")
        for subject in cohort.subjects
        if subject.id in withdrawn
    ]
    return replace(
        cohort,
        subjects=tuple(subject for subject in cohort.subjects if subject.id not in withdrawn),
        problems=(*(p for p in cohort.problems if p.subject not in withdrawn), *left_out),
    )


def read_list(path: Path) -> list[str]:
    return parse(RootModel[list[str]], read_json(path), path).root if path.exists() else []


def add_to_list(path: Path, entry: str) -> None:
    if entry not in (entries := read_list(path)):
        write_json(path, [*entries, entry])


def _withdrawn(folder: Path) -> set[str]:
    return {*read_list(folder / WITHDRAWN), *read_list(folder / PRIVATE / WITHDRAWN)}
