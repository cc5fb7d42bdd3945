"""What every validation stage takes and gives."""

from dataclasses import dataclass
from typing import Literal

from tingxin.cohort.protocol import Task
from tingxin.text.spans import Span, without

Outcome = Literal["passed", "failed", "unknown", "not_applicable"]


@dataclass(frozen=True)
class Spoken:
    subject: str  # whose cache entries these are; never sent to a server
    task: Task
    text: str  # the whole transcript, the interviewer included
    interviewer: tuple[Span, ...] = ()

    @property
    def own_words(self) -> str:
        return without(self.text, self.interviewer)


@dataclass(frozen=True)
class Verdict:
    stage: str  # "length", "relevance" or "personal_information"
    outcome: Outcome
    reason: str = ""  # never holds the subject's words
    quotes: tuple[Span, ...] = ()  # in `Spoken.text`
