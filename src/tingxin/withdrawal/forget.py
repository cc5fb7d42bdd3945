"""`forget`: removing a subject who withdrew."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tingxin.errors import TingxinError
from tingxin.files import OUTPUT_MARKER, PathLike
from tingxin.folders import LOCK, PRIVATE, STAGING
from tingxin.runtime.cache import TRAINING, is_cache
from tingxin.withdrawal.holdings import ROW_FILES, Removal, in_cache, in_output
from tingxin.workflows.output import CACHES, WITHDRAWN, add_to_list, locked, read_list
from tingxin.workflows.release_record import IDS, read_ids

_UNREACHED = (
    "NOT CLEARED: this cache cannot be reached. If it has moved, add --cache with its place"
)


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
    caches = list(dict.fromkeys(folder.resolve() for folder in caches))
    with ExitStack() as locks:
        for folder in {_locked_at(folder) for folder in outputs}:
            locks.enter_context(locked(folder))
        # A study of the shared copy knows them by their new id, which is therefore the last to go.
        aliases = [name for folder in outputs if (name := read_ids(folder).get(subject))]
        held = [(alias, f, list(in_output(alias, f))) for alias in aliases for f in outputs]
        barred = [(alias, folder) for alias, folder, found in held if found]
        barred += ((subject, folder) for folder in outputs)
        removals = [removal for _, _, found in held for removal in found]
        for name in (*aliases, subject):
            removals += (removal for folder in caches for removal in in_cache(name, folder))
        removals += (removal for folder in outputs for removal in in_output(subject, folder))
        if not removals and not any(subject in read_list(f / WITHDRAWN) for f in outputs):
            raise TingxinError(
                f"{root} holds nothing of {subject!r}. Give the id exactly as the results spell "
                "it, with any leading zeros."
            )
        removals += (Removal(f, _UNREACHED, lambda: None) for f in caches if not f.is_dir())
        if not dry_run:
            for name, folder in barred:  # first, so that no run after an interruption takes them in
                add_to_list(folder / WITHDRAWN, name)
            for removal in removals:
                removal.carry_out()
        return removals


def _is_output(folder: Path) -> bool:
    """A folder that held other things first has no marker."""
    signs = (OUTPUT_MARKER, *ROW_FILES, f"{PRIVATE}/{IDS}")
    return any((folder / sign).exists() for sign in signs)


def _parts(root: Path) -> tuple[list[Path], list[Path]]:
    folders = list(_folders(root))
    caches = list(filter(is_cache, folders))
    outputs = [
        folder
        for folder in folders
        if folder not in caches
        and not (folder / PRIVATE / IDS).exists()  # a release keeps everything in there
        and (folder == root or _was_written_to(folder))
    ]
    return outputs, caches


def _was_written_to(folder: Path) -> bool:
    """It takes two signs, since a user's own folder may well have a transcripts.jsonl."""
    marks = sum((folder / name).exists() for name in (OUTPUT_MARKER, LOCK))
    return marks + any((folder / name).exists() for name in (*ROW_FILES, IDS, CACHES)) >= 2


def _folders(root: Path) -> Iterator[Path]:
    for name, subfolders, _ in os.walk(root):
        folder = Path(name)
        passed_over = {"entries", "subjects", TRAINING} if is_cache(folder) else set()
        subfolders[:] = sorted(set(subfolders) - passed_over - STAGING)
        yield folder


def _locked_at(folder: Path) -> Path:
    return folder.resolve().parent if (folder / IDS).exists() else folder.resolve()
