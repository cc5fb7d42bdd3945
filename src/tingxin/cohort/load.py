"""Joining a table with the files beside it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tingxin.audio.container import why_not_audio
from tingxin.cohort.kinds import kind_of, stem_of
from tingxin.cohort.layout import UNNAMED_TASK, Ids, listed_owner, unlisted_owner, walk
from tingxin.cohort.protocol import SW1, Protocol, load_protocol
from tingxin.cohort.subjects import Cohort, Problem, Recording, Subject
from tingxin.cohort.table import TABLE_SUFFIXES, lists_subjects, read_table
from tingxin.errors import TingxinError

MISSING = "no recording or transcript"
_OTHER_TABLE = "is not read: name it subjects{0.suffix}, or give it in place of the folder"
# What a spreadsheet makes of an id such as 1-2: 2-Jan, Jan-02, 1月2日, 1/2/2027 or 2027-01-02.
_DATE = re.compile(
    r"(?:\d+-)?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:-\d+)?|.*\d月(?:\d+日)?"
    r"|\d+/\d+/\d+|\d{4}-\d\d-\d\d"
)

_Claims = list[tuple[str, str, Path]]  # id, the task's name in the file name, file


def load_cohort(path: Path, protocol: Path | None = None, base: Protocol = SW1) -> Cohort:
    """Read a folder, or a table with recordings beside it."""
    if not path.exists():
        raise TingxinError(f"{path} does not exist. Expected a cohort's folder or table.")
    if path.is_file() and kind_of(path) != "table":
        raise TingxinError(f"{path} is not a folder or a table ({', '.join(TABLE_SUFFIXES)}).")
    root = path if path.is_dir() else path.parent
    beside = root / "protocol.toml"
    rules = load_protocol(protocol or (beside if beside.exists() else None), base)
    files = walk(root)
    answers = [file for file in files if kind_of(file) in ("audio", "transcript", "unknown")]
    any_tables = [file for file in files if kind_of(file) == "table"]
    if tables := [path] if path.is_file() else _subject_tables(any_tables):
        subjects, claims, problems = _match(_read_tables(tables), answers, root, rules)
    else:
        subjects, claims, problems = _by_names(answers, root, rules)
        problems += (
            Problem(None, None, f"{table} {_OTHER_TABLE.format(table)}")
            for table in filter(lists_subjects, any_tables)
        )
    if not subjects:
        raise TingxinError(
            f"{path} holds no subjects. Expected a table (subjects.csv) and recordings named "
            "{id}/{task}.wav or {id}-{task}.wav. A folder inside it that has a .tingxin file is "
            "taken for Tingxin's output, and is not read." + "".join(f"\n{p}" for p in problems[:5])
        )
    return replace(_assemble(subjects, claims, rules, problems), root=root)


def loose_cohort(paths: Sequence[Path], protocol: Protocol) -> Cohort:
    """A cohort of recordings named one by one. A file is a subject, unless it names a task."""
    claims: _Claims = []
    for path in dict.fromkeys(paths):
        if not path.is_file() or kind_of(path) == "table":
            raise TingxinError(f"{path} is not a recording. Give one cohort, or recordings only.")
        claims.append((*unlisted_owner(path, protocol, in_own_folder=False), path))
    # Files of one name in different folders are different people.
    places: dict[tuple[str, str], set[Path]] = defaultdict(set)
    for subject, task, path in claims:
        places[subject, task].add(path.parent)
    claims = [
        (subject if len(places[subject, task]) == 1 else path.as_posix(), task, path)
        for subject, task, path in claims
    ]
    return _assemble(_subjects_of(claims), claims, protocol, [], expect_tasks=False)


def _subject_tables(tables: Sequence[Path]) -> list[Path]:
    general = [table for table in tables if stem_of(table).casefold() == "subjects"]
    if len(general) > 1:
        found = " and ".join(map(str, general[:2]))
        raise TingxinError(f"Found {found}. Give the table that you mean in place of the folder.")
    return general or [table for table in tables if table.stem.casefold().startswith("metadata_")]


def _read_tables(tables: Iterable[Path]) -> list[Subject]:
    rows: dict[str, tuple[str, Subject]] = {}
    for table in tables:
        for where, subject in read_table(table):
            if subject.id in rows:
                raise TingxinError(
                    f"Duplicate id {subject.id!r}: {rows[subject.id][0]} and {where}. "
                    "Give each subject one row and their own id. If the ids differed in leading "
                    "zeros, format the column as text and enter them again."
                )
            rows[subject.id] = where, subject
    return [subject for _, subject in rows.values()]


def _match(
    subjects: list[Subject], files: Iterable[Path], root: Path, protocol: Protocol
) -> tuple[list[Subject], _Claims, list[Problem]]:
    ids = Ids(subject.id for subject in subjects)
    claims: _Claims = []
    problems = []
    spelling: dict[str, str] = {}
    for file in files:
        if (owner := listed_owner(file, ids, root, protocol)) is None:
            problems.append(Problem(None, None, f"{file} belongs to no subject in the table"))
            continue
        listed = ids.find(owner[0]) or ""
        if spelling.setdefault(listed, owner[0]) != owner[0]:
            raise TingxinError(
                f"Files are named both {spelling[listed]!r} and {owner[0]!r}, and the table has "
                f"only {listed!r}. Rename them alike, or add a row if they are two people."
            )
        claims.append((*owner, file))
    for subject in subjects:
        if subject.id not in spelling:
            _check_unmatched(subject.id, ids, strays=bool(problems))
    return [replace(s, id=spelling.get(s.id, s.id)) for s in subjects], claims, problems


def _check_unmatched(name: str, ids: Ids, strays: bool) -> None:
    """Stop if an id has no files because a spreadsheet changed it."""
    if twin := next((other for other in ids.alike(name) if other != name), None):
        raise TingxinError(
            f"The table's ids {name!r} and {twin!r} differ only in leading zeros or letter case, "
            f"and no file is named {name!r}. Spell each as its files do, or keep one row."
        )
    if strays and _DATE.fullmatch(name):
        raise TingxinError(
            f"No file has the id {name!r}, which a spreadsheet seems to have made a date. "
            "Format the column as text and enter the ids again."
        )


def _by_names(
    files: Iterable[Path], root: Path, protocol: Protocol
) -> tuple[list[Subject], _Claims, list[Problem]]:
    claims = [(*unlisted_owner(file, protocol, file.parent != root), file) for file in files]
    # A file that may be anything makes no subject, unless it sits where only an answer would.
    doubts = {
        file: why
        for _, task, file in claims
        if not protocol.task_named(task) and (why := _doubt(file))
    }
    subjects = _subjects_of([claim for claim in claims if claim[2] not in doubts])
    ids = {subject.id for subject in subjects}
    problems = [
        Problem(None, None, f"{file}: {doubts[file]}")
        for name, _, file in claims
        if name not in ids
    ]
    return subjects, [claim for claim in claims if claim[0] in ids], problems


def _doubt(file: Path) -> str | None:
    """Why a file of unknown extension does not seem to be a recording."""
    return why_not_audio(file) if kind_of(file) == "unknown" else None


def _subjects_of(claims: _Claims) -> list[Subject]:
    return [Subject(name) for name in dict.fromkeys(name for name, _, _ in claims)]


def _assemble(
    subjects: list[Subject],
    claims: _Claims,
    protocol: Protocol,
    problems: list[Problem],
    expect_tasks: bool = True,
) -> Cohort:
    files: dict[tuple[str, str], list[Path]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for subject_id, name, path in claims:
        task = protocol.task_named(name) or spellings.setdefault(name.casefold(), name)
        files[subject_id, task].append(path)
    held_by = Counter(task for _, task in files)
    order = [task for task in protocol.tasks if task in held_by]
    order += sorted(held_by.keys() - protocol.tasks.keys())
    # One subject's extra take is not a task that everybody else is missing.
    expected = tuple(
        task
        for task in order
        if expect_tasks
        and task != UNNAMED_TASK
        and (task in protocol.tasks or 2 * held_by[task] >= len(subjects))
    )
    place = {task: index for index, task in enumerate(order)}
    tasks_of: dict[str, set[str]] = defaultdict(lambda: set(expected))
    for subject_id, task in files:
        tasks_of[subject_id].add(task)
    joined = []
    for subject in subjects:
        recordings = {}
        tasks = sorted(tasks_of[subject.id], key=place.__getitem__)
        for task in tasks:
            found = _recording(subject.id, task, files.get((subject.id, task), []))
            if isinstance(found, Problem):
                problems.append(found)
            else:
                recordings[task] = found
        if not tasks:
            problems.append(Problem(subject.id, None, MISSING))
        joined.append(replace(subject, recordings=recordings))
    return Cohort(tuple(joined), protocol, expected, tuple(problems))


def _recording(subject: str, task: str, files: Sequence[Path]) -> Recording | Problem:
    transcripts = [file for file in files if kind_of(file) == "transcript"]
    audio = [file for file in files if file not in transcripts]
    if len(audio) > 1:  # an editor's side file, or the SILK that a WAV was made from, is no rival
        audio = [file for file in audio if not _doubt(file)] or audio
    for rivals in (audio, transcripts):
        if len(rivals) > 1:
            names = " and ".join(map(str, rivals))
            return Problem(subject, task, f"more than one file for this task ({names}); keep one")
    if not files:
        return Problem(subject, task, MISSING)
    return Recording(subject, task, next(iter(audio), None), next(iter(transcripts), None))
