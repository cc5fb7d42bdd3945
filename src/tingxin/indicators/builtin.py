"""The built-in reader: a small tagger that runs on this machine."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.files import digest, file_digest, read_json
from tingxin.indicators.definitions import BUILT_IN
from tingxin.indicators.reading import Answer, Finding, Reading
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import fetch
from tingxin.runtime.progress import progress
from tingxin.text.normalise import has_han
from tingxin.text.spans import Span, clauses, merged, trimmed, without

FOLDER = Path(__file__).with_name("weights")
OUTPUTS = [*(indicator.name for indicator in BUILT_IN), "interviewer"]
LANGUAGES = ("zh", "yue", "en")
_GROUP = 128
_MOST_QUOTES = 3
_LONG_CLAUSE = 40  # Chinese characters; a clause of unpunctuated speech is quoted only in part
_SURELY_INTERVIEWER = 0.8

Scores = NDArray[np.floating[Any]]  # a row a character, a column an output


class BuiltInReader:
    def __init__(self, cache: Cache, device: str = "auto", folder: Path = FOLDER) -> None:
        settings = read_json(folder / "reader.json")
        self._weights = folder / "reader.safetensors"
        self._thresholds: dict[str, float] = settings["thresholds"]
        self._encoder = fetch("roberta", settings["encoder"], settings["revision"])
        self._version = digest(file_digest(self._weights), settings)[:16]
        self._cache = cache
        self._device = device
        self._tagger: Any = None

    @property
    def identity(self) -> Mapping[str, str]:
        return {"reader": "built-in", "version": self._version}

    def read(self, answers: Sequence[Answer]) -> list[Reading]:
        keys = [digest("tags", self._version, answer.text) for answer in answers]
        readings: dict[int, Reading] = {}
        for index, answer in enumerate(answers):
            if (scores := self._cache.get_array(keys[index], answer.subject)) is not None:
                readings[index] = interpret(answer, scores, self._thresholds)
        waiting = [index for index in range(len(answers)) if index not in readings]
        waiting.sort(key=lambda index: len(answers[index].text))
        with progress("Reading", len(waiting), "answer") as bar:
            for start in range(0, len(waiting), _GROUP):
                group = waiting[start : start + _GROUP]
                tagged = self._tag([answers[index].text for index in group])
                for index, scores in zip(group, tagged, strict=True):
                    self._cache.put_array(keys[index], answers[index].subject, scores)
                    readings[index] = interpret(answers[index], scores, self._thresholds)
                bar.update(len(group))
        self._tagger = None  # the encoders that run next need the memory
        return [readings[index] for index in range(len(answers))]

    def _tag(self, texts: Sequence[str]) -> list[Scores]:
        from tingxin.indicators.tagger import load_tagger

        if self._tagger is None:
            self._tagger = load_tagger(self._encoder, self._weights, len(OUTPUTS), self._device)
        return list(self._tagger.tag(texts))


def interpret(answer: Answer, scores: Scores, thresholds: Mapping[str, float]) -> Reading:
    text = answer.text
    interviewer = answer.interviewer
    if not answer.labelled:
        # Words that look both like a question and like evidence stay the child's.
        asked = (scores[:, -1] >= _SURELY_INTERVIEWER) & (
            scores[:, :-1].max(axis=1, initial=0) < 0.5
        )
        interviewer = tuple(merged([*interviewer, *_runs(text, asked)]))
    own = [piece for clause in clauses(text) for piece in clause.minus(interviewer)]
    findings = {
        name: _finding(text, own, scores[:, column], thresholds[name])
        for column, name in enumerate(OUTPUTS[:-1])
    }
    if doubt := _doubt(without(text, interviewer)):
        findings = {
            name: finding if finding.present else replace(finding, present=None, reason=doubt)
            for name, finding in findings.items()
        }
    return Reading(findings, interviewer)


def _finding(text: str, own: Sequence[Span], scores: Scores, threshold: float) -> Finding:
    strongest = max((scores[slice(*clause)].max() for clause in own), default=0)
    peak = float(np.clip(strongest, 1e-5, 1 - 1e-5))
    fired = []
    for clause in own:
        chances = scores[slice(*clause)]
        if chances.max() >= threshold:
            core = clause.start + np.flatnonzero(chances >= chances.max() / 4)
            too_long = len(chances) > _LONG_CLAUSE * (1 if has_han(clause.of(text)) else 4)
            fired.append(_widened(text, core, clause) if too_long else clause)
    quotes = [quote for span in merged(fired) if (quote := trimmed(text, span))]
    quotes.sort(key=lambda quote: -scores[slice(*quote)].max())
    strength = float(np.log(peak / (1 - peak)))
    return Finding(bool(quotes), tuple(sorted(quotes[:_MOST_QUOTES])), strength=strength)


def _widened(text: str, core: NDArray[np.intp], clause: Span) -> Span:
    """The characters that fired with a little round them, in whole English words."""
    start, end = max(int(core[0]) - 3, clause.start), min(int(core[-1]) + 4, clause.end)
    while start > clause.start and text[start - 1 : start + 1].encode().isalpha():
        start -= 1
    while end < clause.end and text[end - 1 : end + 1].encode().isalpha():
        end += 1
    return Span(start, end)


def _runs(text: str, chosen: NDArray[np.bool_]) -> list[Span]:
    """Stretches of two or more chosen characters, unbroken by the spaces between words."""
    places = np.flatnonzero(chosen).tolist()
    spans = merged(Span(at, at + 1 + (text[at + 1 : at + 2] == " ")) for at in places)
    return [span for span in spans if len(span.of(text).strip()) > 1]


def _doubt(words: str) -> str | None:
    """Why finding nothing in these words would not mean that nothing is there."""
    if not words:
        return "the subject said no words"
    letters = [character for character in words if character.isalpha()]
    known = sum(unicodedata.name(c, "").startswith(("CJK", "LATIN", "FULLWIDTH")) for c in letters)
    if known < 0.6 * len(letters):
        return "the built-in reader knows only Chinese and English"
    return None
