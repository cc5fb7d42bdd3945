"""`transcribe`: recordings to text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tingxin.cohort.layout import unlisted_owner
from tingxin.cohort.protocol import load_protocol
from tingxin.cohort.subjects import Recording
from tingxin.features.measurements import CUT_OFF
from tingxin.files import PathLike
from tingxin.text.transcript import Transcript
from tingxin.workflows.options import DEFAULTS, Options, as_path, listed, recording_files


@dataclass(frozen=True)
class Transcribed:
    path: str
    transcript: Transcript | None  # None if the file could not be read; `error` says why
    error: str | None = None

    def as_json(self) -> dict[str, Any]:
        if self.transcript is None:
            return {"path": self.path, "text": None, "segments": [], "error": self.error}
        return {"path": self.path, **self.transcript.as_json()}


def transcribe(
    paths: PathLike | Sequence[PathLike], *, options: Options = DEFAULTS
) -> list[Transcribed]:
    """A result for each file, in order. Nothing is kept unless `options.cache` is set."""
    given = listed(paths)
    files = recording_files(given)
    protocol = load_protocol(as_path(options.protocol))
    extractor = options.extractor(options.fetch(["asr"]), options.open_cache(), protocol)
    # Under the subject whom each path names, so that `forget` finds what the cache keeps.
    recordings = [Recording(*unlisted_owner(file, protocol, False), file) for file in files]
    transcripts = extractor.transcripts(list(dict.fromkeys(recordings)))
    for recording, measured in extractor.measurements(list(transcripts)).items():
        if measured.cut_off:
            transcripts[recording] = replace(transcripts[recording], gap=CUT_OFF)
    return [
        Transcribed(str(path), transcripts.get(recording), extractor.unreadable.get(recording))
        for path, recording in zip(given, recordings, strict=True)
    ]
