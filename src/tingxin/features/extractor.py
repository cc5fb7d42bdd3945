"""Running the models over recordings: one model in memory at a time, and no work done twice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.decode import Audio, decode
from tingxin.audio.speech import Speech, detect_speech
from tingxin.audio.windows import Window, cut_out
from tingxin.cohort.subjects import Problem, Recording
from tingxin.errors import UnreadableError
from tingxin.features.measurements import Measurements, measure
from tingxin.files import digest, file_digest
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint, Role
from tingxin.runtime.progress import progress
from tingxin.text.transcript import Transcript, read_transcript

# Raise this when a change alters any feature. It is in every cache key and every saved model.
FEATURES_VERSION = 1
_GROUP_RECORDINGS = 8
_GROUP_SECONDS = 600
_GROUP_TEXTS = 64

Embedded = Iterator[tuple[Recording, NDArray[np.float32]]]  # each with a row for every layer


class Extractor:
    """A recording that fails is left out of the results and named in `problems`.

    Torch is imported only once there is work for it, so that a run from the cache starts quickly.
    """

    def __init__(
        self,
        checkpoints: Mapping[Role, Checkpoint],
        cache: Cache,
        languages: Sequence[str],
        device: str,
    ) -> None:
        self.checkpoints = checkpoints
        self.cache = cache
        self.device = device
        self.problems: list[Problem] = []
        self._languages = languages
        self._contents: dict[Recording, str] = {}
        self.unreadable: dict[Recording, str] = {}  # audio, with the reason

    def content(self, recording: Recording) -> str:
        """A hash of the recording's audio file; empty if it has none that can be read."""
        if recording not in self._contents:
            try:
                self._contents[recording] = file_digest(recording.audio) if recording.audio else ""
            except OSError as error:
                self._fail(recording, f"{recording.audio}: {error.strerror}")
        return "" if recording in self.unreadable else self._contents[recording]

    def transcripts(self, recordings: Sequence[Recording]) -> dict[Recording, Transcript]:
        found = {}
        for recording in recordings:
            if recording.transcript:
                try:
                    found[recording] = read_transcript(recording.transcript)
                except UnreadableError as error:
                    self.problems.append(Problem(recording.subject, recording.task, str(error)))
            elif self.content(recording):
                stored = self.cache.get_json(self._transcript_key(recording), recording.subject)
                if stored is not None:
                    found[recording] = Transcript.from_json(stored)
        waiting = [r for r in recordings if r not in found and not r.transcript and self.content(r)]
        found.update(self._recognise(waiting))
        return {recording: found[recording] for recording in recordings if recording in found}

    def measurements(self, recordings: Sequence[Recording]) -> dict[Recording, Measurements]:
        found = {}
        for recording in filter(self.content, recordings):
            stored = self.cache.get_json(self.key("measurements", recording), recording.subject)
            if stored is not None:
                found[recording] = Measurements(**stored)
        waiting = [r for r in recordings if r not in found and self.content(r)]
        for recording, audio in self.decoded(waiting, "Finding speech"):
            found[recording] = self._listen(recording, audio)[1]
        return {recording: found[recording] for recording in recordings if recording in found}

    def audio_embeddings(
        self, role: Role, omitting: Mapping[Recording, Sequence[Window]]
    ) -> Embedded:
        """Of each recording, with the given stretches cut out."""
        keys = {r: self._embedding_key(role, r, omitting[r]) for r in omitting if self.content(r)}
        waiting: list[Recording] = []
        yield from self.stored(keys, waiting)
        encoder = None
        for recording, audio in self.decoded(waiting, f"Embedding ({role})"):
            encoder = encoder or self._audio_encoder(role)
            layers = encoder.embed(cut_out(audio.samples, omitting[recording]))
            self.cache.put_array(keys[recording], recording.subject, layers)
            yield recording, layers

    def text_embeddings(self, role: Role, texts: Mapping[Recording, str]) -> Embedded:
        checkpoint = self.checkpoints[role]
        keys = {r: digest(FEATURES_VERSION, "text", checkpoint.revision, texts[r]) for r in texts}
        waiting: list[Recording] = []
        yield from self.stored(keys, waiting)
        if not waiting:
            return
        from tingxin.features.encoders import TextEncoder
        from tingxin.runtime.networks import choose_device
        from tingxin.runtime.precision import quicken

        encoder = TextEncoder(checkpoint, choose_device(self.device))
        quicken(encoder.network)
        waiting.sort(key=lambda recording: len(texts[recording]))
        with progress(f"Embedding ({role})", len(waiting), "text") as bar:
            for start in range(0, len(waiting), _GROUP_TEXTS):
                group = waiting[start : start + _GROUP_TEXTS]
                embedded = encoder.embed([texts[recording] for recording in group])
                for recording, layers in zip(group, embedded, strict=True):
                    self.cache.put_array(keys[recording], recording.subject, layers)
                    yield recording, layers
                bar.update(len(group))

    def stored(self, keys: Mapping[Recording, str], waiting: list[Recording]) -> Embedded:
        """The arrays that the cache has. The other recordings are added to `waiting`."""
        for recording, key in keys.items():
            if (value := self.cache.get_array(key, recording.subject)) is None:
                waiting.append(recording)
            else:
                yield recording, value

    def decoded(
        self, recordings: Sequence[Recording], work: str
    ) -> Iterator[tuple[Recording, Audio]]:
        with progress(work, len(recordings)) as bar:
            for recording in recordings:
                if recording.audio:
                    try:
                        audio = decode(recording.audio)
                    except UnreadableError as error:
                        self._fail(recording, f"{recording.audio}: {error}")
                    else:
                        yield recording, audio
                bar.update()

    def _recognise(self, recordings: Sequence[Recording]) -> Iterator[tuple[Recording, Transcript]]:
        steps = None
        for group in _groups(self.decoded(recordings, "Transcribing")):
            from tingxin.features.recognition import recognise

            steps = steps or self._recogniser()
            heard = [(audio.samples, self._listen(r, audio)[0]) for r, audio in group]
            for (recording, _), (transcript, layers) in zip(
                group, recognise(heard, *steps), strict=True
            ):
                subject = recording.subject
                if layers is not None:
                    self.cache.put_array(self._embedding_key("asr", recording), subject, layers)
                self.cache.put_json(self._transcript_key(recording), subject, transcript.as_json())
                yield recording, transcript

    def _recogniser(self) -> tuple[Any, Any]:
        from tingxin.features.whisper_decoder import WhisperDecoder

        encoder = self._audio_encoder("asr")
        decoder = WhisperDecoder(encoder.network, self.checkpoints["asr"], self._languages)
        return encoder.encode, decoder.decode

    def _audio_encoder(self, role: Role) -> Any:
        from transformers import WhisperForConditionalGeneration

        from tingxin.features.encoders import AudioEncoder, WhisperEncoder
        from tingxin.runtime.networks import choose_device

        checkpoint, device = self.checkpoints[role], choose_device(self.device)
        if role in ("asr", "whisper"):
            return WhisperEncoder(checkpoint, device, WhisperForConditionalGeneration).quicken()
        return AudioEncoder(checkpoint, device).quicken()

    def _listen(self, recording: Recording, audio: Audio) -> tuple[Speech, Measurements]:
        speech = detect_speech(audio.samples)
        measured = measure(audio, speech)
        key = self.key("measurements", recording)
        self.cache.put_json(key, recording.subject, asdict(measured))
        return speech, measured

    def _fail(self, recording: Recording, reason: str) -> None:
        self.unreadable[recording] = reason
        self.problems.append(Problem(recording.subject, recording.task, reason))

    def key(self, kind: str, recording: Recording, *settings: object) -> str:
        return digest(FEATURES_VERSION, kind, self.content(recording), settings)

    def _embedding_key(
        self, role: Role, recording: Recording, omitted: Sequence[Window] = ()
    ) -> str:
        return self.key("audio", recording, self.checkpoints[role].revision, omitted)

    def _transcript_key(self, recording: Recording) -> str:
        revision = self.checkpoints["asr"].revision
        return self.key("transcript", recording, revision, sorted(self._languages))


def _groups(decoded: Iterator[tuple[Recording, Audio]]) -> Iterator[list[tuple[Recording, Audio]]]:
    """Enough recordings to fill a batch, but never much audio in memory."""
    group: list[tuple[Recording, Audio]] = []
    for item in decoded:
        group.append(item)
        if len(group) == _GROUP_RECORDINGS or sum(a.seconds for _, a in group) >= _GROUP_SECONDS:
            yield group
            group = []
    if group:
        yield group
