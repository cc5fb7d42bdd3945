"""Decisions to take away: two spreadsheets, and labels for measuring a reader."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tingxin.files import to_csv, to_json
from tingxin.review.cases import Case, Screening
from tingxin.review.standing import Standing, State
from tingxin.review.store import Decision
from tingxin.review.turns import spoken
from tingxin.review.wording import Wording, local_time


def decisions_table(screening: Screening, standings: Mapping[str, Standing], say: Wording) -> str:
    """A row for each subject and reviewer. Decisions on other evidence get a row of their own."""
    titles = {name: say.title(indicator) for name, indicator in screening.indicators.items()}
    for standing in standings.values():  # an indicator may have been dropped since
        titles |= {d.indicator: d.indicator for d in standing.latest() if d.indicator not in titles}
    titles.pop("", None)
    rows = []
    for subject, standing in standings.items():
        groups: dict[tuple[str, State], list[Decision]] = defaultdict(list)
        for decision in standing.latest():
            groups[decision.reviewer, standing.state(decision)].append(decision)
        for (reviewer, state), own in groups.items():
            rows.append([subject, reviewer, say(f"state.{state}"), *_cells(own, titles, say)])
        if not groups and subject in screening.cases:
            rows.append([subject, "", "", "", say("status.open"), *[""] * (len(titles) + 2)])
    header = map(say, ("subject", "reviewer", "evidence", "time", "follow_up"))
    return to_csv([*header, *titles.values(), say("marked"), say("note")], rows)


def history_table(standings: Mapping[str, Standing]) -> str:
    rows = ((*d, standing.state(d)) for standing in standings.values() for d in standing.history)
    return to_csv([*Decision._fields, "state"], sorted(rows))


def labels(screening: Screening, standings: Mapping[str, Standing], with_own: bool) -> str:
    """What `score-indicators` reads. A label needs every reviewer who gave a verdict to agree."""
    lines = []
    for subject, case in screening.cases.items():
        own = {indicator.name for indicator in case.own_indicators}
        agreed = {
            name: label
            for name in case.indicators
            if (with_own or name not in own)
            and (label := _label(case, standings[subject], name)) is not None
        }
        if agreed and (text := _dialogue(case)):
            lines.append(to_json({"id": subject, "text": text, "labels": agreed}) + "\n")
    return "".join(lines)


def _label(case: Case, standing: Standing, name: str) -> int | None:
    verdicts = set(standing.verdicts(name).values())
    if verdicts == {"absent"}:
        return 0
    # Where the transcript has gaps, the reviewer may have heard words that a reader is not given.
    marked = any(mark.indicator == name for mark in standing.current("mark"))
    is_in_text = not case.unheard or marked or case.indicators[name].present
    return 1 if verdicts == {"present"} and is_in_text else None


def _dialogue(case: Case) -> str:
    """With speakers named, since a "yes" means nothing without its question."""
    return "\n".join(
        f"{'Interviewer' if by_interviewer else 'Child'}: {span.of(recording.text).strip()}"
        for recording in case.recordings.values()
        for span, by_interviewer, _ in spoken(recording)
    )


def _cells(own: Sequence[Decision], titles: Mapping[str, str], say: Wording) -> list[str]:
    verdicts = {d.indicator: say(f"verdict.{d.value}") for d in own if d.kind == "verdict"}
    return [
        local_time(max(decision.time for decision in own)),
        "".join(say(f"status.{d.value}") for d in own if d.kind == "status"),
        *(verdicts.get(name, "") for name in titles),
        "\n".join(f"{titles[d.indicator]}: {d.value}" for d in own if d.kind == "mark"),
        "".join(d.value for d in own if d.kind == "note"),
    ]
