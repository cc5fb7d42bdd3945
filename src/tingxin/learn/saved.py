"""The model folder: JSON and safetensors, so that opening one runs no code."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import Field, model_validator

from tingxin.audio.denoise import Denoiser
from tingxin.cohort.protocol import Protocol
from tingxin.cohort.subjects import Subject
from tingxin.errors import TingxinError
from tingxin.files import (
    Strict,
    file_digest,
    parse,
    private_folder,
    read_json,
    write_bytes,
    write_json,
    write_text,
)
from tingxin.learn.branch import Branch
from tingxin.learn.heads.base import Floats, Weights, Workshop
from tingxin.learn.recipe import ENSEMBLE
from tingxin.learn.system import Inputs, predict
from tingxin.learn.vote import FittedVote
from tingxin.runtime.checkpoints import Role

FORMAT = 2  # 2 added `denoise`
MANIFEST = "model.json"
_RETRAIN = "NEEDS-RETRAINING.txt"
_RETRAIN_NOTE = "This model needs retraining: a subject that it was trained on has withdrawn."


class PinnedCheckpoint(Strict):
    name: str = Field(pattern=r"^[^~]")  # a hub name or an absolute path
    revision: str = Field(pattern=r"^\w+$")


class Performance(Strict):
    """How the model did, to be shown beside every score."""

    beats_controls: bool
    synthetic: bool
    auc: dict[str, float]
    note: str
    needs_retraining: bool = False  # set on opening a model that `forget` has marked


class Manifest(Strict):
    format: int = FORMAT
    tingxin: str
    features_version: int
    denoise: Denoiser = "none"
    protocol: Protocol
    checkpoints: dict[Role, PinnedCheckpoint]
    readers: tuple[dict[str, str], ...]  # whose indicators the heads were trained on
    branches: tuple[Branch, ...] = Field(min_length=1)  # only those that the vote uses
    vote: FittedVote
    performance: Performance
    holds_subjects_features: bool

    @model_validator(mode="after")
    def _is_as_a_study_makes_it(self) -> Self:
        if [branch.name for branch in self.branches] != list(self.vote.weights):
            raise ValueError("the vote's members are not its branches")
        lightest = min(self.vote.weights.values())
        if lightest < 0 or (lightest == 0 and self.vote.method != "learned"):
            raise ValueError("the vote's weights are not all positive")
        for branch in self.branches:
            takes_indicators = branch.feature in ("indicators", "indicator_strengths")
            if branch.feature == "control" or takes_indicators != bool(branch.indicators):
                raise ValueError(f"{branch.name} has no feature that can be made")
            if not set(branch.roles) <= set(self.checkpoints):
                raise ValueError(f"{branch.name} needs a checkpoint that is not named")
        return self

    @property
    def uses_llm(self) -> bool:
        return any(reader.get("reader") == "llm" for reader in self.readers)


@dataclass(frozen=True)
class SavedModel:
    manifest: Manifest
    weights: dict[str, Weights]  # by branch

    def score(
        self, inputs: Mapping[str, Inputs], subjects: Sequence[Subject], workshop: Workshop
    ) -> dict[str, Floats]:
        """Each branch's scores and the ensemble's; NaN where there is nothing to go on."""
        rows = {}
        for branch in self.manifest.branches:
            head = branch.new_head(0).working_in(workshop).with_weights(self.weights[branch.name])
            # A checksum proves only that the weights are the ones that somebody saved.
            try:
                scores = rows[branch.name] = predict(head, inputs[branch.name], subjects)
                known = scores[inputs[branch.name].rows(subjects) >= 0]
                if not ((known >= 0) & (known <= 1)).all():
                    raise ValueError("they give no probability")
            except (LookupError, ValueError, TypeError, RuntimeError) as error:
                raise TingxinError(
                    f"The model's weights for {branch.name} could not be applied "
                    f"({type(error).__name__}: {error}). Expected a model as `study` saved it."
                ) from error
        return rows | {ENSEMBLE: self.manifest.vote.score(np.column_stack(list(rows.values())))}

    def save(self, folder: Path) -> None:
        arrays = {
            f"{index}/{name}": np.ascontiguousarray(array)
            for index, branch in enumerate(self.manifest.branches)
            for name, array in self.weights[branch.name].items()
        }
        data = safetensors.numpy.save(arrays)
        checksum = hashlib.sha256(data).hexdigest()
        write_bytes(_weights_path(private_folder(folder), checksum), data)
        write_json(folder / MANIFEST, self.manifest.model_dump() | {"weights_sha256": checksum})

    @classmethod
    def load(cls, folder: Path) -> "SavedModel":
        if (folder / "model" / MANIFEST).is_file():  # a study's folder
            folder /= "model"
        if not (folder / MANIFEST).is_file():
            raise TingxinError(f"{folder} has no {MANIFEST}. Expected the model folder of a study.")
        data: Any = read_json(folder / MANIFEST)
        if (found := data.get("format") if isinstance(data, dict) else None) not in (1, FORMAT):
            raise TingxinError(
                f"The model in {folder} has format {found!r}, and this Tingxin reads formats "
                f"1 to {FORMAT}. Upgrade Tingxin to open a newer model."
            )
        checksum = str(data.pop("weights_sha256", ""))
        manifest = parse(Manifest, data, folder / MANIFEST)
        if (folder / _RETRAIN).exists():  # said wherever the model's performance is
            note = f"{_RETRAIN_NOTE} {manifest.performance.note}"
            performance = manifest.performance.model_copy(
                update={"note": note, "needs_retraining": True}
            )
            manifest = manifest.model_copy(update={"performance": performance})
        path = _weights_path(folder, checksum)
        if not (checksum.isalnum() and path.is_file() and file_digest(path) == checksum):
            raise TingxinError(f"The weights in {folder} are missing or damaged. Copy it again.")
        arrays = _read_arrays(path)
        weights = {
            branch.name: {
                name.partition("/")[2]: array
                for name, array in arrays.items()
                if name.startswith(f"{index}/")
            }
            for index, branch in enumerate(manifest.branches)
        }
        return cls(manifest, weights)


def superseded_files(folder: Path) -> list[Path]:
    """Those that must go when a new model comes into the folder."""
    return [*folder.glob("weights-*.safetensors"), folder / _RETRAIN]


def mark_for_retraining(folder: Path) -> None:
    write_text(folder / _RETRAIN, f"{_RETRAIN_NOTE} Run `tingxin study` again in its folder.\n")


def _read_arrays(path: Path) -> Weights:
    try:
        arrays: Weights = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:  # or an odd dtype
        raise TingxinError(f"{path} is not a file of weights that can be read: {error}") from error
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise TingxinError(f"{path} holds weights that are not numbers.")
    return arrays


def _weights_path(folder: Path, checksum: str) -> Path:
    return folder / f"weights-{checksum[:12]}.safetensors"
