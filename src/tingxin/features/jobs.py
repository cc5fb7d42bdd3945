"""Model work on a batch of files or texts. It runs the same here and on a cluster's workers."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.decode import Audio, decode
from tingxin.audio.speech import detect_speech
from tingxin.audio.windows import Window, cut_out
from tingxin.errors import TingxinError, UnreadableError
from tingxin.features.measurements import Measurements, measure
from tingxin.runtime.checkpoints import TEXT_ROLES, Checkpoint, Role
from tingxin.text.transcript import Transcript

_SECONDS_IN_MEMORY = 600
_loaded: dict["Model", Any] = {}  # one at a time, so that memory is the largest model's
_busy = threading.Lock()  # a model uses every core, and the speech detector keeps state

Layers = NDArray[np.float32]


@dataclass(frozen=True)
class Heard:
    transcript: Transcript
    measurements: Measurements
    embedding: Layers | None  # where recognition's encoder pass gave it


@dataclass(frozen=True)
class Model:
    role: Role
    checkpoint: Checkpoint
    device: str
    languages: tuple[str, ...]

    def recognise(self, paths: Sequence[Path]) -> list[Heard | UnreadableError]:
        from tingxin.features.recognition import recognise

        results: dict[int, Heard | UnreadableError] = {}
        group: dict[int, Audio] = {}
        with _busy:
            for index, audio in enumerate(_decoded(paths)):
                if isinstance(audio, Audio):
                    group[index] = audio
                else:
                    results[index] = audio
                is_full = sum(held.seconds for held in group.values()) >= _SECONDS_IN_MEMORY
                if group and (is_full or index == len(paths) - 1):
                    heard = [(held.samples, detect_speech(held.samples)) for held in group.values()]
                    for place, (_, speech), (transcript, layers) in zip(
                        group, heard, recognise(heard, *self._load()), strict=True
                    ):
                        results[place] = Heard(transcript, measure(group[place], speech), layers)
                    group = {}
        return [results[index] for index in range(len(paths))]

    def embed_audio(
        self, files: Sequence[tuple[Path, Sequence[Window]]]
    ) -> list[Layers | UnreadableError]:
        """Of each file, with the given stretches cut out."""
        with _busy:
            return [
                self._load().embed(cut_out(audio.samples, omitted))
                if isinstance(audio, Audio)
                else audio
                for audio, (_, omitted) in zip(
                    _decoded([path for path, _ in files]), files, strict=True
                )
            ]

    def embed_texts(self, texts: Sequence[str]) -> list[Layers]:
        with _busy:
            return list(self._load().embed(texts))

    def _load(self) -> Any:
        if self not in _loaded:
            unload()
            _loaded[self] = self._build()
        return _loaded[self]

    def _build(self) -> Any:
        from transformers import WhisperForConditionalGeneration

        from tingxin.features.encoders import AudioEncoder, TextEncoder, WhisperEncoder
        from tingxin.features.whisper_decoder import WhisperDecoder
        from tingxin.runtime.networks import choose_device

        device = choose_device(self.device)
        if self.role in TEXT_ROLES:
            return TextEncoder(self.checkpoint, device).quicken()
        if self.role == "whisper":
            return WhisperEncoder(self.checkpoint, device).without_decoder().quicken()
        if self.role != "asr":
            return AudioEncoder(self.checkpoint, device).quicken()
        encoder = WhisperEncoder(self.checkpoint, device, WhisperForConditionalGeneration).quicken()
        decoder = WhisperDecoder(encoder.network, self.checkpoint, self.languages)
        return encoder.encode, decoder.decode


def unload() -> None:
    _loaded.clear()


def each_file(work: Callable[[Audio], Any], paths: Sequence[Path]) -> list[Any]:
    """For work that needs no checkpoint."""
    with _busy:
        return [work(audio) if isinstance(audio, Audio) else audio for audio in _decoded(paths)]


def measured(audio: Audio) -> Measurements:
    return measure(audio, detect_speech(audio.samples))


def _decoded(paths: Sequence[Path]) -> Iterator[Audio | UnreadableError]:
    for path in paths:
        if not path.exists():  # it did when it was hashed, so the recording is not at fault
            raise TingxinError(f"{path} is gone, or a cluster's worker does not see that folder.")
        try:
            yield decode(path)
        except UnreadableError as error:
            yield UnreadableError(str(error))
