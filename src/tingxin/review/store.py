"""Every decision ever made, in an append-only SQLite file."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote

from tingxin.errors import TingxinError

DATABASE = "review.sqlite"
VERSION = 1
_LOCK_SECONDS = 15

Kind = Literal["verdict", "mark", "note", "status"]


class Decision(NamedTuple):
    """A row of `decisions`, which schema.sql explains."""

    number: int | None  # None until it is stored
    time: str
    subject: str
    reviewer: str
    kind: Kind
    indicator: str
    place: str
    value: str
    fingerprint: str
    finding: str = ""
    quotes: str = ""


class Store:
    """A connection for each call, so that threads and other servers can share the file."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / DATABASE
        if not self._path.exists():
            self._path.touch(0o600)
        self._path.chmod(0o600)  # SQLite gives its journal the same mode
        with self._connection() as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise TingxinError(
                    f"{self._path} has version {version}, and this Tingxin reads version "
                    f"{VERSION}. Upgrade Tingxin to open it."
                )
            if version == 0:
                schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                database.executescript(f"BEGIN IMMEDIATE; {schema} COMMIT;")

    def history(self, subject: str | None = None) -> list[Decision]:
        """Of one subject or of all, oldest first."""
        with self._connection() as database:
            return _history(database, subject)

    def append(self, subject: str, decide: Callable[[list[Decision]], Sequence[Decision]]) -> None:
        """Add what `decide` makes of the subject's history, which cannot change meanwhile."""
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            slots = ", ".join("?" * len(Decision._fields))
            added = decide(_history(database, subject))
            database.executemany(f"INSERT INTO decisions VALUES ({slots})", added)

    def erase(self, subject: str) -> int:
        """Overwrite every row of a subject who withdrew, and say how many there were."""
        with self._connection() as database:
            database.execute("INSERT INTO erasing VALUES (?)", [subject])
            count = database.execute("DELETE FROM decisions WHERE subject = ?", [subject]).rowcount
            database.execute("DELETE FROM erasing")
            database.commit()
            database.execute("VACUUM")  # an index's pages can keep copies of keys that have moved
            return count

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # mode=rw: a file that has gone must not come back empty, and readable by all.
        # Not as_uri(), which gives a Windows network drive a host that SQLite refuses.
        address = f"file:{quote(bytes(self._path.resolve()))}?mode=rw"
        try:
            with closing(sqlite3.connect(address, _LOCK_SECONDS, uri=True)) as database, database:
                database.execute("PRAGMA secure_delete = ON")
                yield database
        except sqlite3.Error as error:
            raise TingxinError(f"{self._path} cannot be used: {error}.") from error


def _history(database: sqlite3.Connection, subject: str | None) -> list[Decision]:
    where, values = ("", []) if subject is None else ("WHERE subject = ?", [subject])
    rows = database.execute(f"SELECT * FROM decisions {where} ORDER BY number", values)
    return list(map(Decision._make, rows))
