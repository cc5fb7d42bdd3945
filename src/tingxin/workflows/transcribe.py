"""`transcribe`: recordings to text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tingxin.cohort.layout import UNNAMED_TASK
from tingxin.cohort.protocol import load_protocol
from tingxin.cohort.subjects import Recording
from tingxin.errors import TingxinError
from tingxin.files import PathLike
from tingxin.text.transcript import Transcript
from tingxin.workflows.options import DEFAULTS, Options, as_path, listed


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
    files = [Path(path) for path in given]
    if absent := [file for file in files if not file.is_file()]:
        raise TingxinError(f"{absent[0]} is not a file. Expected a recording.")
    protocol = load_protocol(as_path(options.protocol))
    extractor = options.extractor(options.fetch(["asr"]), options.open_cache(), protocol)
    recordings = [Recording(file.stem, UNNAMED_TASK, file) for file in files]
    transcripts = extractor.transcripts(list(dict.fromkeys(recordings)))
    return [
        Transcribed(str(path), transcripts.get(recording), extractor.unreadable.get(recording))
        for path, recording in zip(given, recordings, strict=True)
    ]
