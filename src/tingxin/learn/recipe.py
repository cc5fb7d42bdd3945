"""Recipes, and fitting one to the tasks that a cohort has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import Field

from tingxin.audio.denoise import Denoiser, koala_key
from tingxin.cohort.protocol import Protocol
from tingxin.errors import TingxinError
from tingxin.files import Strict, read_toml
from tingxin.learn.branch import Branch, Method
from tingxin.learn.vote import Vote

RECIPES = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
ENSEMBLE = "ensemble"


class _Entry(Method):
    name: str = Field("", pattern=r"^[\w+-]*$")  # its branches are NAME:TASK; default, the feature
    tasks: tuple[str, ...] = ()  # if empty, the cohort's tasks of these kinds:
    kinds: tuple[Literal["open", "description", "reading"], ...] = (
        "open",
        "description",
        "reading",
    )


class Recipe(Strict):
    description: str = ""
    evaluation: Literal["cross-validation", "holdout"] = "cross-validation"
    denoise: Denoiser | Literal["koala-or-rnnoise"] = "none"
    branches: tuple[_Entry, ...] = Field(min_length=1)
    votes: tuple[Vote, ...] = Field(min_length=1)  # the last is the ensemble

    def denoiser(self) -> Denoiser:
        if self.denoise == "koala-or-rnnoise":
            return "koala" if koala_key() else "rnnoise"
        return self.denoise


@dataclass(frozen=True)
class Plan:
    """What will be fitted. Votes are named as their rows."""

    branches: tuple[Branch, ...]
    votes: tuple[Vote, ...]
    rows: tuple[str, ...] = ()  # every branch and vote of the recipe, run or not
    not_run: Mapping[str, str] = field(default_factory=dict)  # rows, with the reason
    reduced: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # votes' lost members

    def without(self, obstacle: Callable[[Branch], str | None]) -> "Plan":
        """Drop each branch for which `obstacle` gives a reason, and carry on with the rest."""
        dropped = {branch.name: reason for branch in self.branches if (reason := obstacle(branch))}
        not_run, reduced, votes = {**self.not_run, **dropped}, dict(self.reduced), []
        for vote in self.votes:
            members = tuple(member for member in vote.members if member not in dropped)
            if not members:
                not_run[vote.name] = "none of its members could run"
                reduced.pop(vote.name, None)
                continue
            if lost := tuple(member for member in vote.members if member in dropped):
                reduced[vote.name] = reduced.get(vote.name, ()) + lost
            votes.append(vote.model_copy(update={"members": members}))
        if self.votes[-1].name in not_run:
            reasons = "; ".join(dict.fromkeys(not_run[name] for name in self.votes[-1].members))
            raise TingxinError(
                f"No branch of the recipe's ensemble can run on this cohort: {reasons}. Use the "
                "default recipe, or give the tasks' names as aliases in a protocol file."
            )
        branches = tuple(branch for branch in self.branches if branch.name not in dropped)
        return Plan(branches, tuple(votes), self.rows, not_run, reduced)


def load_recipe(name: str) -> Recipe:
    path = RECIPES.get(name, Path(name))
    if not path.is_file():
        raise TingxinError(
            f"Unknown recipe {name!r}. Expected {', '.join(RECIPES)} or a TOML file."
        )
    recipe = read_toml(path, Recipe)
    for entry in recipe.branches:
        if entry.feature == "control" or entry.name in ("control", "vote"):
            raise TingxinError(f"{path}: a branch cannot be called control or vote.")
    return recipe


def plan_for(recipe: Recipe, tasks: Sequence[str], protocol: Protocol) -> Plan:
    branches = tuple(
        Branch(
            name=f"{entry.name or entry.feature}:{task}",
            task=task,
            **entry.model_dump(include=set(Method.model_fields)),
        )
        for entry in recipe.branches
        for task in entry.tasks or [t for t in tasks if protocol.task(t).kind in entry.kinds]
    )
    names = tuple(branch.name for branch in branches)
    if not names:
        raise TingxinError(f"The recipe has no branch for the cohort's tasks ({', '.join(tasks)}).")
    votes = tuple(
        vote.model_copy(update={"name": f"vote:{vote.name}", "members": vote.members or names})
        for vote in recipe.votes
    )
    for name, count in Counter([*names, *(vote.name for vote in votes)]).items():
        if count > 1:
            raise TingxinError(f"The recipe has {name} twice. Give one of them another name.")
    for vote in votes:
        if unknown := sorted({*vote.members, *vote.weights} - set(names)):
            raise TingxinError(
                f"The recipe's {vote.name} names {unknown[0]!r}, which is not one of its branches "
                f"({', '.join(names)})."
            )
    if len(votes) == 1:
        votes = (votes[0].model_copy(update={"name": ENSEMBLE}),)
    return Plan(branches, votes, (*names, *(vote.name for vote in votes)))


def is_vote(row: str) -> bool:
    return row == ENSEMBLE or row.startswith("vote:")
