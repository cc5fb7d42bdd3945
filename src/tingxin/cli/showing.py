"""Results for a terminal. Data goes to standard output and remarks to standard error."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tingxin.cohort.statistics import Table
from tingxin.cohort.subjects import Problem
from tingxin.files import to_json
from tingxin.folders import SCREENING
from tingxin.report.figures_as_text import interval

if TYPE_CHECKING:
    from tingxin.workflows.screening import Screened
    from tingxin.workflows.study import Study
    from tingxin.workflows.validate import Validated


def say(text: str, err: bool = False) -> None:
    """Control characters in an id or a file name must not reach the terminal."""
    click.echo(
        "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text), err=err
    )


def command(*arguments: object) -> str:
    """A command to paste, which works though the environment was never activated."""
    program = (
        "tingxin"
        if shutil.which("tingxin")
        else shutil.which("tingxin", path=Path(sys.executable).parent)
    )
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([program or "tingxin", *map(str, arguments)])


def show_json(values: Iterable[object]) -> None:
    for value in values:
        # Bytes, so that it is UTF-8 in any locale.
        click.echo(to_json(value).encode(errors="backslashreplace"))


def show_table(table: Table) -> None:
    if not table.rows:
        return
    lines = [[str(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say(table.title)
    for first, *others in lines:
        say("  ".join(["", first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]))
    say("")


def show_problems(problems: Sequence[Problem], err: bool = True) -> None:
    if problems:
        heading = f"{len(problems)} problem{'s' * (len(problems) > 1)}:"
        say("\n  ".join([heading, *map(str, problems)]), err)


def show_review_count(subjects: Sequence["Screened"], folder: Path) -> None:
    count = sum(subject.needs_review for subject in subjects)
    say(f"{count} of {len(subjects)} subjects need review by a person: {folder / SCREENING}")


def show_study(study: "Study") -> None:
    show_problems(study.problems)
    parts = {"cross-validation": study.results["cv"], **study.results["holdout"]}
    rows = [
        (part, *(interval(table["ensemble"][name]) for name in ("balanced_accuracy", "auc")))
        for part, table in parts.items()
        if table
    ]
    show_table(Table("Ensemble, with 95% intervals", ["", "Balanced accuracy", "AUC"], rows))
    if lost := study.results["reduced"].get("ensemble"):
        say(f"The vote is reduced: it ran without {', '.join(lost)}.")
    say(study.performance.note)
    say(f"Report: {study.folder / 'report.html'}")
    show_review_count(study.screening, study.folder)


def show_validated(recordings: Sequence["Validated"], verb: str) -> None:
    for problem in (problem for recording in recordings for problem in recording.problems):
        say(str(problem), err=True)
    say(f"{sum(one.passed for one in recordings)} of {len(recordings)} recordings {verb}")


def show_reader_scores(scores: dict[str, Any]) -> None:
    rates = ("sensitivity", "specificity", "f1")
    rows = [
        (
            name,
            row["positives"],
            row["negatives"],
            row["unknown"],
            *(interval(row[r]) for r in rates),
        )
        for name, row in scores["indicators"].items()
    ]
    header = ["", "Yes", "No", "Unknown", "Sensitivity", "Specificity", "F1"]
    show_table(Table(f"{scores['texts']} texts, with 95% intervals", header, rows))
    if scores["macro_f1"]:
        say(f"Macro F1 of the paper's five and ideation: {interval(scores['macro_f1'])}")
    if scores["disclosure_recall"]:
        say(f"Recall of the three disclosures together: {interval(scores['disclosure_recall'])}")
