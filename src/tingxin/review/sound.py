"""Recordings as WAV, which every browser can play and seek in. None is written to disk."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

from tingxin.audio.decode import decode
from tingxin.audio.wav import wav_bytes
from tingxin.errors import UnreadableError
from tingxin.files import file_digest
from tingxin.review.cases import Recording

Availability = Literal["playable", "none", "missing", "unreadable", "replaced"]


def availability(recording: Recording) -> Availability:
    """Only the very audio that was screened is played as evidence."""
    if recording.path is None:
        return "none"
    if recording.sha256 is None:
        return "unreadable"
    try:
        if not recording.path.is_file():
            return "missing"
        status = recording.path.stat()
        found = _digest(recording.path, (status.st_ino, status.st_ctime_ns, status.st_size))
    except OSError:
        return "missing"
    return "playable" if found == recording.sha256 else "replaced"


def as_wav(recording: Recording) -> bytes:
    if recording.path is None or availability(recording) != "playable":
        raise UnreadableError("the audio that was screened is not there")
    return _wav(recording.path, recording.sha256)


@lru_cache(maxsize=1024)
def _digest(path: Path, _version: tuple[int, int, int]) -> str:
    return file_digest(path)


@lru_cache(maxsize=6)  # a browser asks for a new range at every seek
def _wav(path: Path, _sha256: str) -> bytes:
    return wav_bytes(decode(path).samples)
