"""What was said in one recording, and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel

from tingxin.errors import UnreadableError
from tingxin.files import MB, parse, read_json, read_text
from tingxin.text.spans import Span
from tingxin.text.speakers import Speaker, speaker_named

Seconds = float
MAX_CHARACTERS = 200_000
MAX_BYTES = 20 * MB  # of a file, which may time each word
_IMPOSSIBLE_PACE = 500  # characters a second


@dataclass(frozen=True)
class Segment:
    start: Seconds | None  # None in a plain-text transcript
    end: Seconds | None
    text: str
    speaker: Speaker | None = None


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    language: str | None = None  # as the recogniser heard it; None for a user's transcript
    gap: str | None = None  # why words may be missing

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)

    def spans(self) -> Iterator[tuple[Span, Segment]]:
        """Each segment with its place in `text`."""
        start = 0
        for segment in self.segments:
            yield Span(start, start + len(segment.text)), segment
            start += len(segment.text) + 1

    def time_of(self, words: Span) -> tuple[Seconds | None, Seconds | None]:
        """From the start of the first segment that holds these words to the end of the last."""
        holding = [segment for span, segment in self.spans() if span.overlaps(words)]
        return holding[0].start, holding[-1].end

    def estimated_times(self, words: Span) -> Iterator[tuple[Seconds, Seconds]]:
        """When these words were said, taking the pace within each segment to be even."""
        for span, segment in self.spans():
            if span.overlaps(words) and segment.start is not None and segment.end is not None:
                pace = (segment.end - segment.start) / len(segment.text)
                first, last = max(words.start, span.start), min(words.end, span.end)
                yield (
                    segment.start + pace * (first - span.start),
                    segment.start + pace * (last - span.start),
                )

    def as_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "segments": [
                {key: value for key, value in vars(segment).items() if value or key != "speaker"}
                for segment in self.segments
            ],
            "language": self.language,
            "gap": self.gap,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Transcript":
        segments = tuple(Segment(**segment) for segment in data["segments"])
        return cls(segments, data["language"], data["gap"])


class _TimedLine(BaseModel, coerce_numbers_to_str=True, allow_inf_nan=False):
    start: float
    end: float
    text: str
    speaker: str | None = None


def read_transcript(path: Path) -> Transcript:
    """A user's transcript: plain text, or SW1's JSON list with times in milliseconds."""
    segments = _timed(path) if path.suffix.lower() == ".json" else _plain(path)
    transcript = Transcript(tuple(segment for segment in segments if segment.text))
    if (length := len(transcript.text)) > MAX_CHARACTERS:
        raise UnreadableError(f"{path} has {length:,} characters; the limit is {MAX_CHARACTERS:,}")
    return transcript


def _plain(path: Path) -> list[Segment]:
    text = read_text(path, MAX_BYTES).strip()
    if text.startswith("{\\rtf"):  # TextEdit's and WordPad's default, in which Chinese is escapes
        raise UnreadableError(f"{path} is rich text (RTF). Save it as plain text.")
    return [Segment(None, None, "\n".join(map(str.strip, text.splitlines())))]


def _timed(path: Path) -> list[Segment]:
    data = read_json(path, MAX_BYTES)
    if not isinstance(data, list):
        raise UnreadableError(f'{path} is not a JSON list of {{"start", "end", "text"}}.')
    segments = [
        Segment(
            line.start / 1000,
            line.end / 1000,
            line.text.strip(),
            speaker_named(line.speaker or ""),
        )
        for line in parse(RootModel[list[_TimedLine]], data, path).root
    ]
    seconds = max((segment.end or 0 for segment in segments), default=0)
    if 0 < seconds < min(sum(len(segment.text) for segment in segments) / _IMPOSSIBLE_PACE, 1):
        raise UnreadableError(f"{path} seems to have its times in seconds. Expected milliseconds.")
    return segments
