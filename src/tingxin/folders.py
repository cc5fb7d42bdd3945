"""Folders that a killed command leaves in order: locks, leftovers, and results as a set."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock

from tingxin.files import UNFINISHED, leftovers

LOCK = ".lock"
SCREENING = "screening.jsonl"  # what every command that reads answers leaves
PRIVATE = "private"  # a release's folder for everything but what is shared
_STAGED = f".results{UNFINISHED}"
_READY = ".results.ready"  # all written, and on their way into the folder
STAGING = {_STAGED, _READY}
_OBSOLETE = ".obsolete"  # an empty file that says to delete its namesake


def lock_on(folder: Path) -> BaseFileLock:
    """The system releases it when its process dies, so none is ever stale."""
    return FileLock(folder / LOCK, mode=0o600)


def recover(folder: Path) -> None:
    """Clear what a killed command left half written, and put in place what it had finished.

    The caller holds the lock.
    """
    deeper = (path for path in leftovers(folder, "*/") if not (path.parent / LOCK).exists())
    delete(*leftovers(folder), *deeper)
    _put_in_place(folder)


@contextmanager
def together(folder: Path, obsolete: Iterable[Path] = ()) -> Iterator[Path]:
    """A place to write files that then go into `folder` as a set, while the `obsolete` ones go.

    Until all are written, the earlier set is untouched. It never stands beside a new file.
    """
    staged = folder / _STAGED
    staged.mkdir(mode=0o700)
    try:
        yield staged
        for path in filter(Path.exists, obsolete):
            note = staged / f"{path.relative_to(folder)}{_OBSOLETE}"
            note.parent.mkdir(mode=0o700, exist_ok=True)
            note.touch(0o600)
        staged.rename(folder / _READY)
    finally:
        delete(staged)
    _put_in_place(folder)


def delete(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _put_in_place(folder: Path) -> None:
    """It needs no new space, and can be stopped anywhere and repeated."""
    if not (ready := folder / _READY).exists():
        return
    for path in sorted(filter(Path.is_file, ready.rglob("*"))):
        if path.suffix == _OBSOLETE:
            delete(folder / path.relative_to(ready).with_suffix(""), path)
        else:
            (folder / path.relative_to(ready)).unlink(missing_ok=True)
    _move_into(folder, ready)


def _move_into(target: Path, source: Path) -> None:
    for path in sorted(source.iterdir()):
        if (target / path.name).is_dir():
            _move_into(target / path.name, path)
        else:
            shutil.move(path, target / path.name)
    source.rmdir()
