"""Greedy decoding of Whisper windows, with timestamps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoTokenizer, WhisperTimeStampLogitsProcessor

from tingxin.errors import TingxinError
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.runtime.networks import load_part

_TIMESTAMP_SECONDS = 0.02
_SURELY_ANOTHER_LANGUAGE = 0.95
_PROMPT_TOKENS = 3  # start, language, task


@dataclass(frozen=True)
class Line:
    """Text between two timestamps, in seconds from the start of its window."""

    start: float
    end: float | None  # None if the decoder stopped inside it
    text: str


@dataclass(frozen=True)
class Decoded:
    language: str
    lines: list[Line]
    finished: bool  # False if it ran into its token budget


class WhisperDecoder:
    def __init__(self, network: Any, checkpoint: Checkpoint, languages: Sequence[str]) -> None:
        self._network = network
        self._tokenizer = load_part(AutoTokenizer, checkpoint)
        self._config = network.generation_config
        known = getattr(self._config, "lang_to_id", None) or {}
        self._languages: dict[str, int] = {name.strip("<|>"): known[name] for name in known}
        if unknown := [language for language in languages if language not in self._languages]:
            raise TingxinError(
                f"{checkpoint.name} does not know the protocol's language {unknown[0]!r}. "
                "Use a multilingual Whisper checkpoint, and codes such as zh or en."
            )
        self._expected = languages
        self._timestamp_rules = WhisperTimeStampLogitsProcessor(self._config, _PROMPT_TOKENS)

    @torch.inference_mode()
    def decode(self, encoded: torch.Tensor, seconds: Sequence[float]) -> list[Decoded]:
        """Decode a batch of encoder outputs. No window sees another's text, which breeds loops."""
        config, device = self._config, encoded.device
        tokens: Any = torch.full((len(encoded), 1), config.decoder_start_token_id, device=device)
        logits, past = self._step(encoded, tokens, None)
        languages = [self._language(row) for row in logits]
        task = config.task_to_id["transcribe"]
        fresh = torch.tensor([[self._languages[name], task] for name in languages], device=device)
        room = self._network.config.max_target_positions - _PROMPT_TOKENS - 1
        budgets = [min(room, 30 + int(16 * length)) for length in seconds]
        written: list[list[int]] = [[] for _ in languages]
        active = list(range(len(languages)))
        while active:
            tokens = torch.cat([tokens, fresh], dim=1)
            logits, past = self._step(encoded, fresh, past)
            logits[:, config.suppress_tokens or []] = -torch.inf
            fresh = self._timestamp_rules(tokens, logits).argmax(dim=-1, keepdim=True)
            for window, token in zip(active, fresh[:, 0].tolist(), strict=True):
                written[window].append(token)
            going = [
                row
                for row, window in enumerate(active)
                if written[window][-1] != config.eos_token_id
                and len(written[window]) < budgets[window]
            ]
            if len(going) < len(active):
                active = [active[row] for row in going]
                rows = torch.tensor(going, dtype=torch.long, device=device)
                tokens, fresh, encoded = tokens[rows], fresh[rows], encoded[rows]
                _keep_rows(past, going)
        return [
            Decoded(language, self._lines(ids), finished=ids[-1] == config.eos_token_id)
            for language, ids in zip(languages, written, strict=True)
        ]

    def _step(self, encoded: torch.Tensor, tokens: torch.Tensor, past: Any) -> tuple[Any, Any]:
        output = self._network.get_decoder()(
            input_ids=tokens, encoder_hidden_states=encoded, cache=past, use_cache=True
        )
        logits = self._network.proj_out(output.last_hidden_state[:, -1])
        return logits.float(), output.cache

    def _language(self, logits: torch.Tensor) -> str:
        """One of the protocol's unless sure: short or accented speech is often misjudged."""
        if len(self._expected) == 1:
            return self._expected[0]
        chances = logits[list(self._languages.values())].softmax(dim=0).tolist()
        chance = dict(zip(self._languages, chances, strict=True))
        sure = [name for name in chance if chance[name] > _SURELY_ANOTHER_LANGUAGE]
        return max(sure or self._expected, key=chance.__getitem__)

    def _lines(self, ids: Sequence[int]) -> list[Line]:
        first_timestamp = self._config.no_timestamps_token_id + 1
        lines, start = [], 0.0
        words: list[int] = []
        for token in ids:
            if token >= first_timestamp:
                time = (token - first_timestamp) * _TIMESTAMP_SECONDS
                if words:
                    lines.append(Line(start, time, self._tokenizer.decode(words)))
                start, words = time, []
            elif token < self._config.eos_token_id:
                words.append(token)
        return [*lines, Line(start, None, self._tokenizer.decode(words))] if words else lines


def _keep_rows(past: Any, rows: Sequence[int]) -> None:
    """In place. `batch_select_indices` copies the cache, and the process keeps that memory."""
    for layer in (*past.self_attention_cache.layers, *past.cross_attention_cache.layers):
        for place, row in enumerate(rows):
            layer.keys[place], layer.values[place] = layer.keys[row], layer.values[row]
        layer.keys, layer.values = layer.keys[: len(rows)], layer.values[: len(rows)]
