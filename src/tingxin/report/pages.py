"""The report and the model card."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from tingxin.cohort.statistics import Table
from tingxin.evaluate.comparison import ALPHA
from tingxin.evaluate.controls import CONTROL_TITLES
from tingxin.evaluate.experiment import CROSS_VALIDATION, Experiment
from tingxin.evaluate.metrics import METRICS
from tingxin.evaluate.results import part_of
from tingxin.files import write_text
from tingxin.learn.recipe import is_vote
from tingxin.learn.saved import Manifest
from tingxin.report import wording
from tingxin.report.figures_as_text import interval, p_value
from tingxin.report.plots import as_images, plots
from tingxin.report.tables import write_tables

_TEMPLATES = Environment(
    loader=PackageLoader("tingxin.report"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"interval": interval, "p_value": p_value, "number": format}
_TEMPLATES.tests["is_vote"] = is_vote


def write_report(
    folder: Path, results: dict[str, Any], experiment: Experiment, statistics: Sequence[Table]
) -> None:
    """report.html, which needs no other file, and its tables and plots for reuse."""
    write_tables(folder / "tables", results)
    drawn = plots(results, experiment)
    for name, svg in drawn.items():
        write_text(folder / "plots" / f"{name}.svg", svg)
    images = as_images(drawn)
    page = _render("report.html", results, experiment, images=images, statistics=statistics)
    write_text(folder / "report.html", page)


def write_model_card(
    path: Path, results: dict[str, Any], experiment: Experiment, manifest: Manifest
) -> None:
    write_text(path, _render("model-card.md", results, experiment, manifest=manifest))


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(wording=wording, **values)


def _render(template: str, results: dict[str, Any], experiment: Experiment, **more: Any) -> str:
    parts = {CROSS_VALIDATION: results["cv"], **results["holdout"]}
    return render(
        template,
        results=results,
        made=results["provenance"],
        plan=experiment.plan,
        parts={part: rows for part, rows in parts.items() if rows},
        basis=part_of(results, results["basis"]),
        methods=wording.methods(results, experiment),
        metrics=METRICS,
        controls=CONTROL_TITLES,
        alpha=ALPHA,
        **more,
    )
