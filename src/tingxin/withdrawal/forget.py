"""`forget`: removing a subject who withdrew."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tingxin.errors import TingxinError
from tingxin.files import OUTPUT_MARKER, PathLike
from tingxin.folders import STAGING, was_interrupted
from tingxin.runtime.cache import TRAINING, is_cache
from tingxin.withdrawal.holdings import ROW_FILES, Removal, in_cache, in_output
from tingxin.workflows.output import CACHES, PRIVATE, WITHDRAWN, add_to_list, locked, read_list
from tingxin.workflows.release_record import IDS


def forget(
    subject: str, out: PathLike, *, cache: PathLike | None = None, dry_run: bool = False
) -> list[Removal]:
    """Remove the subject from an output folder, those inside it and the caches that they used.

    Returns what was done or, with `dry_run`, what would be. An interrupted call can be repeated.
    """
    root = Path(out)
    if not _is_output(root) and not is_cache(root):
        raise TingxinError(
            f"{root} is not a folder that Tingxin wrote. Expected a command's --out."
        )
    if cache is not None and not is_cache(Path(cache)):
        raise TingxinError(f"{cache} is not a cache. Expected the folder given as --cache.")
    outputs, caches = _parts(root)
    caches += (Path(name) for folder in outputs for name in read_list(folder / CACHES))
    caches += [] if cache is None else [Path(cache)]
    with ExitStack() as locks:
        for folder in {_locked_at(folder) for folder in outputs}:
            locks.enter_context(locked(folder))
        removals = [removal for folder in outputs for removal in in_output(subject, folder)]
        for folder in dict.fromkeys(folder.resolve() for folder in caches):
            removals += in_cache(subject, folder)
        if not removals and not any(subject in read_list(f / WITHDRAWN) for f in outputs):
            raise TingxinError(
                f"{root} holds nothing of {subject!r}. Give the id exactly as the results spell "
                "it, with any leading zeros."
            )
        if not dry_run:
            for folder in outputs:  # first, so that no run after an interruption takes them in
                add_to_list(folder / WITHDRAWN, subject)
            for removal in removals:
                removal.carry_out()
        return removals


def _is_output(folder: Path) -> bool:
    """A folder that held other things first has no marker."""
    signs = (OUTPUT_MARKER, *ROW_FILES, f"{PRIVATE}/{IDS}")
    return any((folder / sign).exists() for sign in signs)


def _parts(root: Path) -> tuple[list[Path], list[Path]]:
    outputs, caches = [], []
    for folder in _folders(root):
        if is_cache(folder):
            caches.append(folder)
        holds_rows = any((folder / name).exists() for name in (*ROW_FILES, IDS))
        if holds_rows or was_interrupted(folder):
            outputs.append(folder)
    if not outputs and not is_cache(root):  # its first run never finished
        outputs.append(root)
    return outputs, caches


def _folders(root: Path) -> Iterator[Path]:
    for name, subfolders, _ in os.walk(root):
        folder = Path(name)
        passed_over = {"entries", "subjects", TRAINING} if is_cache(folder) else set()
        subfolders[:] = sorted(set(subfolders) - passed_over - STAGING)
        yield folder


def _locked_at(folder: Path) -> Path:
    return folder.resolve().parent if (folder / IDS).exists() else folder.resolve()
