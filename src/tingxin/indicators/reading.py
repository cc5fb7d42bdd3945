"""What every reader takes and gives."""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tingxin.text.spans import Span


@dataclass(frozen=True)
class Answer:
    subject: str  # whose cache entries these are; never sent to a server
    text: str
    interviewer: tuple[Span, ...] = ()  # context for the reader, never evidence
    labelled: bool = False  # the transcript says who spoke, so `interviewer` is complete


@dataclass(frozen=True)
class Finding:
    """One indicator in one text. `present` is None when it is unknown, and `reason` says why."""

    present: bool | None
    quotes: tuple[Span, ...] = ()
    reason: str | None = None
    strength: float | None = None  # the built-in reader's log-odds; a feature, not a probability

    def as_json(self, text: str) -> dict[str, Any]:
        quotes = [{"text": span.of(text), **span._asdict()} for span in self.quotes]
        why = {"reason": self.reason} if self.reason else {}
        return {"present": self.present, "quotes": quotes, **why}


@dataclass(frozen=True)
class Reading:
    findings: Mapping[str, Finding]  # by indicator name
    interviewer: tuple[Span, ...] = ()


class Reader(typing.Protocol):
    @property
    def identity(self) -> Mapping[str, str]:
        """What decides this reader's answers. It is saved with a model, so it has no address."""

    def read(self, answers: Sequence[Answer]) -> list[Reading]:
        """A reading for each answer, in order. A failure is an unknown finding, not an error."""
