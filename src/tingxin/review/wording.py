"""Everything that the pages say, in English and Simplified Chinese."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import RootModel

from tingxin.files import read_toml
from tingxin.indicators.definitions import Indicator

LANGUAGES = ("en", "zh")
PHRASES = read_toml(Path(__file__).with_suffix(".toml"), RootModel[dict[str, tuple[str, str]]]).root


@dataclass(frozen=True)
class Wording:
    language: str

    def __call__(self, key: str, **values: object) -> str:
        return PHRASES[key][LANGUAGES.index(self.language)].format(**values)

    def title(self, indicator: Indicator) -> str:
        return (self.language == "zh" and indicator.title_zh) or indicator.title

    def definition(self, indicator: Indicator) -> str:
        key = f"definition.{indicator.name}"
        if self.language == "zh" and key in PHRASES:
            return self(key)
        if not indicator.does_not_count:
            return indicator.counts
        return f"{indicator.counts} {self('does_not_count')}{indicator.does_not_count}"

    def task(self, name: str) -> str:
        return self(f"task.{name}") if f"task.{name}" in PHRASES else name

    def doubt(self, code: str) -> str:
        return self(f"doubt.{code}" if f"doubt.{code}" in PHRASES else "doubt.unreadable")


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def local_time(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%Y-%m-%d %H:%M")
