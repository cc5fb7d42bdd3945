"""What a file in a cohort's folder is, as far as its name says."""

import re
from pathlib import Path
from typing import Literal

from tingxin.cohort.table import TABLE_SUFFIXES

Kind = Literal["audio", "transcript", "table", "paperwork", "unknown"]


def _suffixes(kind: Kind, names: str) -> dict[str, Kind]:
    return {f".{name}": kind for name in re.findall(r"\w+", names)}


_KINDS = {
    **_suffixes(
        "audio",
        "wav wave w64 flac mp3 mp2 m4a m4b mp4 mov aac ogg oga opus spx webm mka mkv wma amr awb "
        "3gp 3gpp aif aiff aifc caf au",
    ),
    **_suffixes("transcript", "txt json"),
    **_suffixes("table", " ".join(TABLE_SUFFIXES)),
    **_suffixes(
        "paperwork",
        "pdf doc docx wps rtf odt ppt pptx md html htm xml jpg jpeg png gif bmp heic tif tiff svg "
        "toml yaml yml ini cfg jsonl log db lnk url md5 sha256 py ipynb r sh bat npy npz sav "
        "textgrid eaf srt vtt lrc m3u",
    ),
}
_PAPERWORK_STEMS = {"readme", "license", "licence", "说明"}


def kind_of(path: Path) -> Kind:
    kind, stem = _KINDS.get(path.suffix.lower(), "unknown"), stem_of(path).casefold()
    if stem == "subjects" and path.suffix.lower() == ".txt":
        return "table"  # Excel's "Unicode text"
    return "paperwork" if stem in _PAPERWORK_STEMS and kind != "audio" else kind


def stem_of(path: Path) -> str:
    """Without a doubled extension too: Windows hides the real one, so people type another."""
    inner = Path(path.stem)
    doubled = _KINDS.get(inner.suffix.lower()) in ("audio", "transcript", "table")
    return inner.stem if doubled else path.stem
