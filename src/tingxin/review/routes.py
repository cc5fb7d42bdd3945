"""Each address, and what answers it."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from tingxin.errors import UnreadableError
from tingxin.review import exports, sound
from tingxin.review.agreement import comparisons
from tingxin.review.cases import Case, Screening
from tingxin.review.changes import RefusedError, Submission, decide
from tingxin.review.queue import GROUPS, Filters, entry_of, next_undecided, ordered
from tingxin.review.standing import Standing, standings
from tingxin.review.turns import highlights, subjects_sentences, turns

PAGE_SIZE = 100
routes = Blueprint("review", __name__)


@routes.get("/")
def queue() -> str:
    screening, decided = _everybody()
    entries = ordered(screening, decided)
    filters = Filters(
        *(request.args.get(key, "").strip() for key in ("search", "group", "status", "indicator"))
    )
    matching = [entry for entry in entries if filters.admit(entry)]
    pages = max(math.ceil(len(matching) / PAGE_SIZE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), pages)
    return render_template(
        "queue.html",
        entries=matching[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        matching=len(matching),
        page=page,
        pages=pages,
        filters={key: value for key, value in asdict(filters).items() if value},
        groups=GROUPS,
        totals=Counter(entry.group for entry in entries),
        done=Counter(entry.group for entry in entries if entry.standing.is_decided),
        again=sum(entry.standing.status == "again" for entry in entries),
        unlisted=len(decided) - len(entries),
        indicators=screening.indicators,
    )


@routes.get("/next")
def next_subject() -> ResponseReturnValue:
    entry = next_undecided(ordered(*_everybody()), request.args.get("after"))
    return redirect(url_for(".subject", id=entry.case.id) if entry else url_for(".queue"))


# Ids and tasks go in the query, where no browser or server tidies a slash or a dot away.
@routes.get("/subject")
def subject() -> str:
    return render_template("subject.html", **_subject())


@routes.get("/print")
def printable() -> str:
    return render_template("print.html", now=datetime.now(UTC).isoformat(), **_subject())


@routes.get("/audio")
def audio() -> ResponseReturnValue:
    case = _case(g.folder.screening.current(), request.args.get("id"))
    recording = case.recordings.get(request.args.get("task", ""))
    # A page from before a new screening must not play new audio under its old words.
    if recording is None or request.args.get("sha256", recording.sha256) != recording.sha256:
        abort(404)
    try:
        wav = sound.as_wav(recording)
    except UnreadableError:
        abort(404)
    response = Response(wav, mimetype="audio/wav")
    return response.make_conditional(request, accept_ranges=True, complete_length=len(wav))


@routes.post("/decisions")
def save() -> ResponseReturnValue:
    try:
        submission = Submission.model_validate_json(request.get_data())
    except ValidationError:
        raise RefusedError("error.invalid") from None
    case = _case(g.folder.screening.current(), submission.subject)
    g.folder.store.append(case.id, lambda history: decide(submission, case, history))
    return "", 204


@routes.get("/results")
def results() -> str:
    screening, decided = _everybody()
    return render_template(
        "results.html",
        comparisons=comparisons(screening, decided),
        indicators=screening.indicators,
        has_own=any(case.own_indicators for case in screening.cases.values()),
    )


@routes.get("/export/<name>")
def export(name: str) -> Response:
    screening, decided = _everybody()
    match name:
        case "decisions.csv":
            text = exports.decisions_table(screening, decided, g.say)
        case "history.csv":
            text = exports.history_table(decided)
        case "labels.jsonl" | "labels-all.jsonl":
            text = exports.labels(screening, decided, with_own=name == "labels-all.jsonl")
        case _:
            abort(404)
    return Response(
        text,
        mimetype="text/csv" if name.endswith(".csv") else "application/jsonl",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _everybody() -> tuple[Screening, Mapping[str, Standing]]:
    screening = g.folder.screening.current()
    return screening, standings(screening, g.folder.store.history())


def _case(screening: Screening, name: str | None) -> Case:
    if name is None or name not in screening.cases:
        abort(404)
    return screening.cases[name]


def _subject() -> dict[str, Any]:
    screening = g.folder.screening.current()
    case = _case(screening, request.args.get("id"))
    standing = Standing(case, g.folder.store.history(case.id))
    evidence = highlights(case, standing.current("mark"))
    return {
        "case": case,
        "standing": standing,
        "entry": entry_of(case, standing, screening.indicators),
        "indicators": screening.indicators,
        "highlights": evidence,
        "turns": {task: turns(task, r, evidence) for task, r in case.recordings.items()},
        "sentences": {task: subjects_sentences(r) for task, r in case.recordings.items()},
        "audio": {task: sound.availability(r) for task, r in case.recordings.items()},
        "contact": g.folder.contact,
    }
