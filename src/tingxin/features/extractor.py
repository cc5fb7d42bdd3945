"""Features of recordings: from the cache where it has them, and otherwise from the models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.denoise import Denoiser, denoiser_versions
from tingxin.audio.windows import Window
from tingxin.cohort.subjects import Problem, Recording
from tingxin.errors import UnreadableError
from tingxin.features import egemaps, jobs
from tingxin.features.measurements import Measurements
from tingxin.files import digest, file_digest
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint, Role
from tingxin.runtime.executors import Executor, run_here
from tingxin.runtime.progress import progress
from tingxin.text.transcript import Transcript, read_transcript

# Raise this when a change alters any feature. It is in every cache key and every saved model.
FEATURES_VERSION = 1
# Raise this when decoding reads more of an odd file. It is in cache keys only: sound files
# decode as before, so saved models still hold.
_DECODING_VERSION = 2
_FILES_A_BATCH = 8
_TEXTS_A_BATCH = 64

Arrays = Iterator[tuple[Recording, NDArray[np.float32]]]


class Extractor:
    """A recording that fails is left out of the results and named in `problems`."""

    def __init__(
        self,
        checkpoints: Mapping[Role, Checkpoint],
        cache: Cache,
        languages: Sequence[str],
        device: str,
        executor: Executor = run_here,
        denoise: Denoiser = "none",
    ) -> None:
        self.checkpoints = checkpoints
        self.cache = cache
        self.device = device
        self.denoise = denoise
        self.problems: list[Problem] = []
        self.unreadable: dict[Recording, str] = {}  # audio, with the reason
        self._languages = tuple(sorted(languages))
        self._executor = executor
        self._denoiser_versions = denoiser_versions(denoise)
        self._contents: dict[Recording, str] = {}

    def content(self, recording: Recording) -> str:
        """A hash of the recording's audio file; empty if it has none that can be read."""
        if recording not in self._contents and recording not in self.unreadable:
            try:
                self._contents[recording] = file_digest(recording.audio) if recording.audio else ""
            except OSError as error:
                self._fail(recording, error.strerror)
        return "" if recording in self.unreadable else self._contents[recording]

    def sound(self, recording: Recording) -> str:
        """A hash of what models hear: the file, decoded and after any noise reduction."""
        return digest(self.content(recording), _DECODING_VERSION, self._denoiser_versions)

    def transcripts(self, recordings: Sequence[Recording]) -> dict[Recording, Transcript]:
        found = {}
        for recording in recordings:
            if recording.transcript:
                try:
                    found[recording] = read_transcript(recording.transcript)
                except UnreadableError as error:
                    self.problems.append(Problem(recording.subject, recording.task, str(error)))
        if files := self._files([r for r in recordings if not r.transcript]):
            found.update(self._recognised(files))
        return {recording: found[recording] for recording in recordings if recording in found}

    def measurements(self, recordings: Sequence[Recording]) -> dict[Recording, Measurements]:
        found, waiting = {}, {}
        for recording, path in self._files(recordings).items():
            if stored := self.cache.get_json(self._measurements_key(recording), recording.subject):
                found[recording] = Measurements(**stored)
            else:
                waiting[recording] = path, ()
        work = partial(jobs.each_file, jobs.measured, "none")
        for recording, measured in self._run("Finding speech", work, waiting):
            self._keep_measurements(recording, measured)
            found[recording] = measured
        return {recording: found[recording] for recording in recordings if recording in found}

    def audio_embeddings(
        self, role: Role, omitting: Mapping[Recording, Sequence[Window]]
    ) -> Arrays:
        """Every layer's mean for each recording, with the given stretches cut out."""
        work, revision = self._model(role).embed_audio, self.checkpoints[role].revision
        return self.derive(f"Embedding ({role})", work, ("audio", revision), omitting)

    def text_embeddings(self, role: Role, texts: Mapping[Recording, str]) -> Arrays:
        revision = self.checkpoints[role].revision
        texts = dict(sorted(texts.items(), key=lambda item: len(item[1])))  # less padding
        keys = {r: digest(FEATURES_VERSION, "text", revision, texts[r]) for r in texts}
        work = self._model(role).embed_texts
        return self._arrays(f"Embedding ({role})", work, texts, keys, _TEXTS_A_BATCH)

    def egemaps(self, recordings: Sequence[Recording]) -> Arrays:
        maker, whole = ("egemaps", egemaps.opensmile_version()), dict.fromkeys(recordings, ())
        return self.derive("Measuring (eGeMAPS)", egemaps.functionals, maker, whole)

    def derive(
        self,
        description: str,
        work: jobs.Work,
        maker: tuple[str, str],
        omitting: Mapping[Recording, Sequence[Window]],
    ) -> Arrays:
        """An array from each recording's audio, cached under `maker`: a kind and its version."""
        files = {r: (path, omitting[r]) for r, path in self._files(list(omitting)).items()}
        keys = {r: self._key(maker[0], r, maker[1], omitting[r]) for r in files}
        return self._arrays(description, partial(jobs.each_file, work, self.denoise), files, keys)

    def apply(self, description: str, work: jobs.Work, recordings: Sequence[Recording]) -> Arrays:
        """One at a time and not cached, for results as large as the audio."""
        files = {recording: (path, ()) for recording, path in self._files(recordings).items()}
        return self._run(description, partial(jobs.each_file, work, self.denoise), files, 1)

    def _recognised(
        self, files: Mapping[Recording, Path]
    ) -> Iterator[tuple[Recording, Transcript]]:
        revision = self.checkpoints["asr"].revision
        keys = {r: self._key("transcript", r, revision, self._languages) for r in files}
        waiting = {}
        for recording, path in files.items():
            if stored := self.cache.get_json(keys[recording], recording.subject):
                yield recording, Transcript.from_json(stored)
            else:
                waiting[recording] = path
        if not waiting:
            return
        model = self._model("asr")
        for recording, heard in self._run("Transcribing", model.recognise, waiting, model.batch):
            subject = recording.subject
            self._keep_measurements(recording, heard.measurements)
            if heard.embedding is not None:
                key = self._key("audio", recording, revision, ())  # as `audio_embeddings` has it
                self.cache.put_array(key, subject, heard.embedding)
            self.cache.put_json(keys[recording], subject, heard.transcript.as_json())
            yield recording, heard.transcript

    def _arrays(
        self,
        description: str,
        work: Callable[[Any], Sequence[Any]],
        inputs: Mapping[Recording, Any],
        keys: Mapping[Recording, str],
        batch_size: int = _FILES_A_BATCH,
    ) -> Arrays:
        waiting = {}
        for recording, key in keys.items():
            if (value := self.cache.get_array(key, recording.subject)) is None:
                waiting[recording] = inputs[recording]
            else:
                yield recording, value
        for recording, value in self._run(description, work, waiting, batch_size):
            self.cache.put_array(keys[recording], recording.subject, value)
            yield recording, value

    def _run(
        self,
        description: str,
        work: Callable[[Any], Sequence[Any]],
        inputs: Mapping[Recording, Any],
        batch_size: int = _FILES_A_BATCH,
    ) -> Iterator[tuple[Recording, Any]]:
        if not inputs:
            return
        recordings = list(inputs)
        groups = [recordings[at : at + batch_size] for at in range(0, len(inputs), batch_size)]
        batches = [[inputs[recording] for recording in group] for group in groups]
        with progress(description, len(inputs)) as bar:
            for index, results in self._executor(work, batches):
                for recording, result in zip(groups[index], results, strict=True):
                    if isinstance(result, UnreadableError):
                        self._fail(recording, result)
                    else:
                        yield recording, result
                bar.update(len(results))
        jobs.unload()

    def _files(self, recordings: Sequence[Recording]) -> dict[Recording, Path]:
        return {r: r.audio.absolute() for r in recordings if r.audio and self.content(r)}

    def _model(self, role: Role) -> jobs.Model:
        return jobs.Model(role, self.checkpoints[role], self.device, self._languages, self.denoise)

    def _keep_measurements(self, recording: Recording, measured: Measurements) -> None:
        self.cache.put_json(self._measurements_key(recording), recording.subject, asdict(measured))

    def _fail(self, recording: Recording, cause: object) -> None:
        self.unreadable[recording] = reason = f"{recording.audio}: {cause}"
        self.problems.append(Problem(recording.subject, recording.task, reason))

    def _key(self, kind: str, recording: Recording, *settings: object) -> str:
        return digest(FEATURES_VERSION, kind, self.sound(recording), settings)

    def _measurements_key(self, recording: Recording) -> str:
        # Always of the audio as recorded: denoising would hide a noisy site from the controls.
        return digest(FEATURES_VERSION, _DECODING_VERSION, "measurements", self.content(recording))
