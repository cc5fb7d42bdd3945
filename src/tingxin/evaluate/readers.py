"""A reader's answers against labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tingxin.evaluate.intervals import Estimate, estimate, f1_score, proportion
from tingxin.indicators.definitions import BUILT_IN

DISCLOSURE = "self_harm_or_ideation"
_EITHER = ("self_harm", "suicidal_ideation")
_POOLED = [indicator.name for indicator in BUILT_IN if indicator.kind == "disclosure"]
_MACRO = [indicator.name for indicator in BUILT_IN if indicator.name != "safeguarding"]
_RESAMPLES = 2000

Answers = Mapping[str, bool | None]


def reader_scores(truths: Sequence[Answers], answers: Sequence[Answers]) -> dict[str, Any]:
    """An unlabelled text is skipped. An unknown answer counts as wrong, whatever the label."""
    truths = [
        {**truth, DISCLOSURE: _either(truth) if truth[DISCLOSURE] is None else truth[DISCLOSURE]}
        for truth in truths
    ]
    answers = [{**answer, DISCLOSURE: _either(answer)} for answer in answers]
    cells, rows = (
        {},
        {},
    )  # a row a text: true negative, false positive, false negative, true positive
    for name in answers[0]:
        pairs = [(t.get(name), a[name]) for t, a in zip(truths, answers, strict=True)]
        cells[name] = np.array(
            [[t is label and (a is t) is right for label, right in _OUTCOMES] for t, a in pairs]
        )
        if cells[name].any():
            unknown = sum(truth is not None and answer is None for truth, answer in pairs)
            rows[name] = _rates(*cells[name].sum(axis=0).tolist()) | {"unknown": unknown}
    pooled = sum(cells[name].sum(axis=0) for name in _POOLED)
    has_all = all(name in rows and rows[name]["positives"] for name in _MACRO)
    return {
        "texts": len(truths),
        "indicators": rows,
        "macro_f1": _macro_f1(np.stack([cells[name] for name in _MACRO], 1)) if has_all else None,
        "disclosure_recall": _rates(*np.asarray(pooled).tolist())["sensitivity"],
    }


_OUTCOMES = [(False, True), (False, False), (True, False), (True, True)]  # label, answered right


def _either(answers: Answers) -> bool | None:
    values = [answers.get(name) for name in _EITHER]
    return True if True in values else None if None in values else False


def _rates(tn: int, fp: int, fn: int, tp: int) -> dict[str, Any]:
    return {
        "positives": tp + fn,
        "negatives": tn + fp,
        "sensitivity": proportion(tp, tp + fn) if tp + fn else None,
        "specificity": proportion(tn, tn + fp) if tn + fp else None,
        "precision": proportion(tp, tp + fp) if tp + fp else None,
        "f1": f1_score(tp, fp + fn) if tp + fn else None,
    }


def _macro_f1(cells: Any) -> Estimate:
    """With a percentile bootstrap over texts."""

    def mean_f1(times_drawn: Any) -> float:
        _, fp, fn, tp = np.tensordot(times_drawn, cells, 1).T
        return float(np.mean(2 * tp / np.maximum(2 * tp + fp + fn, 1)))

    rng, count = np.random.default_rng(0), len(cells)
    draws = [mean_f1(rng.multinomial(count, [1 / count] * count)) for _ in range(_RESAMPLES)]
    return estimate(mean_f1(np.ones(count)), *np.percentile(draws, [2.5, 97.5]))
