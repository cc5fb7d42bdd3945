"""Settings that several workflows share, and the tools that they describe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tingxin.audio.denoise import Denoiser, check_denoiser
from tingxin.cohort.protocol import Protocol
from tingxin.cohort.subjects import Cohort
from tingxin.errors import TingxinError
from tingxin.features.extractor import Extractor
from tingxin.files import PathLike
from tingxin.indicators.definitions import Indicator, load_indicators
from tingxin.indicators.llm.endpoint import Endpoint
from tingxin.indicators.reading import Reader
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint, Role, fetch, model_set
from tingxin.runtime.executors import Cluster, Executor, run_here


@dataclass(frozen=True, kw_only=True)
class Options:
    """How recordings are processed. Each field is the command-line option of the same name."""

    models: PathLike = "compact"
    checkpoints: Mapping[str, str] = field(default_factory=dict)  # role to hub name or folder
    protocol: PathLike | None = None
    cache: PathLike | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    scheduler: str | None = None  # a Dask cluster's address
    denoise: Denoiser | None = None  # None: the recipe's or saved model's choice, or else none
    llm: Endpoint | None = None
    definitions: PathLike | None = None

    def __post_init__(self) -> None:
        check_denoiser(self.denoise or "none")

    def model_names(self) -> dict[Role, str]:
        return model_set(str(self.models), self.checkpoints)

    def fetch(self, roles: Sequence[Role]) -> dict[Role, Checkpoint]:
        names = self.model_names()
        if unbound := [role for role in roles if role not in names]:
            raise TingxinError(f"This needs a checkpoint for {unbound[0]}, and the set has none.")
        return {role: fetch(role, names[role]) for role in roles}

    def open_cache(self, out: Path | None = None) -> Cache:
        return Cache(as_path(self.cache) or (out / "cache" if out else None))

    def extractor(
        self, checkpoints: Mapping[Role, Checkpoint], cache: Cache, protocol: Protocol
    ) -> Extractor:
        executor: Executor = Cluster(self.scheduler) if self.scheduler else run_here
        denoise = self.denoise or "none"
        return Extractor(checkpoints, cache, protocol.languages, self.device, executor, denoise)

    def indicators(self) -> tuple[Indicator, ...]:
        if self.definitions and not self.llm:
            raise TingxinError("Only an LLM can read a study's own indicators. Add --llm-url.")
        return load_indicators(as_path(self.definitions))

    def llm_reader(self, cache: Cache) -> Reader | None:
        indicators = self.indicators()
        if self.llm is None:
            return None
        from tingxin.indicators.llm.reader import LlmReader

        return LlmReader(self.llm, indicators, cache)


DEFAULTS = Options()


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def listed(paths: PathLike | Sequence[PathLike]) -> Sequence[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def recording_files(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    files = [Path(path) for path in listed(paths)]
    if absent := [file for file in files if not file.is_file()]:
        raise TingxinError(f"{absent[0]} is not a file. Expected a recording.")
    return files


def recognition_roles(cohort: Cohort) -> list[Role]:
    return ["asr"] if any(not recording.transcript for recording in cohort.recordings) else []
