"""The built-in reader: a small tagger that runs on this machine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tingxin.files import digest, file_digest, read_json
from tingxin.indicators.definitions import BUILT_IN
from tingxin.indicators.reading import Answer, Finding, Reading
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint, Need, Purpose, fetch
from tingxin.runtime.progress import progress
from tingxin.text.normalise import has_han, is_chinese_or_english
from tingxin.text.spans import Span, clauses, merged, trimmed, without

FOLDER = Path(__file__).with_name("weights")
OUTPUTS = [*(indicator.name for indicator in BUILT_IN), "interviewer"]
LANGUAGES = ("zh", "yue", "en")
_TAGGERS = ("zh", "en")
_GROUP = 128
_MOST_QUOTES = 3
_LONG_CLAUSE = 30  # Chinese characters; a clause of unpunctuated speech is quoted only in part
_SURELY_INTERVIEWER = 0.8
_NOTHING = -12.0
_ENGLISH_PHRASE = re.compile(r"[a-z]+(?:[ '’-][a-z]+)+", re.IGNORECASE)

# Log-odds above each output's threshold: a row a character, a column an output.
Margins = NDArray[np.floating[Any]]


def pinned_encoders() -> list[Need]:
    return [_pinned(read_json(FOLDER / f"{name}.json")) for name in _TAGGERS]


def _pinned(settings: Mapping[str, str]) -> Need:
    return Need(Purpose("built-in reader", "text"), settings["encoder"], settings["revision"])


class _Language:
    """One language's tagger. Its network is loaded only when there is something to tag."""

    def __init__(self, name: str, device: str) -> None:
        self._weights = FOLDER / f"{name}.safetensors"
        self._settings = read_json(self._weights.with_suffix(".json"))
        self._encoder = _pinned(self._settings)
        self._device = device
        self.version = digest(file_digest(self._weights), self._settings)
        thresholds = [self._settings["thresholds"][output] for output in OUTPUTS[:-1]]
        self._offsets = _log_odds(np.array([*thresholds, _SURELY_INTERVIEWER], np.float32))

    def encoder(self) -> Checkpoint:
        return fetch(*self._encoder)

    def margins(self, answers: Mapping[int, Answer], cache: Cache) -> Iterator[tuple[int, Margins]]:
        keys = {index: digest("tags", self.version, answers[index].text) for index in answers}
        waiting = []
        for index, answer in answers.items():
            if (stored := cache.get_array(keys[index], answer.subject)) is None:
                waiting.append(index)
            else:
                yield index, stored
        if not waiting:
            return
        from tingxin.indicators.tagger import load_tagger

        tagger = load_tagger(self.encoder(), self._weights, len(OUTPUTS), self._device)
        waiting.sort(key=lambda index: len(answers[index].text))
        with progress("Reading", len(waiting), "answer") as bar:
            for start in range(0, len(waiting), _GROUP):
                group = waiting[start : start + _GROUP]
                tagged = tagger.tag([answers[index].text for index in group])
                for index, chances in zip(group, tagged, strict=True):
                    margins = _log_odds(chances) - self._offsets
                    cache.put_array(keys[index], answers[index].subject, margins)
                    yield index, margins
                bar.update(len(group))


class BuiltInReader:
    """A tagger for Chinese and one for English. Text that mixes the two is read by both."""

    def __init__(self, cache: Cache, device: str = "auto") -> None:
        self._cache = cache
        self._languages = {name: _Language(name, device) for name in _TAGGERS}

    @property
    def identity(self) -> Mapping[str, str]:
        version = digest([language.version for language in self._languages.values()])
        return {"reader": "built-in", "version": version[:16]}

    def fetch(self) -> Self:
        """Get the encoders now, rather than find them missing after hours of recognition."""
        for language in self._languages.values():
            language.encoder()
        return self

    def read(self, answers: Sequence[Answer]) -> list[Reading]:
        margins = [np.full((len(a.text), len(OUTPUTS)), _NOTHING, np.float32) for a in answers]
        for name, language in self._languages.items():
            own = {i: answer for i, answer in enumerate(answers) if _is_in(name, answer.text)}
            for index, found in language.margins(own, self._cache):
                np.maximum(margins[index], found, out=margins[index])
        return list(map(interpret, answers, margins))


def _is_in(language: str, text: str) -> bool:
    if not has_han(text):
        return language == "en" and bool(text.strip())
    return language == "zh" or _ENGLISH_PHRASE.search(text) is not None


def _log_odds(chances: Margins) -> Margins:
    clipped = np.clip(chances, 1e-5, 1 - 1e-5)
    return np.asarray(np.log(clipped / (1 - clipped)))


def interpret(answer: Answer, margins: Margins) -> Reading:
    text = answer.text
    interviewer = answer.interviewer
    if not answer.labelled:
        # Words that look both like a question and like evidence stay the child's.
        asked = (margins[:, -1] >= 0) & (margins[:, :-1] < 0).all(axis=1)
        interviewer = tuple(merged([*interviewer, *_runs(text, asked)]))
    pieces = (piece for clause in clauses(text) for piece in clause.minus(interviewer))
    own = [piece for piece in pieces if trimmed(text, piece)]
    findings = {
        name: _finding(text, own, margins[:, column]) for column, name in enumerate(OUTPUTS[:-1])
    }
    failure = "the reader's arithmetic overflowed" if np.isnan(margins).any() else None
    if doubt := failure or _doubt(without(text, interviewer)):
        findings = {
            name: finding if finding.present else replace(finding, present=None, reason=doubt)
            for name, finding in findings.items()
        }
    return Reading(findings, interviewer)


def _finding(text: str, own: Sequence[Span], margins: Margins) -> Finding:
    fired, strength = [], _NOTHING
    for clause in own:
        inside = margins[clause.start : clause.end]
        strength = max(strength, peak := float(inside.max()))
        if peak >= 0:
            core = clause.start + np.flatnonzero(inside >= min(peak - 1.5, 0))
            too_long = len(inside) > _LONG_CLAUSE * (1 if has_han(clause.of(text)) else 4)
            fired.append(_widened(text, core, clause) if too_long else clause)
    quotes = [quote for span in merged(fired) if (quote := trimmed(text, span))]
    quotes.sort(key=lambda quote: -margins[quote.start : quote.end].max())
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
    if not is_chinese_or_english(words):
        return "the built-in reader knows only Chinese and English"
    return None
