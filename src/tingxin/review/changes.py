"""What a page may ask to have saved, and the rows that it becomes."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tingxin.files import Strict
from tingxin.review.cases import Case
from tingxin.review.standing import Standing, fingerprint, slot
from tingxin.review.store import Decision, Kind
from tingxin.text.spans import Span

VERDICTS = ("present", "absent", "unsure")
STATUSES = ("escalated", "follow_up", "reviewed")
MAX_NAME = 60
MAX_NOTE = 10_000


class RefusedError(Exception):
    """A change that was not saved. The argument is the key of the wording that says why."""


def tidy_name(name: str) -> str:
    """The same person, whichever keyboard they typed on."""
    return " ".join(unicodedata.normalize("NFKC", name).split())[:MAX_NAME]


class Verdict(Strict):
    kind: Literal["verdict"]
    indicator: str
    value: Literal["present", "absent", "unsure", ""]


class Mark(Strict):
    kind: Literal["mark"]
    indicator: str
    place: str = Field(pattern=r"^[0-9]{1,6}:[0-9]{1,6}:")
    withdraw: bool = False


class Note(Strict):
    kind: Literal["note"]
    value: str = Field(max_length=MAX_NOTE)


class Status(Strict):
    kind: Literal["status"]
    value: Literal["escalated", "follow_up", "reviewed", ""]
    replaces: int | None = None  # the number of the status that the reviewer saw


class Submission(Strict):
    subject: str
    fingerprint: str  # of the case as the page showed it
    reviewer: Annotated[str, AfterValidator(tidy_name)]
    change: Verdict | Mark | Note | Status = Field(discriminator="kind")


def place_of(task: str, span: Span) -> str:
    return f"{span.start}:{span.end}:{task}"


def located(place: str) -> tuple[str, Span]:
    start, end, task = place.split(":", 2)
    return task, Span(int(start), int(end))


def decide(submission: Submission, case: Case, history: list[Decision]) -> list[Decision]:
    """The rows to add. Saying the same thing again adds none, so a retry is harmless."""
    if not submission.reviewer:
        raise RefusedError("error.no_name")
    if submission.fingerprint != case.fingerprint:
        raise RefusedError("error.rescreened")
    time = datetime.now(UTC).isoformat(timespec="seconds")

    def row(kind: Kind, value: str, indicator: str = "", place: str = "") -> Decision:
        if (basis := fingerprint(case, kind, indicator)) is None:
            raise RefusedError("error.invalid")
        made = Decision(
            None, time, case.id, submission.reviewer, kind, indicator, place, value, basis
        )
        if kind != "verdict":
            return made
        found = case.indicators[indicator]
        quotes = dict.fromkeys(quote.text for quote in found.quotes)
        return made._replace(finding=found.finding, quotes="\n".join(quotes))

    match submission.change:
        case Verdict(indicator=indicator, value=verdict):
            rows = [row("verdict", verdict, indicator)]
        case Mark(indicator=indicator, place=place, withdraw=True):
            rows = [row("mark", "", indicator, place)]
        case Mark(indicator=indicator, place=place):
            words = _subjects_words(case, place)
            rows = [row("mark", words, indicator, place), row("verdict", "present", indicator)]
        case Note(value=note):
            rows = [row("note", note.strip())]
        case Status(value=status, replaces=seen):
            last = Standing(case, history).last_status
            if last and last.number != seen and last.reviewer != submission.reviewer:
                raise RefusedError("error.status_changed")
            rows = [row("status", status)]
    latest = {slot(decision): decision for decision in history}
    return [new for new in rows if _is_news(new, latest.get(slot(new)))]


def _is_news(new: Decision, old: Decision | None) -> bool:
    if old is None:
        return bool(new.value)
    return (new.value, new.fingerprint) != (old.value, old.fingerprint)


def _subjects_words(case: Case, place: str) -> str:
    task, span = located(place)
    recording = case.recordings.get(task)
    if not (recording and span.end <= len(recording.text) and span.of(recording.text).strip()):
        raise RefusedError("error.invalid")
    if any(span.overlaps(asked) for asked in recording.interviewer):
        raise RefusedError("error.interviewer")
    return span.of(recording.text)
