"""Who to listen to first. The order comes from words and doubts, never from a score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tingxin.indicators.definitions import Indicator
from tingxin.review.cases import Case, Screening
from tingxin.review.standing import Standing

Group = Literal["disclosure", "unknown", "other"]
GROUPS: tuple[Group, ...] = ("disclosure", "unknown", "other")


@dataclass(frozen=True)
class Entry:
    case: Case
    standing: Standing
    found: list[Indicator]  # by the reader or by any reviewer
    group: Group

    @property
    def words(self) -> str:
        """The first sentence that holds a disclosure."""
        names = [indicator.name for indicator in self.found if indicator.kind == "disclosure"]
        quoted = [quote.sentence for name in names for quote in self.case.indicators[name].quotes]
        marked = [mark.value for mark in self.standing.current("mark") if mark.indicator in names]
        return next(iter(quoted + marked), "")


@dataclass(frozen=True)
class Filters:
    """An empty field lets everybody through."""

    search: str
    group: str
    status: str
    indicator: str

    def admit(self, entry: Entry) -> bool:
        return (
            self.group in ("", entry.group)
            and self.status in ("", entry.standing.status)
            and self.indicator in ("", *(indicator.name for indicator in entry.found))
            and (not self.search or _mentions(entry, self.search.casefold()))
        )


def entry_of(case: Case, standing: Standing, indicators: Mapping[str, Indicator]) -> Entry:
    """A reviewer can raise a subject's place, but no verdict lowers it for the next reviewer."""
    verdicts = {(d.indicator, d.value) for d in standing.current("verdict")}
    found = [
        indicators[name]
        for name, evidence in case.indicators.items()
        if evidence.present or (name, "present") in verdicts
    ]
    if any(indicator.kind == "disclosure" for indicator in found):
        return Entry(case, standing, found, "disclosure")
    # What a reviewer heard on earlier evidence is no longer confirmed, yet not ruled out.
    in_doubt = any(
        d.value != "absent" and indicators[d.indicator].kind == "disclosure"
        for d in standing.latest("verdict")
        if d.indicator in indicators
    )
    return Entry(case, standing, found, "unknown" if case.needs_review or in_doubt else "other")


def ordered(screening: Screening, standings: Mapping[str, Standing]) -> list[Entry]:
    entries = (
        entry_of(case, standings[name], screening.indicators)
        for name, case in screening.cases.items()
    )
    return sorted(entries, key=lambda entry: GROUPS.index(entry.group))


def next_undecided(entries: list[Entry], after: str | None) -> Entry | None:
    """The next that has no status, going round to the top of the queue at its end."""
    at = next((index for index, entry in enumerate(entries) if entry.case.id == after), None)
    others = entries if at is None else entries[at + 1 :] + entries[:at]
    return next((entry for entry in others if not entry.standing.is_decided), None)


def _mentions(entry: Entry, sought: str) -> bool:
    transcripts = (recording.text for recording in entry.case.recordings.values())
    notes = (note.value for note in entry.standing.latest("note"))
    return any(sought in text.casefold() for text in (entry.case.id, *transcripts, *notes))
