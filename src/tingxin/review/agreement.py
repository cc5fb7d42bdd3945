"""How far reviewers agree with the reader and with each other, on today's evidence."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from tingxin.evaluate.intervals import Estimate, estimate, proportion
from tingxin.review.cases import Screening
from tingxin.review.standing import Standing

_ANSWERS = {"present": True, "absent": False}
Pairs = Counter[tuple[bool | None, bool | None]]


@dataclass(frozen=True)
class Agreement:
    compared: int
    only_first: int  # present for the first, and not for the second
    only_second: int
    undecided: int  # unsure or unknown, so neither agreement nor disagreement
    observed: Estimate | None = None
    by_chance: float | None = None
    kappa: Estimate | None = None


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str | None  # None is the reader
    by_indicator: dict[str, Agreement]


def comparisons(screening: Screening, standings: Mapping[str, Standing]) -> list[Comparison]:
    pairs: dict[tuple[str, str | None], dict[str, Pairs]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for subject, case in screening.cases.items():
        for name, evidence in case.indicators.items():
            answers = {who: _ANSWERS.get(v) for who, v in standings[subject].verdicts(name).items()}
            for reviewer, answer in answers.items():
                pairs[reviewer, None][name][answer, evidence.present] += 1
            for first, second in combinations(sorted(answers), 2):
                pairs[first, second][name][answers[first], answers[second]] += 1
    return [
        Comparison(*who, {n: agreement(own[n]) for n in screening.indicators if n in own})
        for who, own in sorted(pairs.items(), key=lambda item: (item[0][1] or "", item[0][0]))
    ]


def agreement(pairs: Pairs) -> Agreement:
    both, neither = pairs[True, True], pairs[False, False]
    first, second = pairs[True, False], pairs[False, True]
    count = both + neither + first + second
    counts = count, first, second, pairs.total() - count
    if not count:
        return Agreement(*counts)
    observed = proportion(both + neither, count)
    chance = ((both + first) * (both + second) + (neither + first) * (neither + second)) / count**2
    if chance == 1:  # one answer throughout, for which kappa is undefined
        return Agreement(*counts, observed, chance)
    # Wilson's limits on kappa's scale. Unlike the usual formula, they stay apart at full agreement.
    shares = observed["value"], observed["low"], observed["high"]
    kappa = estimate(*(max((share - chance) / (1 - chance), -1) for share in shares))
    return Agreement(*counts, observed, chance, kappa)
