"""Joining a table with the files beside it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tingxin.cohort.layout import (
    AUDIO_SUFFIXES,
    UNNAMED_TASK,
    Ids,
    is_transcript,
    listed_owner,
    unlisted_owner,
    walk,
)
from tingxin.cohort.protocol import SW1, Protocol, load_protocol
from tingxin.cohort.subjects import Cohort, Problem, Recording, Subject
from tingxin.cohort.table import TABLE_SUFFIXES, read_table
from tingxin.errors import TingxinError

MISSING = "no recording or transcript"
_NOT_TRANSCRIPTS = {"readme", "license", "licence", "说明"}

_Claims = list[tuple[str, str, Path]]  # id, the task's name in the file name, file


def load_cohort(path: Path, protocol: Path | None = None, base: Protocol = SW1) -> Cohort:
    """Read a folder, or a table with recordings beside it."""
    if not path.exists():
        raise TingxinError(f"{path} does not exist. Expected a cohort's folder or table.")
    if path.is_file() and path.suffix.lower() not in TABLE_SUFFIXES:
        raise TingxinError(f"{path} is not a folder or a table ({', '.join(TABLE_SUFFIXES)}).")
    root = path if path.is_dir() else path.parent
    beside = root / "protocol.toml"
    rules = load_protocol(protocol or (beside if beside.exists() else None), base)
    files = list(walk(root))
    tables = [path] if path.is_file() else _tables(files)
    answers = [file for file in files if _is_answer(file)]
    if tables:
        subjects, claims, problems = _match(_read_tables(tables), answers, root, rules)
    else:
        claims = [(*unlisted_owner(file, rules, file.parent != root), file) for file in answers]
        subjects, problems = _subjects_of(claims), []
    if not subjects:
        raise TingxinError(
            f"{path} holds no subjects. Expected a table (subjects.csv) and recordings named "
            "{id}/{task}.wav or {id}-{task}.wav."
        )
    return replace(_assemble(subjects, claims, rules, problems), root=root)


def loose_cohort(paths: Sequence[Path], protocol: Protocol) -> Cohort:
    """A cohort of recordings named one by one. A file is a subject, unless it names a task."""
    claims: _Claims = []
    for path in dict.fromkeys(paths):
        if not path.is_file() or path.suffix.lower() in TABLE_SUFFIXES:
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


def _is_answer(path: Path) -> bool:
    if is_transcript(path):
        return path.stem.casefold() not in _NOT_TRANSCRIPTS
    return path.suffix.lower() in AUDIO_SUFFIXES


def _tables(files: Iterable[Path]) -> list[Path]:
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    general = [table for table in tables if table.stem.casefold() == "subjects"]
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
                    "Give each subject one row and their own id."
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
    return [replace(s, id=spelling.get(s.id, s.id)) for s in subjects], claims, problems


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
    joined = []
    for subject in subjects:
        recordings = {}
        tasks = [task for task in order if task in expected or (subject.id, task) in files]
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
    audio = [file for file in files if not is_transcript(file)]
    transcripts = [file for file in files if is_transcript(file)]
    for rivals in (audio, transcripts):
        if len(rivals) > 1:
            names = " and ".join(map(str, rivals))
            return Problem(subject, task, f"more than one file for this task ({names}); keep one")
    if not files:
        return Problem(subject, task, MISSING)
    return Recording(subject, task, next(iter(audio), None), next(iter(transcripts), None))
