"""Voice conversion by the user's own program, such as an RVC installation."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from pydantic import Field, PositiveFloat

from tingxin.audio.decode import SAMPLE_RATE, Audio, Samples, decode
from tingxin.audio.wav import wav_bytes
from tingxin.errors import TingxinError, UnreadableError
from tingxin.files import Strict, digest, file_digest, read_toml

_SAME_LENGTH_SECONDS = 0.25  # RVC drops a last, partial frame


class _Settings(Strict):
    command: tuple[str, ...] = Field(min_length=1)
    folder: str = "."  # where it runs, relative to the file
    timeout: PositiveFloat = 1800  # seconds, for one recording


@dataclass(frozen=True)
class ExternalConverter:
    command: tuple[str, ...]
    folder: Path
    timeout: float
    scratch: Path  # inside the output folder, so that no voice is ever left anywhere else

    @classmethod
    def read(cls, path: Path, scratch: Path) -> "ExternalConverter":
        settings = read_toml(path, _Settings)
        program, *arguments = settings.command
        for slot in ("{input}", "{output}"):
            if not any(slot in argument for argument in arguments):
                raise TingxinError(
                    f"{path}: the command has no {slot}. Expected it as an argument."
                )
        folder = (path.parent / Path(settings.folder).expanduser()).absolute()
        if not folder.is_dir():
            raise TingxinError(f"{path}: {folder} is not a folder.")
        found = shutil.which(folder / program) or shutil.which(program)
        if found is None:
            raise TingxinError(f"{path}: no program {program!r} is in {folder} or on the PATH.")
        return cls((str(found), *arguments), folder, settings.timeout, scratch.absolute())

    @property
    def name(self) -> str:
        return "an external command"

    @property
    def version(self) -> str:
        """Changes with the command, and with any file that it names, such as a voice model."""
        # os.path, since Path.is_file raises on an argument too long to be a name.
        files = filter(os.path.isfile, (self.folder / part for part in self.command))
        return digest(self.command, list(map(file_digest, files)))

    def __call__(self, audio: Audio) -> Samples | UnreadableError:
        self.scratch.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            source, target = Path(name, "input.wav"), Path(name, "output.wav")
            source.write_bytes(wav_bytes(audio.samples))
            try:
                self._run(source, target)
                return _checked(decode(target).samples, audio.samples)
            except UnreadableError as error:
                return UnreadableError(f"the converter failed: {error}")

    def _run(self, source: Path, target: Path) -> None:
        arguments = [
            part.replace("{input}", str(source)).replace("{output}", str(target))
            for part in self.command
        ]
        # To a file: a pipe stays open for as long as any of the program's children lives.
        log = source.with_name("errors.txt")
        with log.open("wb") as errors:
            program = subprocess.Popen(
                arguments,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        try:
            status = program.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise UnreadableError(f"it took over {self.timeout:g} s") from None
        finally:
            _end(program)
        if status or not target.exists():
            lines = log.read_text("utf-8", "replace").strip().splitlines()
            said = "".join(f": {line[:200]}" for line in lines[-1:])
            raise UnreadableError(f"it gave no audio (exit status {status}){said}")


def _end(program: "subprocess.Popen[bytes]") -> None:
    """With its children, since a converter is often a script round the real one."""
    if program.poll() is None:
        root = psutil.Process(program.pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        program.wait()


def _checked(converted: Samples, original: Samples) -> Samples:
    """At exactly the original's length."""
    if abs(excess := len(converted) - len(original)) > _SAME_LENGTH_SECONDS * SAMPLE_RATE:
        raise UnreadableError(f"it changed the length by {excess / SAMPLE_RATE:+.1f} s")
    converted = np.pad(converted, (0, max(-excess, 0)))[: len(original)]
    if abs(converted @ original) > 0.9 * np.linalg.norm(converted) * np.linalg.norm(original):
        raise UnreadableError("it gave back the original voice")
    return converted
