"""Every table of the report as CSV, with a column for each end of an interval."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tingxin.evaluate.experiment import CROSS_VALIDATION
from tingxin.files import write_csv


def write_tables(folder: Path, results: dict[str, Any]) -> None:
    nested = {
        "metrics": ("part", "row", {CROSS_VALIDATION: results["cv"], **results["holdout"]}),
        "subgroups": ("by", "group", results["subgroups"]),
        "contributions": ("kind", "name", results["contributions"]),
        "comparisons": ("part", "against", {results["basis"]: results["comparisons"]}),
    }
    for name, (outer, inner, groups) in nested.items():
        rows = [
            {outer: group, inner: key, **figures}
            for group, members in groups.items()
            for key, figures in members.items()
        ]
        _write(folder / f"{name}.csv", [outer, inner], rows)
    _write(folder / "problems.csv", ["subject", "task", "reason"], results["problems"])


def _write(path: Path, first_columns: list[str], rows: Iterable[Mapping[str, Any]]) -> None:
    flat = [_flattened(row) for row in rows]
    header = list(dict.fromkeys([*first_columns, *(column for row in flat for column in row)]))
    write_csv(path, header, ([row.get(column) for column in header] for row in flat))


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, cell in row.items():
        parts = cell if isinstance(cell, Mapping) else {"value": cell}
        cells |= {name if part == "value" else f"{name}_{part}": parts[part] for part in parts}
    return cells
