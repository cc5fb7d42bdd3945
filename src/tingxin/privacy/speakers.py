"""Speaker embeddings: what a speaker-verification model hears of who is talking."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.decode import SAMPLE_RATE, Audio, Samples
from tingxin.audio.speech import audible
from tingxin.audio.windows import windows
from tingxin.errors import EXTRAS, TingxinError, UnreadableError, install_command
from tingxin.features.jobs import held
from tingxin.runtime.checkpoints import Checkpoint, Purpose, fetch

WAVLM = "microsoft/wavlm-base-plus-sv"
RESEMBLYZER = "resemblyzer"
PURPOSE = Purpose("speaker", "waveform", "--speaker-model FOLDER")
# The cosine above which each model's makers take two voices for one.
_THRESHOLDS = {WAVLM: 0.86, RESEMBLYZER: 0.75}
_SHORTEST = SAMPLE_RATE // 2

Embedding = NDArray[np.float32]


@dataclass(frozen=True)
class SpeakerModel:
    checkpoint: Checkpoint
    device: str

    @classmethod
    def named(cls, name: str, device: str) -> "SpeakerModel":
        """Loaded once here, so that one that cannot work stops a run at the start."""
        model = cls(_resemblyzer_weights() if name == RESEMBLYZER else _x_vectors(name), device)
        model._load()
        return model

    @property
    def threshold(self) -> float | None:
        return _THRESHOLDS.get(self.checkpoint.name)

    def __call__(self, audio: Audio) -> Embedding | UnreadableError:
        """Of unit length."""
        embed, samples = held(self, self._load), audible(audio.samples)
        parts = [w for w in windows(len(samples)) if w.length >= _SHORTEST and w.of(samples).any()]
        total = np.sum([part.length * embed(part.of(samples)) for part in parts], axis=0)
        if not (np.isfinite(total).all() and total.any()):
            return UnreadableError("there is too little sound to tell whose voice it is")
        return np.asarray(total / np.linalg.norm(total), np.float32)

    def _load(self) -> Callable[[Samples], Embedding]:
        from transformers import AutoModelForAudioXVector

        from tingxin.features.encoders import AudioEncoder
        from tingxin.runtime.networks import choose_device

        if self.checkpoint.name == RESEMBLYZER:
            return _resemblyzer()
        encoder = AudioEncoder(
            self.checkpoint, choose_device(self.device), AutoModelForAudioXVector
        )

        def embed(window: Samples) -> Embedding:
            vector = encoder.network(encoder.inputs(window)).embeddings[0]
            return np.asarray((vector / vector.norm()).cpu())

        return embed


def _x_vectors(name: str) -> Checkpoint:
    try:
        return fetch(PURPOSE, name)
    except TingxinError as error:
        raise TingxinError(
            f"A release needs a speaker model, to check that each voice has changed. {error}\n"
            f"There is also --speaker-model {RESEMBLYZER}, after:{_installing_resemblyzer()}"
        ) from error


def _installing_resemblyzer() -> str:
    steps = EXTRAS[RESEMBLYZER], ["--no-deps", RESEMBLYZER]
    return "".join(f"\n  {install_command(*step)}" for step in steps)


def _resemblyzer_weights() -> Checkpoint:
    package = util.find_spec(RESEMBLYZER)
    if not (package and package.origin and all(map(util.find_spec, ("librosa", "webrtcvad")))):
        raise TingxinError(f"Resemblyzer is not installed. Run:{_installing_resemblyzer()}")
    return Checkpoint(RESEMBLYZER, metadata.version(RESEMBLYZER), Path(package.origin).parent)


def _resemblyzer() -> Callable[[Samples], Embedding]:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from resemblyzer import VoiceEncoder, preprocess_wav

    encoder = VoiceEncoder("cpu", verbose=False)

    def embed(window: Samples) -> Embedding:
        speech = preprocess_wav(window)
        # With nothing left after its trimming, it would embed silence, which matches nobody.
        return np.asarray(encoder.embed_utterance(speech) * (len(speech) >= _SHORTEST))

    return embed
