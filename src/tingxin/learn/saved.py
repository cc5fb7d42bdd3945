"""The model folder: JSON and safetensors, so that opening one runs no code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from tingxin.cohort.protocol import Protocol
from tingxin.errors import TingxinError
from tingxin.files import (
    Strict,
    file_digest,
    parse,
    private_folder,
    read_json,
    replacing,
    write_json,
)
from tingxin.learn.branch import Branch
from tingxin.learn.heads.base import Weights
from tingxin.learn.vote import FittedVote
from tingxin.runtime.checkpoints import Role

FORMAT = 1
MANIFEST = "model.json"


class PinnedCheckpoint(Strict):
    name: str
    revision: str


class Performance(Strict):
    """How the model did, to be shown beside every score."""

    beats_controls: bool
    synthetic: bool
    auc: dict[str, float]
    note: str


class Manifest(Strict):
    format: int = FORMAT
    tingxin: str
    features_version: int
    protocol: Protocol
    checkpoints: dict[Role, PinnedCheckpoint]
    readers: tuple[dict[str, str], ...]  # whose indicators the heads were trained on
    branches: tuple[Branch, ...]  # only those that the vote uses
    vote: FittedVote
    performance: Performance
    holds_subjects_features: bool


@dataclass(frozen=True)
class SavedModel:
    manifest: Manifest
    weights: dict[str, Weights]  # by branch

    def save(self, folder: Path) -> None:
        """The manifest goes last and names its weights, so an earlier model is whole until then."""
        arrays = {
            f"{index}/{name}": np.ascontiguousarray(array)
            for index, branch in enumerate(self.manifest.branches)
            for name, array in self.weights[branch.name].items()
        }
        pending = private_folder(folder) / "pending.safetensors"
        with replacing(pending) as temporary:
            safetensors.numpy.save_file(arrays, temporary)
        checksum = file_digest(pending)
        current = pending.replace(_weights_path(folder, checksum))
        write_json(folder / MANIFEST, self.manifest.model_dump() | {"weights_sha256": checksum})
        for path in set(folder.glob("weights-*.safetensors")) - {current}:
            path.unlink()

    @classmethod
    def load(cls, folder: Path) -> "SavedModel":
        if (folder / "model" / MANIFEST).is_file():  # a study's folder
            folder /= "model"
        if not (folder / MANIFEST).is_file():
            raise TingxinError(f"{folder} has no {MANIFEST}. Expected the model folder of a study.")
        data: Any = read_json(folder / MANIFEST)
        if (found := data.get("format") if isinstance(data, dict) else None) != FORMAT:
            raise TingxinError(
                f"The model in {folder} has format {found!r}, and this Tingxin reads format "
                f"{FORMAT}. Upgrade Tingxin to open a newer model."
            )
        checksum = str(data.pop("weights_sha256", ""))
        manifest = parse(Manifest, data, folder / MANIFEST)
        path = _weights_path(folder, checksum)
        if not (checksum.isalnum() and path.is_file() and file_digest(path) == checksum):
            raise TingxinError(f"The weights in {folder} are missing or damaged. Copy it again.")
        if [branch.name for branch in manifest.branches] != list(manifest.vote.weights):
            raise TingxinError(f"{folder / MANIFEST}: the vote's members are not its branches.")
        arrays = safetensors.numpy.load_file(path)
        weights = {
            branch.name: {
                name.partition("/")[2]: array
                for name, array in arrays.items()
                if name.startswith(f"{index}/")
            }
            for index, branch in enumerate(manifest.branches)
        }
        return cls(manifest, weights)


def _weights_path(folder: Path, checksum: str) -> Path:
    return folder / f"weights-{checksum[:12]}.safetensors"
