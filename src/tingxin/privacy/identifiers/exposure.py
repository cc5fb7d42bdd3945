"""The personal information stage without an LLM."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from tingxin.files import digest, file_digest
from tingxin.privacy.identifiers.chinese_names import chinese_names
from tingxin.privacy.identifiers.chinese_places import chinese_places
from tingxin.privacy.identifiers.english import english_identifiers
from tingxin.privacy.identifiers.found import Identifier
from tingxin.privacy.identifiers.numbers import exact_identifiers
from tingxin.privacy.remembered import remembered
from tingxin.privacy.verdict import PERSONAL_INFORMATION, Spoken, Verdict
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint, Need, Purpose, fetch
from tingxin.text.locate import occurrences
from tingxin.text.spans import Span, merged

ENTITY_TAGGER = Need(Purpose("personal information", "text"), "dslim/bert-base-NER")
# The rules are the code in this folder, so any change to it makes a new version.
VERSION = digest([file_digest(file) for file in sorted(Path(__file__).parent.glob("*.*"))])
_RULES = (exact_identifiers, chinese_names, chinese_places, english_identifiers)
_LATIN_WORD = re.compile(r"[A-Za-z]{3}")

Finder = Callable[[Sequence[str]], list[list[Identifier]]]


class IdentifierSearch:
    """Rules, and for English a network, which is loaded only when there is English to read."""

    def __init__(self, cache: Cache, device: str) -> None:
        self._cache = cache
        self._device = device
        self.checkpoint = fetch(*ENTITY_TAGGER)

    def verdicts(self, spoken: Sequence[Spoken]) -> list[Verdict]:
        english = [one for one in spoken if _LATIN_WORD.search(one.text)]
        found = remembered("Looking for names", english, self._cache, self._key, self._tag)
        entities = {
            one.text: [Identifier(kind, Span(*span)) for kind, span in known]
            for one, known in zip(english, found, strict=True)
        }
        return [_verdict(one, [*_by_rule(one.text), *entities.get(one.text, ())]) for one in spoken]

    def _key(self, spoken: Spoken) -> str:
        return digest(PERSONAL_INFORMATION, VERSION, self.checkpoint.revision, spoken.text)

    def _tag(self, spoken: Sequence[Spoken]) -> list[list[Identifier]]:
        return self._find([one.text for one in spoken])

    @cached_property
    def _find(self) -> Finder:
        return load_entity_finder(self.checkpoint, self._device)


def load_entity_finder(checkpoint: Checkpoint, device: str) -> Finder:
    from tingxin.privacy.identifiers.entities import EntityTagger

    return EntityTagger(checkpoint, device).identifiers


def exact_verdict(spoken: Spoken) -> Verdict:
    """By the patterns that are sure enough to overrule an LLM."""
    return _verdict(spoken, list(exact_identifiers(spoken.text)))


def _by_rule(text: str) -> list[Identifier]:
    return [found for rule in _RULES for found in rule(text)]


def _verdict(spoken: Spoken, found: Sequence[Identifier]) -> Verdict:
    # A name in the passage or in a question is said by everybody. One character proves nothing.
    said = {span.of(spoken.text) for _, span in found if span.end - span.start > 1}
    scripted = {words for words in said if any(occurrences(words, spoken.task_wording))}
    exposed = [one for one in found if one.span.of(spoken.text) not in scripted]
    if not exposed:
        return Verdict(PERSONAL_INFORMATION, "passed")
    reason = f"may identify somebody: {', '.join(sorted({kind for kind, _ in exposed}))}"
    return Verdict(PERSONAL_INFORMATION, "failed", reason, tuple(merged(s for _, s in exposed)))
