"""Reading users' files, and writing ours privately and atomically."""

import csv
import hashlib
import io
import json
import os
import re
import tempfile
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

from charset_normalizer import from_bytes
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tingxin.errors import TingxinError, UnreadableError

PathLike = str | os.PathLike[str]
Parsed = TypeVar("Parsed", bound=BaseModel)

OUTPUT_MARKER = ".tingxin"  # in every folder we write, so that it is never read as a cohort's
UNFINISHED = ".unfinished"  # ends the name of a hidden file or folder that is still being written
MB = 10**6
MAX_TEXT_BYTES = 500 * MB
MAX_TOML_BYTES = 1 * MB
_ENCODINGS = ["utf_8", "gb18030", "utf_16"]


class Strict(BaseModel):
    """A record from a file. A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _choices_as_listed(cls, data: object) -> object:
        """One of a fixed set of words may be typed in any letter case or width."""
        if not isinstance(data, dict):
            return data
        listed = {}
        for name, field in cls.model_fields.items():
            if isinstance(value := data.get(name), str):
                typed = unicodedata.normalize("NFKC", value).strip().casefold()
                listed[name] = typed if typed in get_args(field.annotation) else value
        return data | listed


def check_size(path: Path, max_bytes: int) -> None:
    if path.is_file() and path.stat().st_size > max_bytes:
        raise UnreadableError(f"{path} is over the limit of {max_bytes // MB} MB.")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """With every line ending in a plain line feed."""
    try:
        check_size(path, max_bytes)
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"{path}: {error.strerror}") from error
    # By our order, not by how natural each reading looks: "é" in UTF-8 is also a word in GBK.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10)
    match = min(matches, key=lambda found: _ENCODINGS.index(found.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UnreadableError(f"{path} is not text in UTF-8, GBK or UTF-16. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse(model: type[Parsed], data: object, where: object) -> Parsed:
    """Validate `data`. The message names keys but no values, which may be a subject's words."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = (
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
            for fault in error.errors()[:5]
        )
        raise UnreadableError(f"{where}: {'; '.join(faults)}") from None


def read_toml(path: Path, model: type[Parsed]) -> Parsed:
    text = read_text(path, MAX_TOML_BYTES)
    try:
        return parse(model, tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        fault = f"{error}{_lookalike(text, error)}"
        raise UnreadableError(f"{path} is not valid TOML: {fault}") from error


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Names the character at fault if it only looks right, as Chinese punctuation does."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            name = unicodedata.name(character, "unusual character").lower()
            return f". Found a {name}; outside straight quotation marks, type ASCII only."
    return ""


def read_json(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> Any:
    try:
        return json.loads(read_text(path, max_bytes), strict=False)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"{path} is not valid JSON: {error}") from None


def read_jsonl(path: Path, model: type[Parsed]) -> Iterator[Parsed]:
    # Not splitlines(), which also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            # Files joined end to end have byte-order marks in the middle too.
            yield parse(model, json.loads(line.removeprefix("\ufeff"), strict=False), where)
        except json.JSONDecodeError as error:
            raise UnreadableError(f"{where}: {error.msg}. Expected a JSON object a line.") from None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def is_empty(folder: Path) -> bool:
    """But for what a file manager leaves in any folder that it has shown."""
    return all(path.name in (".DS_Store", "Thumbs.db", "desktop.ini") for path in folder.iterdir())


def private_folder(path: Path) -> Path:
    """Create an output folder that only its owner can open."""
    if path.exists() and not path.is_dir():
        raise TingxinError(f"{path} is a file. Expected a folder to write to.")
    path.mkdir(0o700, parents=True, exist_ok=True)  # Windows heeds a mode only here
    # A folder of other things, such as a home directory, keeps its mode; our files in it are 0600.
    if is_empty(path):
        path.chmod(0o700)
        (path / OUTPUT_MARKER).touch(0o600)
    return path


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """An owner-only file to write that then takes `path`'s place, so nobody sees half of it.

    Unless it is `durable`, a power cut can still damage it.
    """
    path.parent.mkdir(mode=0o700, exist_ok=True)
    descriptor, name = tempfile.mkstemp(UNFINISHED, f".{path.name}.", path.parent)
    temporary = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:  # Windows renames only a closed file
            yield temporary
            if durable:
                os.fsync(file)
        temporary.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a failed write does not say where
        raise
    finally:
        temporary.unlink(missing_ok=True)


def leftovers(folder: Path, within: str = "") -> list[Path]:
    """What a killed process left half written."""
    # Earlier versions gave such files no ending of their own. These are the ones with words.
    patterns = [f".*{UNFINISHED}", ".*.jsonl.????????", ".*.npz.????????"]
    return sorted(path for pattern in patterns for path in folder.glob(within + pattern))


def write_bytes(path: Path, data: bytes, durable: bool = True) -> None:
    with replacing(path, durable) as temporary:
        temporary.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)


def write_json(path: Path, value: object) -> None:
    write_text(path, to_json(value, indent=2) + "\n")


def write_jsonl(path: Path, values: Iterable[object]) -> None:
    write_text(path, "".join(to_json(value) + "\n" for value in values))


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table in which no text can run as a spreadsheet formula."""
    buffer = io.StringIO()
    # All text is quoted, or a spreadsheet that splits at semicolons could start a cell inside it.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_inert, row) for row in [header, *rows])
    text = buffer.getvalue()
    # Excel needs the byte-order mark to read Chinese; scripts are happier without it.
    return text if text.isascii() else "\ufeff" + text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, to_csv(header, rows))


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if is_formula else cell
