"""The table of subjects, as spreadsheets save it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from tingxin.cohort.cells import SPLITS, clean, column_named, subject_id, value
from tingxin.cohort.sheets import Rows, sheets
from tingxin.cohort.subjects import Split, Subject
from tingxin.errors import TingxinError, UnreadableError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".et")
_HEADER_WITHIN = 20  # rows; titles and notes may stand above it


@dataclass(frozen=True)
class _Header:
    sheet: str
    number: int  # of its row
    columns: list[str | None]
    below: Rows

    @property
    def known(self) -> int:
        return sum(column is not None for column in self.columns)


def read_table(path: Path) -> Iterator[tuple[str, Subject]]:
    """Each subject, with the place of its row for messages."""
    header = _best_header(path)
    columns = header.columns
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise TingxinError(f"{path}: two columns mean {repeated[0]!r}. Remove or rename one.")
    split_in_name = SPLITS.get(path.stem.casefold().removeprefix("metadata_"))
    for number, row in enumerate(header.below, start=header.number + 1):
        # Empty, or only a rule such as ----- or ```.
        if not any(map(str.isalnum, "".join(row))):
            continue
        where = f"{path}, row {number}"
        if any(map(clean, row[len(columns) :])):
            raise TingxinError(f"{where} has more cells than the header's {len(columns)}.")
        cells = {name: clean(cell) for name, cell in zip(columns, row, strict=False) if name}
        if column_named(cells.get("id", "")) != "id":  # the header again, in tables pasted together
            yield where, _subject(cells, split_in_name, where)


def lists_subjects(path: Path) -> bool:
    """Whether a table has a heading that a cohort's would have, or may have for all we can read."""
    try:
        return any(True for _ in _headers(path))
    except UnreadableError:
        return True


def _subject(cells: Mapping[str, str], default_split: Split | None, where: str) -> Subject:
    name = subject_id(cells.get("id", ""), where)
    label, gender, age, band, split = (
        value(column, cells.get(column, ""), where)
        for column in ("label", "gender", "age", "age_band", "split")
    )
    site = cells.get("site") or None
    subject = Subject(name, label, gender, age, split or default_split, site, stated_band=band)
    if band and band != subject.age_band:
        raise TingxinError(f"{where}: age {age} is not in the band {band!r}.")
    return subject


def _best_header(path: Path) -> _Header:
    """The row, of any sheet or delimiter, that has an id column and most known ones."""
    headers = [header for header in _headers(path) if "id" in header.columns]
    if not headers:
        raise TingxinError(
            f"{path} has no column named id (or 编号) in its first {_HEADER_WITHIN} rows. "
            "Expected a header such as: id,label,gender,age"
        )
    best = max(headers, key=lambda header: header.known)
    for other in headers:
        if other.sheet != best.sheet and other.known == best.known:
            raise TingxinError(
                f"{path}: sheets {best.sheet!r} and {other.sheet!r} both list subjects. "
                "Put them on one sheet, or hide the one that is not meant."
            )
    return best


def _headers(path: Path) -> Iterator[_Header]:
    for sheet, rows in sheets(path):
        top = list(islice(rows, _HEADER_WITHIN))
        for number, row in enumerate(top, start=1):
            if any(columns := [column_named(cell) for cell in row]):
                yield _Header(sheet, number, columns, chain(top[number:], rows))
