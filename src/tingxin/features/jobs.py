"""Model work on a batch of files or texts. It runs the same here and on a cluster's workers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from tingxin.audio.decode import Audio, decode
from tingxin.audio.denoise import Denoiser, cleaned, denoised
from tingxin.audio.speech import detect_speech
from tingxin.audio.windows import Window, cut_out
from tingxin.errors import TingxinError, UnreadableError
from tingxin.features.measurements import Measurements, measure
from tingxin.runtime.checkpoints import TEXT_ROLES, Checkpoint, Role, is_paraformer
from tingxin.runtime.memory import release_freed_memory
from tingxin.text.transcript import Transcript

if TYPE_CHECKING:
    from tingxin.features.encoders import Layers

_SECONDS_A_WINDOW = 75  # of audio held in memory, for each window of a batch
_loaded: dict[Hashable, Any] = {}  # one at a time, so that memory is the largest model's
_busy = threading.Lock()  # a model uses every core

Loaded = TypeVar("Loaded")
Work = Callable[[Audio], Any]  # it returns an UnreadableError for audio that it cannot use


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
    denoise: Denoiser = "none"

    @property
    def batch(self) -> int:
        from tingxin.runtime.networks import choose_device, windows_at_once

        return windows_at_once(choose_device(self.device))

    def recognise(self, paths: Sequence[Path]) -> list[Heard | UnreadableError]:
        results: list[Heard | UnreadableError] = []
        with _busy:
            for group in _fitting_memory(_decoded(paths), self.batch * _SECONDS_A_WINDOW):
                heard = self._hear([audio for audio in group if isinstance(audio, Audio)])
                results += (next(heard) if isinstance(audio, Audio) else audio for audio in group)
        return results

    def embed_audio(self, audio: Audio) -> Layers:
        layers: Layers = self._load().embed(audio.samples)
        return layers

    def embed_texts(self, texts: Sequence[str]) -> list[Layers]:
        with _busy:
            return list(self._load().embed(texts))

    def _hear(self, recordings: Sequence[Audio]) -> Iterator[Heard]:
        from tingxin.features.recognition import recognise

        prepared = [cleaned(audio.samples, self.denoise) for audio in recordings]
        heard = [(clean.samples, clean.speech) for clean in prepared]
        results = recognise(heard, self.batch, *self._load())
        for audio, clean, (transcript, layers) in zip(recordings, prepared, results, strict=True):
            transcript = replace(transcript, gap=clean.doubt or transcript.gap)
            yield Heard(transcript, measure(audio, clean.recorded_speech), layers)

    def _load(self) -> Any:
        return held(self, self._build)

    def _build(self) -> Any:
        import torch
        from transformers import WhisperForConditionalGeneration

        from tingxin.features.encoders import AudioEncoder, TextEncoder, WhisperEncoder
        from tingxin.features.paraformer import Paraformer, utterances
        from tingxin.features.whisper_decoder import WhisperDecoder
        from tingxin.runtime.networks import choose_device

        device = choose_device(self.device)
        if self.role in TEXT_ROLES:
            return TextEncoder(self.checkpoint, device).quicken()
        if self.role == "whisper":
            return WhisperEncoder(self.checkpoint, device).without_decoder().quicken()
        if self.role != "asr":
            return AudioEncoder(self.checkpoint, device).quicken()
        if is_paraformer(self.checkpoint.folder):
            paraformer = Paraformer(self.checkpoint, self.languages)
            return paraformer.encode, paraformer.decode, utterances
        encoder = WhisperEncoder(self.checkpoint, device, WhisperForConditionalGeneration).quicken()
        decoder = WhisperDecoder(encoder.network, self.checkpoint, self.languages)
        return encoder.encode, lambda frames, seconds: decoder.decode(torch.cat(frames), seconds)


def held(model: Hashable, load: Callable[[], Loaded]) -> Loaded:
    """What `load` gives, kept until another model is asked for."""
    if model not in _loaded:
        unload()
        _loaded[model] = load()
    return cast(Loaded, _loaded[model])


def unload() -> None:
    _loaded.clear()
    release_freed_memory()


def each_file(
    work: Work, denoise: Denoiser, files: Sequence[tuple[Path, Sequence[Window]]]
) -> list[Any]:
    """What `work` makes of each file, with the given stretches cut out."""
    decoded = _decoded([path for path, _ in files], denoise)
    with _busy:
        return [
            work(replace(audio, samples=cut_out(audio.samples, omitted)))
            if isinstance(audio, Audio)
            else audio
            for audio, (_, omitted) in zip(decoded, files, strict=True)
        ]


def measured(audio: Audio) -> Measurements:
    return measure(audio, detect_speech(audio.samples))


def _fitting_memory(
    decoded: Iterable[Audio | UnreadableError], seconds: float
) -> Iterator[list[Audio | UnreadableError]]:
    group: list[Audio | UnreadableError] = []
    for audio in decoded:
        group.append(audio)
        if sum(one.seconds for one in group if isinstance(one, Audio)) >= seconds:
            yield group
            group = []
    yield group


def _decoded(
    paths: Sequence[Path], denoise: Denoiser = "none"
) -> Iterator[Audio | UnreadableError]:
    for path in paths:
        if not path.exists():  # it did when it was hashed, so the recording is not at fault
            raise TingxinError(f"{path} is gone, or a cluster's worker does not see that folder.")
        try:
            audio = decode(path)
            yield replace(audio, samples=denoised(audio.samples, denoise))
        except UnreadableError as error:
            yield UnreadableError(str(error))
