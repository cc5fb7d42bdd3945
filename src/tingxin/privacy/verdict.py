"""What every validation stage takes and gives."""

from dataclasses import dataclass
from typing import Literal

from tingxin.cohort.protocol import Task
from tingxin.text.spans import Span, without

Outcome = Literal["passed", "failed", "unknown", "not_applicable"]
OBJECTIONS = ("failed", "unknown")  # what could not be checked counts as what failed does
LENGTH, RELEVANCE, PERSONAL_INFORMATION = "length", "relevance", "personal_information"
FEWEST_WORDS = 10
MOST_ERRORS = 0.4  # of characters, between the transcripts before and after conversion


@dataclass(frozen=True)
class Spoken:
    subject: str  # whose cache entries these are; never sent to a server
    task: Task
    text: str  # the whole transcript, the interviewer included
    interviewer: tuple[Span, ...] = ()

    @property
    def own_words(self) -> str:
        return without(self.text, self.interviewer)

    @property
    def task_wording(self) -> str:
        return " ".join([*self.task.questions, self.task.passage]).strip()


@dataclass(frozen=True)
class Verdict:
    stage: str
    outcome: Outcome
    reason: str = ""  # never holds the subject's words
    quotes: tuple[Span, ...] = ()  # in `Spoken.text`
