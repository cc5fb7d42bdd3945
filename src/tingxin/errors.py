"""The errors that users are meant to read."""

import sys

# As in pyproject.toml. Tingxin is on no index, so a command must not name it.
EXTRAS = {
    "cluster": ["dask[distributed]>=2025.1"],
    "egemaps": ["opensmile>=2.5"],
    "koala": ["pvkoala>=3.0"],
    "paraformer": ["sherpa-onnx>=1.12"],
    "resemblyzer": ["librosa>=0.10", "webrtcvad-wheels>=2.0"],
}


class TingxinError(Exception):
    """Input or set-up that stops the work. The message says what was found and what to do."""


class UnreadableError(TingxinError):
    """One recording or transcript cannot be used. The rest of a cohort goes on without it."""


class MissingExtraError(TingxinError):
    def __init__(self, need: str, extra: str) -> None:
        command = install_command(*EXTRAS[extra])
        super().__init__(f"{need}. Install the extra [{extra}] with:\n  {command}")


def install_command(*arguments: str) -> str:
    """For the environment that is running, whether or not it was activated."""
    from importlib import metadata

    # Double quotes, which every shell takes.
    python, *rest = (
        f'"{word}"' if set(word) & set(" >[(&") else word for word in (sys.executable, *arguments)
    )
    by_uv = (metadata.distribution("tingxin").read_text("INSTALLER") or "").strip() == "uv"
    installer = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    return " ".join([installer, *rest])
