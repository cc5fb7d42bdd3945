"""Tingxin: speech-based suicide-risk screening studies of adolescents.

These names are the public API. Each is imported on first use, so that the package loads at once.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tingxin.errors import TingxinError

if TYPE_CHECKING:
    from tingxin.indicators.llm.endpoint import Endpoint
    from tingxin.withdrawal.forget import forget
    from tingxin.workflows.anonymise import anonymise
    from tingxin.workflows.check import check
    from tingxin.workflows.demo import demo
    from tingxin.workflows.extract import extract
    from tingxin.workflows.fetch import fetch
    from tingxin.workflows.indicators import read_indicators, score_indicators
    from tingxin.workflows.options import Options
    from tingxin.workflows.release import release
    from tingxin.workflows.screen import screen
    from tingxin.workflows.study import study
    from tingxin.workflows.transcribe import transcribe
    from tingxin.workflows.validate import validate

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # the hub's client reads this when it is imported

__all__ = [
    "Endpoint",
    "Options",
    "TingxinError",
    "anonymise",
    "check",
    "demo",
    "extract",
    "fetch",
    "forget",
    "read_indicators",
    "release",
    "score_indicators",
    "screen",
    "study",
    "transcribe",
    "validate",
]
_MODULES = {
    "Endpoint": "indicators.llm.endpoint",
    "Options": "workflows.options",
    "forget": "withdrawal.forget",
    "read_indicators": "workflows.indicators",
    "score_indicators": "workflows.indicators",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tingxin' has no attribute {name!r}")
    return getattr(import_module(f"tingxin.{_MODULES.get(name, f'workflows.{name}')}"), name)
