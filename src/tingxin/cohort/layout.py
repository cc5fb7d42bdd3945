"""Which subject and task a file belongs to."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from tingxin.cohort.cells import clean
from tingxin.cohort.kinds import stem_of
from tingxin.cohort.protocol import Protocol
from tingxin.files import OUTPUT_MARKER

UNNAMED_TASK = "answer"  # of a file whose name gives a subject only
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir"}


def walk(root: Path) -> list[Path]:
    """Files at any depth, in order, without system litter or Tingxin's own output.

    A folder that cannot be opened is listed as if it were a file, so that it gets reported.
    """
    found: list[Path] = []
    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(
        root, onerror=lambda error: found.append(Path(error.filename)), followlinks=True
    ):
        here = Path(folder)
        if here.resolve() in seen or (OUTPUT_MARKER in names and here != root):
            subfolders.clear()
            continue
        seen.add(here.resolve())
        subfolders[:] = sorted(filter(_is_users, subfolders))
        found.extend(here / name for name in sorted(filter(_is_users, names)))
    return found


def _is_users(name: str) -> bool:
    return not name.startswith((".", "~$")) and name not in _SYSTEM_FOLDERS


class Ids:
    """Finds a table's id from a file name, even after a spreadsheet dropped its leading zeros."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._exact = dict.fromkeys(ids)
        self._loose: dict[str, list[str]] = {}
        for subject in self._exact:
            self._loose.setdefault(_loose(subject), []).append(subject)

    def find(self, name: str) -> str | None:
        if name in self._exact:
            return name
        candidates = self.alike(name)
        return candidates[0] if len(candidates) == 1 else None

    def alike(self, name: str) -> list[str]:
        """The ids that are `name` but for leading zeros or letter case."""
        return self._loose.get(_loose(name), [])


def _loose(name: str) -> str:
    return name.lstrip("0") or "0" if name.isdecimal() else name.casefold()


def listed_owner(path: Path, ids: Ids, root: Path, protocol: Protocol) -> tuple[str, str] | None:
    """The id, as the file spells it, and the task's name. None if it is no listed subject's."""
    stem, folder = clean(stem_of(path)), "" if path.parent == root else clean(path.parent.name)
    splits = [(stem[: cut.start()], stem[cut.end() :]) for cut in re.finditer("[-_](?=.)", stem)]
    named = next(((name, task) for name, task in reversed(splits) if ids.find(name)), None)
    if folder and ids.find(folder):
        # With ids such as 1 and 2, a folder of task 1 looks like a subject's.
        clear = named and (
            named[0] == folder or named[1] == folder or protocol.task_named(named[1])
        )
        return named if clear else (folder, stem)
    # "0099/1.wav" is task 1 of somebody unlisted, not subject 1's answer.
    if ids.find(stem) and not (folder and (protocol.task_named(stem) or folder.isdecimal())):
        return stem, protocol.task_named(folder) or UNNAMED_TASK
    return named


def unlisted_owner(path: Path, protocol: Protocol, in_own_folder: bool) -> tuple[str, str]:
    """The id and the task's name when there is no table to say which ids exist."""
    stem, folder = clean(stem_of(path)), clean(path.absolute().parent.name)

    def names_task(subject: str, name: str) -> bool:
        # SW1's 0006-1 is a task, but child-1 and child-2 are two children.
        return bool(protocol.task_named(name)) and (subject.isdecimal() or not name.isdecimal())

    if (named := re.fullmatch("(.+)[-_](.+)", stem)) and names_task(named[1], named[2]):
        return named[1], named[2]
    if in_own_folder or names_task(folder, stem):
        return folder, stem.removeprefix(f"{folder}-")
    return stem, UNNAMED_TASK
