"""Numbers as readers see them."""

from collections.abc import Mapping
from typing import Any


def interval(estimate: Mapping[str, Any] | None, style: str = "z.2f") -> str:
    if estimate is None:
        return "n/a"
    value, low, high = (format(estimate[end], style) for end in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
