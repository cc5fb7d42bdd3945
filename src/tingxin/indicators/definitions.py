"""The indicators. They are data, so that a study can add its own."""

from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import Field

from tingxin.errors import TingxinError
from tingxin.files import Strict, read_toml


class Indicator(Strict):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    title: str
    title_zh: str = ""
    kind: Literal["disclosure", "strain", "protective"]
    counts: str
    does_not_count: str = ""


class _Definitions(Strict):
    indicators: tuple[Indicator, ...]


BUILT_IN = read_toml(Path(__file__).with_suffix(".toml"), _Definitions).indicators


def load_indicators(own: Path | None = None) -> tuple[Indicator, ...]:
    """The built-in seven, then a study's own."""
    indicators = BUILT_IN + (read_toml(own, _Definitions).indicators if own else ())
    for name, count in Counter(indicator.name for indicator in indicators).items():
        if count > 1:
            raise TingxinError(f"{own}: there already is an indicator {name!r}. Use another name.")
    return indicators
