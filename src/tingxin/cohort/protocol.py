"""The tasks that subjects are given."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from tingxin.errors import TingxinError
from tingxin.files import Strict, read_toml


class Task(Strict):
    kind: Literal["open", "description", "reading"] = "open"
    title: str = ""
    aliases: tuple[str, ...] = ()  # other names that its files go by
    questions: tuple[str, ...] = ()
    passage: str = ""


class Protocol(Strict):
    tasks: dict[str, Task] = Field(default_factory=dict)
    languages: tuple[str, ...] = Field(("zh", "en"), min_length=1)
    synthetic: bool = False  # the voices are not people's, and every output says so

    def task(self, name: str) -> Task:
        """A task that the protocol does not name is an open answer."""
        return self.tasks.get(name, Task())

    def task_named(self, name: str) -> str | None:
        """The task that a file name means, in any letter case."""
        for task, details in self.tasks.items():
            if name.casefold() in {known.casefold() for known in (task, *details.aliases)}:
                return task
        return None

    @property
    def questions(self) -> list[str]:
        return [question for task in self.tasks.values() for question in task.questions]


SW1 = read_toml(Path(__file__).with_suffix(".toml"), Protocol)


def load_protocol(path: Path | None, base: Protocol = SW1) -> Protocol:
    """`base`, with what the file sets laid over it."""
    if path is None:
        return base
    own = read_toml(path, Protocol)
    spelling = {name.casefold(): name for name in base.tasks}  # [tasks.er] changes ER
    names = [
        known
        for name, task in own.tasks.items()
        for known in {other.casefold() for other in (name, *task.aliases)}
    ]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise TingxinError(f"{path}: {repeated[0]!r} names two tasks. Keep it under one of them.")
    changes = {spelling.get(name.casefold(), name): task for name, task in own.tasks.items()}
    tasks = {
        name: task.model_copy(update={"aliases": tuple(a for a in task.aliases if a not in names)})
        for name, task in base.tasks.items()
        if name in changes or name.casefold() not in names
    }
    for name, task in changes.items():
        tasks[name] = tasks.get(name, task).model_copy(update=task.model_dump(exclude_unset=True))
    return base.model_copy(update=own.model_dump(exclude_unset=True) | {"tasks": tasks})
