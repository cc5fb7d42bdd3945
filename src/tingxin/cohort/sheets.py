"""The cells of a CSV file or a workbook, as text."""

import csv
import datetime
import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from tingxin.errors import UnreadableError
from tingxin.files import MB, check_size, read_text

MAX_BYTES = 50 * MB
MAX_UNPACKED_BYTES = 200 * MB
MAX_ROWS = 100_000
MAX_CELLS = 10_000_000
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx; .xls and WPS's .et

Rows = Iterator[list[str]]


def sheets(path: Path) -> Iterator[tuple[str, Rows]]:
    """Each visible sheet by name; or, unnamed, a text file's rows under each delimiter."""
    check_size(path, MAX_BYTES)
    # By content, since exports are often named for another format than they have.
    with path.open("rb") as file:
        is_workbook = file.read(4) in _WORKBOOK_MAGIC
    if is_workbook:
        yield from _workbook(path)
    else:
        text = read_text(path)
        for delimiter in ",;\t|":
            yield "", _delimited(text, delimiter, path)


def _delimited(text: str, delimiter: str, path: Path) -> Rows:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from islice(rows, MAX_ROWS)
        if any(map(any, rows)):
            raise UnreadableError(f"{path} is over the limit of {MAX_ROWS:,} rows.")
    except csv.Error as error:
        raise UnreadableError(
            f"{path}, line {rows.line_num}: {error}. Is a quotation mark left open above it?"
        ) from error


def _workbook(path: Path) -> Iterator[tuple[str, Rows]]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise UnreadableError(
                        f"{path} is over the limit of {MAX_UNPACKED_BYTES // MB} MB when unpacked."
                    )
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                    yield sheet.name, _sheet_rows(cells, path)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableError(
            f"{path} cannot be read as a workbook ({error}). "
            "Save it again as .xlsx or CSV, without a password."
        ) from error


def _sheet_rows(sheet: CalamineSheet, path: Path) -> Rows:
    last_row, last_column = sheet.end or (0, 0)
    if last_row >= MAX_ROWS or (last_row + 1) * (last_column + 1) > MAX_CELLS:
        raise UnreadableError(
            f"{path}: sheet {sheet.name!r} reaches row {last_row + 1:,}, column "
            f"{last_column + 1:,}. The limit is {MAX_ROWS:,} rows and {MAX_CELLS:,} cells."
        )
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A cell merged down several rows is stored in the first, but is meant for them all.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    for row in rows:
        yield list(map(_cell_text, row))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # all the digits that a spreadsheet keeps
    if isinstance(cell, datetime.date):
        return f"{cell:%Y-%m-%d}"
    return cell.value if isinstance(cell, CellError) else str(cell)
