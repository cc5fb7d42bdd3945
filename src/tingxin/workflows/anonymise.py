"""`anonymise`: recordings in another voice, with no check of what they say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tingxin.cohort.layout import UNNAMED_TASK
from tingxin.cohort.protocol import SW1
from tingxin.cohort.subjects import Recording
from tingxin.errors import TingxinError
from tingxin.files import PathLike, digest, private_folder, write_json
from tingxin.runtime.cache import Cache
from tingxin.workflows.conversion import choose_converter, convert
from tingxin.workflows.options import DEFAULTS, Options, recording_files
from tingxin.workflows.output import locked, read_list

_SOURCES = (
    ".sources.json"  # hashes of their paths, so that a file is only ever replaced by its like
)


@dataclass(frozen=True)
class Converted:
    source: Path
    path: Path | None  # None if it could not be converted; `error` says why
    error: str | None = None


def anonymise(
    paths: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    converter: PathLike | None = None,
    options: Options = DEFAULTS,
) -> list[Converted]:
    """Write `out`/{stem}.wav for each file. The result is voice-converted, not anonymous."""
    folder = Path(out)
    targets = {file: folder / f"{file.stem}.wav" for file in recording_files(paths)}
    _check_targets(targets, made := read_list(folder / _SOURCES))
    chosen = choose_converter(converter, folder, options)
    recordings = {file: Recording(file.stem, UNNAMED_TASK, file) for file in targets}
    extractor = options.extractor({}, Cache(), SW1)
    with locked(private_folder(folder)):
        write_json(folder / _SOURCES, sorted({*made, *map(_mark, targets)}))
        convert(chosen, {recordings[file]: targets[file] for file in targets}, extractor)
    errors = {file: extractor.unreadable.get(recordings[file]) for file in targets}
    return [Converted(file, None if why else targets[file], why) for file, why in errors.items()]


def _check_targets(targets: dict[Path, Path], made: Collection[str]) -> None:
    taken: dict[str, Path] = {}
    for file, target in targets.items():
        if (other := taken.setdefault(target.name.casefold(), file)) != file:
            raise TingxinError(
                f"{other} and {file} would both become {target}. Name them as ID-TASK, or use "
                "`tingxin release` for a cohort."
            )
        if target.exists() and _mark(file) not in made:
            raise TingxinError(
                f"{target} was not made from {file}, and would be overwritten. Use a new folder."
            )


def _mark(source: Path) -> str:
    return digest(str(source.resolve()))
