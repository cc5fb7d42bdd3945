"""The table of subjects, as spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from tingxin.cohort.subjects import AGE_BANDS, Subject
from tingxin.errors import TingxinError
from tingxin.files import read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_BYTES = 50_000_000
_HEADER_WITHIN = 20  # rows; titles and notes may stand above it
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown", "未知"}


def _spellings(meanings: Mapping[Any, str]) -> dict[str, Any]:
    return {word: meaning for meaning, words in meanings.items() for word in words.split()}


_COLUMNS = _spellings(
    {
        "id": "id subjectid participantid 编号 編號 被试编号",
        "label": "label 标签 標籤",
        "gender": "gender sex 性别 性別",
        "age": "age 年龄 年齡",
        "age_band": "ageband 年龄段 年齡段",
        "split": "split 划分",
        "site": "site 站点",
    }
)
_LABELS = _spellings({0: "0 0.0 0.00 0,0 0,00 no false 否", 1: "1 1.0 1.00 1,0 1,00 yes true 是"})
_GENDERS = _spellings({"F": "f female girl 女 女性 女生", "M": "m male boy 男 男性 男生"})
_SPLITS = _spellings(
    {
        "train": "train training 训练 训练集",
        "dev": "dev development val valid validation 验证 验证集",
        "test": "test testing eval 测试 测试集",
    }
)


def _age(text: str) -> float:
    match = re.fullmatch(r"(\d{1,2}(?:[.,]\d+)?) ?(?:周?[岁歲]|years?|yrs?|y)?", text)
    if match is None:
        raise KeyError(text)
    age = float(match[1].replace(",", "."))
    return int(age) if age.is_integer() else age


def _age_band(text: str) -> str:
    band = " ".join(re.sub("[-–~]", " to ", text).split())
    if band not in AGE_BANDS:
        raise KeyError(text)
    return band


_VALUES: dict[str, tuple[Callable[[str], object], str]] = {
    "label": (_LABELS.__getitem__, "1 (at risk) or 0, yes or no, 是 or 否, or a blank"),
    "gender": (_GENDERS.__getitem__, "F or M, 女 or 男, or a blank; number codes differ by study"),
    "age": (_age, "years, such as 14"),
    "age_band": (_age_band, f"one of: {', '.join(AGE_BANDS)}"),
    "split": (_SPLITS.__getitem__, "train, dev or test"),
}


def clean(text: str) -> str:
    """Without full-width forms or stray spaces."""
    return unicodedata.normalize("NFKC", text).strip()


def read_table(path: Path) -> Iterator[tuple[str, Subject]]:
    """Each subject, with the place of its row for messages."""
    if path.stat().st_size > MAX_BYTES:
        raise TingxinError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table.")
    rows, header_row = _find_header(path)
    header = [_column(cell) for cell in rows[header_row]]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise TingxinError(f"{path}: two columns mean {repeated[0]!r}. Remove or rename one.")
    split_in_name = _SPLITS.get(path.stem.casefold().removeprefix("metadata_"))
    for number, row in enumerate(rows[header_row + 1 :], start=header_row + 2):
        if not any(row) or row == rows[header_row]:
            continue
        where = f"{path}, row {number}"
        if any(row[len(header) :]):
            raise TingxinError(f"{where} has more cells than the header's {len(header)}.")
        cells = {name: cell for name, cell in zip(header, row, strict=False) if name}
        if not cells.get("id"):
            raise TingxinError(f"{where} has no id. Give it one, or delete the row.")
        values: dict[str, Any] = {
            name: _value(name, cells.get(name, ""), where) for name in _VALUES
        }
        values["split"] = values["split"] or split_in_name
        band = values.pop("age_band")
        subject = Subject(cells["id"], site=cells.get("site") or None, stated_band=band, **values)
        if band and band != subject.age_band:
            raise TingxinError(f"{where}: age {subject.age} is not in the band {band!r}.")
        yield where, subject


def _value(column: str, cell: str, where: str) -> object:
    if cell.casefold() in _BLANK:
        return None
    read, expected = _VALUES[column]
    try:
        return read(cell.casefold())
    except KeyError:
        raise TingxinError(f"{where}: unknown {column} {cell!r}. Expected {expected}.") from None


def _column(cell: str) -> str | None:
    return _COLUMNS.get(re.sub(r"\(.*\)|[\s_-]", "", clean(cell).casefold()))


def _find_header(path: Path) -> tuple[list[list[str]], int]:
    """The sheet or delimiter, and the row in it, that has an id column and most known ones."""
    best: tuple[int, list[list[str]], int] = (0, [], 0)
    for grid in _grids(path):
        for index, row in enumerate(grid[:_HEADER_WITHIN]):
            columns = {_column(cell) for cell in row} - {None}
            if "id" in columns and len(columns) > best[0]:
                best = (len(columns), grid, index)
    if not best[0]:
        raise TingxinError(
            f"{path} has no column named id (or 编号) in its first {_HEADER_WITHIN} rows. "
            "Expected a header such as: id,label,gender,age"
        )
    return [[clean(cell) for cell in row] for row in best[1]], best[2]


def _grids(path: Path) -> Iterator[list[list[str]]]:
    try:
        if path.suffix.lower() == ".xlsx":
            with CalamineWorkbook.from_path(path) as book:
                for name in book.sheet_names:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                    rows = sheet.to_python(skip_empty_area=False)
                    yield [[_cell_text(cell) for cell in row] for row in rows]
        else:
            text = read_text(path)
            for delimiter in ",;\t|":
                lines = io.StringIO(text, newline="")
                yield list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except (CalamineError, csv.Error) as error:
        raise TingxinError(f"{path} cannot be read as a table: {error}") from error


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
