"""A named-entity network, for the English names and places that no rule can list."""

import re
from collections.abc import Mapping, Sequence

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from tingxin.privacy.identifiers.found import Identifier, Kind
from tingxin.privacy.identifiers.lexicon import entries
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.runtime.networks import choose_device, load_network, load_part
from tingxin.runtime.precision import quicken
from tingxin.runtime.tokens import padded_batches, token_windows
from tingxin.text.spans import Span

_KINDS: dict[str, Kind] = {"PER": "name", "LOC": "place"}
_PUBLIC = entries("english_public")
_FUNCTION_WORDS = entries("english_function_words")
_ENDINGS = ("s", "es", "ed", "ing", "y", "ly")
_WINDOW_TOKENS = 128
_OVERLAP_TOKENS = 16
_WORD = re.compile(r"(?<![A-Za-z'’])[A-Za-z]{2,}")
_DETERMINER = re.compile(r"\b(?:an?|the|my|his|our) $", re.IGNORECASE)
_PREPOSITION = re.compile(r"\b(?:from|in|at|to|near) $", re.IGNORECASE)


class EntityTagger:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        loader = AutoModelForTokenClassification
        self._network = load_network(loader, checkpoint, choose_device(device))
        quicken(self._network)
        self._tokenizer = load_part(AutoTokenizer, checkpoint)
        self._ranks: Mapping[str, int] = self._tokenizer.get_vocab()

    @torch.inference_mode()
    def identifiers(self, texts: Sequence[str]) -> list[list[Identifier]]:
        cased = [_WORD.sub(self._with_likely_case, text) for text in texts]
        word_at = [{w.start(): w for w in _WORD.finditer(t) if w[0][0].isupper()} for t in cased]
        windows = token_windows(self._tokenizer, cased, _WINDOW_TOKENS, _OVERLAP_TOKENS)
        labels = self._network.config.id2label
        found: list[set[Identifier]] = [set() for _ in texts]
        for batch, inputs in padded_batches(self._tokenizer, windows, self._network.device):
            chosen = self._network(**inputs).logits.argmax(-1).tolist()
            for window, row in zip(batch, chosen, strict=True):
                # A word's first token carries its label.
                for (start, end), label in zip(window.offsets, row, strict=False):
                    word = word_at[window.text].get(start) if start < end else None
                    if word and (kind := _kind(labels[label][2:], word)):
                        found[window.text].add(Identifier(kind, Span(*word.span())))
        return list(map(sorted, found))

    def _with_likely_case(self, match: re.Match[str]) -> str:
        """The network misses names without capitals, and a recogniser may write none.

        Its vocabulary is in order of frequency, so "Jack" comes before "jack".
        """
        word, unlisted = match[0], len(self._ranks)
        if not word.islower() or _follows(_DETERMINER, match):
            return word
        capitalised = word.capitalize()
        if capitalised in self._ranks:
            is_name = self._ranks[capitalised] < self._ranks.get(word, unlisted)
        else:
            stems = {
                word.removesuffix(end) + e
                for end in _ENDINGS
                if word.endswith(end)
                for e in ("", "e")
            }
            is_name = word not in self._ranks and not any(
                len(stem) > 3 and stem in self._ranks for stem in stems
            )
        return capitalised if is_name and word not in _FUNCTION_WORDS else word


def _kind(entity: str, word: re.Match[str]) -> Kind | None:
    if word[0].lower() in _PUBLIC:
        return None
    if entity == "ORG":
        # Most are brands. But the network learnt from the news, where a town is its football club.
        return "place" if _follows(_PREPOSITION, word) else None
    return _KINDS.get(entity)


def _follows(pattern: re.Pattern[str], word: re.Match[str]) -> bool:
    return bool(pattern.search(word.string, max(word.start() - len("from "), 0), word.start()))
