"""Plots, as SVG."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from tingxin.evaluate.controls import CONTROL_TITLES, MAJORITY
from tingxin.evaluate.experiment import Experiment
from tingxin.evaluate.intervals import proportion, refitting
from tingxin.evaluate.metrics import Scored
from tingxin.evaluate.results import part_of
from tingxin.learn.recipe import ENSEMBLE, is_vote

_ACCENT, _BRANCH, _CONTROL, _FAINT = "#0b6477", "#55616b", "#b4600a", "#b9c0c6"
_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, so the browser finds fonts for Chinese task names
    "svg.hashsalt": "tingxin",  # the same study gives the same file
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _FAINT,
}


def plots(results: dict[str, Any], experiment: Experiment) -> dict[str, str]:
    """Of the part of the experiment that the verdict rests on."""
    trials = experiment.parts[experiment.basis]
    scored = {row: experiment.scored(trials, row).known for row in (ENSEMBLE, *CONTROL_TITLES)}
    rows = part_of(results, experiment.basis)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return {
            "auc": _svg(_auc_by_row(rows)),
            "roc": _svg(_roc(scored)),
            "calibration": _svg(_calibration(scored[ENSEMBLE])),
            "confusion": _svg(_confusion(scored[ENSEMBLE])),
        }


def voice_plots(points: Sequence[Sequence[Sequence[float]]]) -> dict[str, str]:
    """`points` has each recording's place before and after conversion."""
    if not points:
        return {}
    pairs = np.array(points)
    with matplotlib.rc_context(_STYLE):
        few = np.random.default_rng(0).permutation(pairs)[:10]
        joined = _voices(few)
        joined.plot(*few.T, color=_FAINT, lw=1, zorder=0)
        return {"voices": _svg(_voices(pairs)), "pairs": _svg(joined)}


def as_images(drawn: Mapping[str, str]) -> dict[str, str]:
    """Addresses that hold the plots, so that a page needs no other file."""
    return {
        name: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        for name, svg in drawn.items()
    }


def _voices(pairs: NDArray[np.float64]) -> Axes:
    axes = _axes(4.4, 3.4)
    axes.plot(*pairs[:, 0].T, "o", ms=4, color=_ACCENT, alpha=0.7, mew=0, label="Original")
    axes.plot(*pairs[:, 1].T, "^", ms=4.5, color=_CONTROL, alpha=0.7, mew=0, label="Converted")
    axes.set(xticks=[], yticks=[])
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return axes


def _axes(width: float = 3.1, height: float = 3.1) -> Axes:
    return Figure(figsize=(width, height), layout="constrained").subplots()


def _svg(axes: Axes) -> str:
    buffer = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(
        buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return buffer.getvalue()


def _auc_by_row(rows: Mapping[str, Any]) -> Axes:
    axes = _axes(8.6, 0.7 + 0.21 * len(rows))
    for place, (name, row) in enumerate(rows.items()):
        colour = _ACCENT if is_vote(name) else _CONTROL if name in CONTROL_TITLES else _BRANCH
        axes.plot([row["auc"]["low"], row["auc"]["high"]], [place, place], color=colour, lw=1.3)
        axes.plot(
            row["auc"]["value"],
            place,
            "s" if name in CONTROL_TITLES else "o",
            color=colour,
            ms=4.5,
            clip_on=False,
        )
    axes.axvline(0.5, color=_FAINT, linestyle=":", zorder=0)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(
        xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6), xlabel="AUC with 95% interval (0.5 is chance)"
    )
    return axes


def _square(horizontal: str, vertical: str) -> Axes:
    axes = _axes()
    axes.plot([0, 1], [0, 1], color=_FAINT, linestyle=":")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=horizontal, ylabel=vertical)
    return axes


def _roc(rows: Mapping[str, Scored]) -> Axes:
    """Averaged over folds, as the AUC is."""
    axes, grid = _square("1 − specificity", "Sensitivity"), np.linspace(0, 1, 201)
    styles = iter([(_ACCENT, "-"), (_CONTROL, "--"), (_BRANCH, "-.")])
    for name, scored in rows.items():
        if name == MAJORITY:
            continue
        folds = [scored.where(scored.folds == fold) for fold in np.unique(scored.folds)]
        folds = [fold for fold in folds if fold.has_both_labels] or [scored]
        curves = [np.interp(grid, *roc_curve(fold.labels, fold.scores)[:2]) for fold in folds]
        colour, dashes = next(styles)
        label = CONTROL_TITLES.get(name, name)
        axes.plot([0, *grid], [0, *np.mean(curves, axis=0)], dashes, color=colour, label=label)
    axes.legend(loc="lower right", frameon=False, fontsize=8)
    return axes


def _calibration(scored: Scored) -> Axes:
    axes = _square("Mean score", "Share with label 1")
    bins = min(max(len(scored.scores) // 12, 2), 10)
    for members in np.array_split(np.argsort(scored.scores, kind="stable"), bins):
        share = proportion(scored.labels[members].sum(), len(members), refitting(scored.fold_count))
        score = scored.scores[members].mean()
        axes.plot([score, score], [share["low"], share["high"]], color=_ACCENT, lw=1.2)
        axes.plot(score, share["value"], "o", color=_ACCENT, ms=4.5, clip_on=False)
    return axes


def _confusion(scored: Scored) -> Axes:
    axes, counts = _axes(), np.reshape(scored.confusion(), (2, 2))
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.pcolormesh([-0.5, 0.5, 1.5], [-0.5, 0.5, 1.5], shares, cmap="Blues", vmin=0, vmax=1.15)
    for (label, predicted), count in np.ndenumerate(counts):
        colour = "white" if shares[label, predicted] > 0.65 else "black"
        axes.text(predicted, label, str(count), ha="center", va="center", size=15, color=colour)
    axes.set(xticks=[0, 1], yticks=[0, 1], ylim=(1.5, -0.5), xlabel="Prediction", ylabel="Label")
    return axes
