"""The corpus as examples, and the ways that speech and recognition distort them."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pypinyin import lazy_pinyin

from tingxin.files import digest
from tingxin.indicators.tagger import as_read
from tingxin.text.normalise import has_han

CORPUS = Path(__file__).with_name("corpus")
CODES = {
    "SH": "self_harm",
    "SI": "suicidal_ideation",
    "SG": "safeguarding",
    "PS": "pressure",
    "UO": "unhealthy_outlets",
    "SS": "social_support",
    "EX": "exercise",
    "Q": "interviewer",
}
_MARK = re.compile(r"\[([A-Z,]+):([^\[\]]+)\]")
_PUNCTUATION = set('，。！？、；：…“”,.!?;:"')
_FILLERS = ["嗯", "呃", "就是", "那个", "然后", "就"]

Marked = list[tuple[str, frozenset[str]]]  # characters, each with the outputs it is evidence of


@dataclass(frozen=True)
class Example:
    characters: Marked
    held_out: bool = False

    @property
    def text(self) -> str:
        return "".join(character for character, _ in self.characters)

    @property
    def labels(self) -> frozenset[str]:
        return frozenset().union(*(marks for _, marks in self.characters))


def read_corpus() -> Iterator[Example]:
    """One line in ten is held out. The two lines of a contrast pair stay on the same side."""
    for path in sorted(CORPUS.glob("*.txt")):
        for block in path.read_text(encoding="utf-8").split("\n\n"):
            lines = [line for line in block.splitlines() if line.strip() and line[0] != "#"]
            for line in lines:
                held_out = int(digest(block if len(lines) == 2 else line), 16) % 10 == 0
                yield Example(parse_line(line), held_out)


def parse_line(line: str) -> Marked:
    characters: Marked = []
    parts = _MARK.split(line)  # plain, codes, marked, plain, ...
    for plain, codes, marked in zip(
        parts[::3], [*parts[1::3], ""], [*parts[2::3], ""], strict=True
    ):
        if "[" in plain or "]" in plain:
            raise ValueError(f"Malformed mark in: {line}")
        marks = frozenset(CODES[code] for code in codes.split(",") if code)
        characters += [(character, frozenset()) for character in as_read(plain)]
        characters += [(character, marks) for character in as_read(marked)]
    return characters


class Distorter:
    """Joins texts, drops punctuation, and adds fillers and same-sound characters."""

    def __init__(self, examples: Sequence[Example], rng: random.Random) -> None:
        self._rng = rng
        counts = Counter(c for example in examples for c in example.text if has_han(c))
        self._sound = {character: _sound(character) for character in counts}
        self._alike: dict[str, list[str]] = defaultdict(list)
        for character, count in counts.items():
            self._alike[self._sound[character]] += [character] * round(count**0.5)

    def epoch(self, examples: Sequence[Example]) -> list[Example]:
        """Every example once. Some are joined, so that a short clause is also met in context."""
        distorted = []
        for chinese in (True, False):
            waiting = [example for example in examples if has_han(example.text) == chinese]
            self._rng.shuffle(waiting)
            while waiting:
                characters = list(waiting.pop().characters)
                limit = 110 if chinese else 350
                while waiting and self._rng.random() < 0.25:
                    if len(characters) + len(waiting[-1].characters) > limit:
                        break
                    if characters[-1][0] not in _PUNCTUATION:
                        characters.append(("。" if chinese else ".", frozenset()))
                    characters += [] if chinese else [(" ", frozenset())]
                    characters += waiting.pop().characters
                distorted.append(Example(self._distort(characters, chinese) or characters))
        return distorted

    def _distort(self, characters: Marked, chinese: bool) -> Marked:
        rng = self._rng
        comma = rng.choices([None, "", " ", ","], [50, 30, 10, 10] if chinese else [7, 3, 0, 0])[0]
        misheard = rng.choices([0, 0.04, 0.1], [65, 22, 13])[0]
        hesitant = rng.random() < 0.15
        result: Marked = []
        for character, marks in characters:
            if character in _PUNCTUATION:
                result += [(c, marks) for c in (character if comma is None else comma)]
                if chinese and hesitant and rng.random() < 0.3:
                    result += [(c, marks) for c in rng.choice(_FILLERS)]
            elif character in self._sound and rng.random() < misheard:
                result.append((rng.choice(self._alike[self._sound[character]]), marks))
            else:
                result.append((character, marks))
        while result and not result[-1][0].isalnum() and rng.random() < 0.5:
            result.pop()
        # A question mark does not make words the interviewer's, nor a disclosure less of one.
        if len(result) > 8 and result[-1][0].isalnum() and rng.random() < 0.15:
            result.append(("？" if chinese else "?", frozenset()))
        return result


def _sound(character: str) -> str:
    """Pinyin without tone, and without the contrasts that southern accents merge."""
    return re.sub(r"(?<=[zcs])h|(?<=[ei]n)g", "", lazy_pinyin(character)[0])
