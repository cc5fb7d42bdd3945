"""Results of model work, keyed by content, checkpoint and settings."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.files import digest, leftovers, private_folder, write_bytes
from tingxin.folders import lock_on, recover

TRAINING = "training"  # the folder in a cache where fine-tuning keeps its progress


class Cache:
    """`entries/` holds the results, and `subjects/` records whose each one is.

    With no folder, entries live in memory and nothing is left behind. A damaged entry fails its
    zip checksum and counts as missing. Commands can share a folder: they take turns to write.
    Make keys with `tingxin.files.digest`.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder and private_folder(folder)
        self._memory: dict[str, NDArray[Any]] = {}
        if folder:
            (entries := folder / "entries").mkdir(mode=0o700, exist_ok=True)
            self._turn = lock_on(entries)
            with self._turn:
                recover(entries)

    def get_array(self, key: str, subject: str) -> NDArray[Any] | None:
        if self.folder is None:
            return self._memory.get(key)
        try:
            with zipfile.ZipFile(self.folder / "entries" / f"{key}.npz") as entry:
                value: NDArray[Any] = np.load(io.BytesIO(entry.read("value.npy")))
        except Exception:  # zipfile has a different error for each kind of damage
            return None
        self._record_owner(self.folder, key, subject)
        return value

    def put_array(self, key: str, subject: str, value: NDArray[Any]) -> None:
        if self.folder is None:
            self._memory[key] = value
            return
        # The owner comes first, so that a crash never leaves an entry that is nobody's.
        self._record_owner(self.folder, key, subject)
        buffer = io.BytesIO()
        np.savez(buffer, value=value)
        path = self.folder / "entries" / f"{key}.npz"
        with self._turn:
            # Another command may be reading its own result, which Windows would not let us replace.
            if self.get_array(key, subject) is None:
                write_bytes(path, buffer.getvalue(), durable=False)

    def get_json(self, key: str, subject: str) -> Any:
        value = self.get_array(key, subject)
        return None if value is None else json.loads(value.tobytes())

    def put_json(self, key: str, subject: str, value: object) -> None:
        self.put_array(key, subject, np.frombuffer(json.dumps(value).encode(), np.uint8))

    @staticmethod
    def _record_owner(folder: Path, key: str, subject: str) -> None:
        marker = _owned(folder, subject) / key
        if not marker.exists():
            for parent in (marker.parent.parent, marker.parent):
                parent.mkdir(mode=0o700, exist_ok=True)
            marker.touch(0o600)


def is_cache(folder: Path) -> bool:
    return (folder / "subjects").is_dir() and (folder / "entries").is_dir()


def keys_of(folder: Path, subject: str) -> list[str]:
    return sorted(marker.name for marker in _owned(folder, subject).glob("*"))


def files_of(folder: Path, subject: str) -> list[Path]:
    """A subject's entries, whole or half written, and last the record that they are theirs."""
    if not (owned := _owned(folder, subject)).exists():
        return []
    keys = keys_of(folder, subject)
    parts = [path for path in leftovers(folder / "entries") if path.name.split(".")[1] in keys]
    return [*(folder / "entries" / f"{key}.npz" for key in keys), *parts, owned]


def _owned(folder: Path, subject: str) -> Path:
    return folder / "subjects" / digest(subject)[:16]
