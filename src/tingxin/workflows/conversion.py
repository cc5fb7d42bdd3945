"""Converting recordings to files, for `anonymise` and `release`."""

from collections.abc import Mapping
from pathlib import Path

from tingxin.audio.wav import wav_bytes
from tingxin.cohort.subjects import Recording
from tingxin.features.extractor import Extractor
from tingxin.files import UNFINISHED, PathLike, write_bytes
from tingxin.privacy.external import ExternalConverter
from tingxin.privacy.retrieval import RetrievalConverter
from tingxin.workflows.options import Options

Converter = ExternalConverter | RetrievalConverter
_SCRATCH = f".converting{UNFINISHED}"


def choose_converter(settings: PathLike | None, folder: Path, options: Options) -> Converter:
    if settings is not None:
        return ExternalConverter.read(Path(settings), folder / _SCRATCH)
    return RetrievalConverter(options.fetch(["whisper"])["whisper"], options.device)


def convert(converter: Converter, targets: Mapping[Recording, Path], extractor: Extractor) -> None:
    """A recording that fails gets no file, and is named in the extractor's problems."""
    for recording, samples in extractor.apply("Converting voices", converter, list(targets)):
        write_bytes(targets[recording], wav_bytes(samples))
