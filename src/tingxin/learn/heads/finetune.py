"""The challenge's second baseline: fine-tune each backbone, then classify their joined features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from tingxin.audio.denoise import Denoiser
from tingxin.learn.heads.base import Floats, Head, Ints, Weights

Backbone = Literal["wav2vec2", "hubert", "bert", "roberta"]


@dataclass(frozen=True)
class Raw:
    """A recording as a backbone takes it."""

    audio: Path | None
    denoise: Denoiser
    sound: str  # a hash of the audio as denoised
    text: str


@dataclass(eq=False)
class FineTuned(Head):
    backbones: Annotated[tuple[Backbone, ...], Field(min_length=1)] = ("bert",)
    epochs: PositiveInt = 10
    batch: PositiveInt = 8
    learning_rate: PositiveFloat = 2e-5
    fusion_epochs: PositiveInt = 10
    fusion_batch: PositiveInt = 32
    fusion_learning_rate: PositiveFloat = 2e-4

    def learn(self, inputs: Any, labels: Ints) -> Weights:
        from tingxin.learn.heads.finetune_training import fine_tune

        return fine_tune(self, list(inputs), labels)

    def probability(self, inputs: Any) -> Floats:
        from tingxin.learn.heads.finetune_training import probabilities

        return probabilities(self, list(inputs))
