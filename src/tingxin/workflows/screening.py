"""Who needs a person's attention, and the words that say why."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tingxin.cohort.load import MISSING
from tingxin.cohort.subjects import Problem, Recording, Subject
from tingxin.features.measurements import CUT_OFF, NO_SPEECH
from tingxin.files import write_jsonl
from tingxin.folders import SCREENING
from tingxin.indicators.definitions import BUILT_IN, Indicator
from tingxin.indicators.reading import Finding
from tingxin.learn.saved import Performance
from tingxin.text.locate import closest
from tingxin.text.spans import Span, sentences
from tingxin.workflows.hearing import NO_WORDS, Hearing
from tingxin.workflows.scores import Score

_CONTEXT = 60  # characters either side of a quote, where a sentence runs on
_PASSAGE_SIMILARITY = 0.6
_CODES = {MISSING: "missing", CUT_OFF: "cut_off", NO_SPEECH: "no_speech", NO_WORDS: "no_words"}


@dataclass(frozen=True)
class Doubt:
    """Why something may have gone unread. `code` lets a page say so in another language."""

    task: str | None
    code: str
    reason: str

    def __str__(self) -> str:
        return f"{self.task}: {self.reason}" if self.task else self.reason


@dataclass(frozen=True)
class Quote:
    task: str
    text: str
    start: int  # characters in the task's transcript
    end: int
    sentence: str
    audio_start: float | None  # seconds; None for a transcript without times
    audio_end: float | None
    reader: str


@dataclass(frozen=True)
class Evidence:
    """One indicator over all of a subject's recordings. `present` is None when it is unknown."""

    present: bool | None
    quotes: list[Quote]
    reason: str | None = None
    doubts: list[Doubt] = field(default_factory=list)  # `reason`, piece by piece


@dataclass(frozen=True)
class Screened:
    """One line of screening.jsonl."""

    id: str
    needs_review: bool
    reasons: list[str]
    score: float | None
    indicators: dict[str, Evidence]
    branches: dict[str, float | None]  # each member's own score
    model: dict[str, Any] | None  # how the model behind `score` did
    recordings: dict[str, dict[str, Any]]
    problems: list[dict[str, str | None]]
    effects: dict[str, float | None]  # `score`, less what it would be if that member abstained
    unheard: list[Doubt]
    own_indicators: list[dict[str, str]]  # the definitions of those that a study added

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def screen_subjects(
    hearing: Hearing,
    indicators: Sequence[Indicator],
    problems: Iterable[Problem],
    scores: Mapping[str, Score],
    performance: Performance | None,
) -> list[Screened]:
    own_problems: dict[str | None, list[Problem]] = defaultdict(list)
    for problem in problems:
        own_problems[problem.subject].append(problem)
    own_indicators = [i.model_dump() for i in indicators if i not in BUILT_IN]
    screened = []
    for subject in hearing.cohort.subjects:
        unheard = _unheard(subject, hearing, own_problems[subject.id])
        evidence = {i.name: _evidence(i.name, subject, hearing, unheard) for i in indicators}
        disclosures = {i.name: evidence[i.name] for i in indicators if i.kind == "disclosure"}
        reasons = [name for name, found in disclosures.items() if found.present]
        reasons += [str(doubt) for doubt in unheard] or [
            f"{name} is unknown: {found.reason}"
            for name, found in disclosures.items()
            if found.present is None
        ]
        score = scores.get(subject.id, Score(None))
        screened.append(
            Screened(
                id=subject.id,
                needs_review=bool(reasons),
                reasons=reasons,
                score=score.value,
                indicators=evidence,
                branches=score.branches,
                model=performance.model_dump() if performance else None,
                recordings={task: _recording(r, hearing) for task, r in subject.recordings.items()},
                problems=[{"task": p.task, "reason": p.reason} for p in own_problems[subject.id]],
                effects=score.effects,
                unheard=unheard,
                own_indicators=own_indicators,
            )
        )
    return screened


