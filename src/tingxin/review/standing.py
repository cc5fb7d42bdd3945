"""Which of a subject's decisions count now, and which were replaced or overtaken."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from tingxin.review.cases import Case, Screening
from tingxin.review.store import Decision, Kind

State = Literal["current", "earlier_evidence", "not_listed", "replaced"]


def fingerprint(case: Case, kind: Kind, indicator: str) -> str | None:
    """Of the evidence on which this kind of decision rests."""
    if kind == "verdict":
        return case.indicator_fingerprints.get(indicator)
    if kind == "mark":
        return case.recordings_fingerprint if indicator in case.indicators else None
    return case.fingerprint


def slot(decision: Decision) -> tuple[str, str, str, str]:
    """What a later decision replaces. The status is the team's; the rest is each reviewer's own."""
    owner = "" if decision.kind == "status" else decision.reviewer
    return decision.kind, owner, decision.indicator, decision.place


class Standing:
    """One subject's decisions against the evidence. `case` is None if no longer screened."""

    def __init__(self, case: Case | None, history: Sequence[Decision]) -> None:
        self.history = history
        self._case = case
        self._latest = {slot(decision): decision for decision in history}

    def state(self, decision: Decision) -> State:
        if self._latest[slot(decision)] is not decision:
            return "replaced"
        if self._case is None:
            return "not_listed"
        now = fingerprint(self._case, decision.kind, decision.indicator)
        return "current" if decision.fingerprint == now else "earlier_evidence"

    def latest(self, kind: Kind | None = None) -> list[Decision]:
        """Neither replaced nor withdrawn, on whatever evidence."""
        return [d for d in self._latest.values() if d.value and kind in (None, d.kind)]

    def current(self, kind: Kind) -> list[Decision]:
        return [decision for decision in self.latest(kind) if self.state(decision) == "current"]

    def overtaken(self, kind: Kind | None = None) -> list[Decision]:
        return [d for d in self.latest(kind) if self.state(d) == "earlier_evidence"]

    def verdicts(self, indicator: str) -> dict[str, str]:
        """By reviewer."""
        return {d.reviewer: d.value for d in self.current("verdict") if d.indicator == indicator}

    def note(self, reviewer: str) -> str:
        return next((d.value for d in self.current("note") if d.reviewer == reviewer), "")

    @property
    def last_status(self) -> Decision | None:
        return self._latest.get(("status", "", "", ""))

    @property
    def status(self) -> str:
        last = self.last_status
        if last is None or not last.value:
            return "open"
        return last.value if self.state(last) == "current" else "again"

    @property
    def is_decided(self) -> bool:
        return self.status not in ("open", "again")

    def timeline(self) -> list[Decision]:
        """Newest first, with a note that was saved as it was typed shown once."""
        following = [*self.history[1:], None]
        return [
            decision
            for decision, after in zip(self.history, following, strict=False)
            if not (after and slot(after) == slot(decision) and _continues(decision, after))
        ][::-1]


def _continues(note: Decision, later: Decision) -> bool:
    return note.kind == "note" and later.value.startswith(note.value)


def standings(screening: Screening, history: Iterable[Decision]) -> Mapping[str, Standing]:
    """By id: every subject of the screening in its order, then those who have only decisions."""
    grouped: dict[str, list[Decision]] = defaultdict(list, {name: [] for name in screening.cases})
    for decision in history:
        grouped[decision.subject].append(decision)
    return {name: Standing(screening.cases.get(name), own) for name, own in grouped.items()}
