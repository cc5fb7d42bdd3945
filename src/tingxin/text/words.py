"""Words, in Chinese as in languages that put spaces between them."""

import re
from typing import NamedTuple

import rjieba

from tingxin.text.normalise import HAN, simplified
from tingxin.text.spans import Span

# Hindi's and Thai's vowel signs are not \w, so their blocks are named.
_LETTER = rf"(?:[^\W_{HAN}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0eff])"
_RUN = re.compile(rf"(?P<han>[{HAN}]+)|{_LETTER}+(?:(?:['’-]|(?<=\d)[.,:](?=\d)){_LETTER}+)*")


class Word(NamedTuple):
    span: Span
    tag: str  # jieba's part of speech, such as "nr" for a person; empty outside Chinese


def words(text: str, guess: bool = True) -> list[Word]:
    """Without `guess`, Chinese that the dictionary lacks comes a character at a time."""
    found = []
    # jieba's dictionary is in simplified script.
    for run in _RUN.finditer(simplified(text)):
        start = run.start()
        for word, tag in rjieba.tag(run[0], guess) if run["han"] else [(run[0], "")]:
            found.append(Word(Span(start, start + len(word)), tag))
            start += len(word)
    return found