def screen_unscored(
    hearing: Hearing, indicators: Sequence[Indicator], failures: Iterable[Problem]
) -> list[Screened]:
    problems = dict.fromkeys([*hearing.cohort.problems, *failures, *hearing.problems()])
    return screen_subjects(hearing, indicators, problems, {}, None)


def write_screening(folder: Path, subjects: Sequence[Screened]) -> Path:
    path = folder / SCREENING
    write_jsonl(path, (subject.as_json() for subject in subjects))
    return path


def _unheard(subject: Subject, hearing: Hearing, problems: Sequence[Problem]) -> list[Doubt]:
    """Each way in which a disclosure could have gone unread, or never been asked for."""
    protocol = hearing.cohort.protocol
    tasks = dict.fromkeys([*subject.recordings, *(p.task for p in problems if p.task)])
    doubts = []
    for task in tasks:
        kind, recording = protocol.task(task).kind, subject.recordings.get(task)
        if kind == "reading":
            continue
        if recording is None or recording not in hearing.transcripts:
            why = next((p.reason for p in problems if p.task == task), MISSING)
            if kind == "open" or why != MISSING:
                doubts.append(Doubt(task, _CODES.get(why, "unreadable"), why))
        elif doubt := _partly_heard(recording, hearing, kind == "open"):
            doubts.append(doubt)
    if not any(protocol.task(task).kind == "open" for task in tasks):
        doubts.append(Doubt(None, "no_open_answer", "there is no open answer"))
    return doubts


def _partly_heard(recording: Recording, hearing: Hearing, is_open: bool) -> Doubt | None:
    if why := hearing.lapse(recording) or (hearing.emptiness(recording) if is_open else None):
        return Doubt(recording.task, _CODES.get(why, "unrecognised"), why)
    if why := hearing.unread(hearing.transcripts[recording]):
        return Doubt(recording.task, "language", why)
    return None


def _evidence(name: str, subject: Subject, hearing: Hearing, unheard: Sequence[Doubt]) -> Evidence:
    quotes: list[Quote] = []
    doubts = list(unheard)
    for reader, readings in (("built-in", hearing.built_in), ("llm", hearing.llm)):
        for recording in subject.recordings.values():
            reading = readings.get(recording)
            if reading is None or name not in reading.findings or hearing.emptiness(recording):
                continue
            finding = reading.findings[name]
            quotes += _quotes(finding, recording, hearing, reader)
            if finding.present is None:
                doubts.append(Doubt(recording.task, "no_answer", str(finding.reason)))
    if quotes or not doubts:
        return Evidence(bool(quotes), quotes)
    doubts = list(dict.fromkeys(doubts))
    return Evidence(None, [], "; ".join(map(str, doubts)), doubts)


def _quotes(finding: Finding, recording: Recording, hearing: Hearing, reader: str) -> list[Quote]:
    transcript = hearing.transcripts[recording]
    text = transcript.text
    passage = hearing.cohort.protocol.task(recording.task).passage
    return [
        Quote(
            recording.task,
            span.of(text),
            *span,
            _sentence(span, text),
            *transcript.time_of(span),
            reader,
        )
        for span in finding.quotes
        if not closest(span.of(text), passage, _PASSAGE_SIMILARITY)
    ]


def _sentence(quote: Span, text: str) -> str:
    holding = [sentence for sentence in sentences(text) if sentence.overlaps(quote)]
    start = max(holding[0].start, quote.start - _CONTEXT)
    return text[start : min(holding[-1].end, quote.end + _CONTEXT)].strip()


def _recording(recording: Recording, hearing: Hearing) -> dict[str, Any]:
    details: dict[str, Any] = {
        "path": str(recording.audio.resolve()) if recording.audio else None,
        "sha256": hearing.audio_digests[recording] or None,
    }
    if recording in hearing.transcripts:
        details |= hearing.transcripts[recording].as_json()
        details["interviewer"] = [
            span._asdict() for span in hearing.built_in[recording].interviewer
        ]
    return details
