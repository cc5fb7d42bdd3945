"""`fetch`: every checkpoint that the commands need, for a machine with no network."""

from dataclasses import dataclass
from pathlib import Path

from tingxin.errors import TingxinError
from tingxin.files import PathLike
from tingxin.indicators.builtin import pinned_encoders
from tingxin.learn.saved import SavedModel
from tingxin.privacy import speakers, validation
from tingxin.runtime import checkpoints
from tingxin.runtime.checkpoints import Checkpoint, Need, purpose_of
from tingxin.runtime.hub import copy_snapshot
from tingxin.workflows.options import DEFAULTS, Options


@dataclass(frozen=True)
class Fetched:
    purpose: str
    name: str
    checkpoint: Checkpoint | None  # None if it could not be had; `error` says why
    error: str | None = None


def fetch(
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    speaker_model: PathLike | None = None,
    options: Options = DEFAULTS,
) -> list[Fetched]:
    """Download what is missing. One checkpoint that fails does not stop the rest.

    `out` gets a copy of those from the hub, to be named in HF_HUB_CACHE on another machine.
    `model` adds the revisions that a saved model was trained with.
    """
    needs = [Need(purpose_of(role), name) for role, name in options.model_names().items()]
    if model is not None:
        needs += (
            Need(purpose_of(role), options.checkpoints.get(role, pin.name), pin.revision)
            for role, pin in SavedModel.load(Path(model)).manifest.checkpoints.items()
        )
    needs += [*pinned_encoders(), *validation.CHECKPOINTS]
    if speaker_model != speakers.RESEMBLYZER:  # whose weights come with its package
        needs.append(Need(speakers.PURPOSE, str(speaker_model or speakers.WAVLM)))
    return [_fetched(need, None if out is None else Path(out)) for need in needs]


def _fetched(need: Need, out: Path | None) -> Fetched:
    try:
        checkpoint = checkpoints.fetch(*need)
    except TingxinError as error:
        return Fetched(need.purpose.name, need.name, None, str(error))
    if out and not checkpoint.is_local:
        copy_snapshot(checkpoint.folder, out, as_main=need.revision is None)
    return Fetched(need.purpose.name, need.name, checkpoint)
