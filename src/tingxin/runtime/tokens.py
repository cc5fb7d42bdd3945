"""Texts of any length as batches of tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class TokenWindow:
    text: int  # index of the text that it is part of
    ids: list[int]
    offsets: list[tuple[int, int]]  # each token's characters; empty for a special token


def token_windows(
    tokenizer: Any, texts: Sequence[str], size: int, overlap: int = 0
) -> list[TokenWindow]:
    if not texts:
        return []
    encoded = tokenizer(
        list(texts),
        add_special_tokens=False,
        split_special_tokens=True,  # "[SEP]" in a transcript is only text
        return_offsets_mapping=True,
    )
    step = size - 2 - overlap
    return [
        TokenWindow(
            index,
            [tokenizer.cls_token_id, *ids[start : start + size - 2], tokenizer.sep_token_id],
            [(0, 0), *offsets[start : start + size - 2], (0, 0)],
        )
        for index, (ids, offsets) in enumerate(
            zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
        )
        for start in range(0, max(len(ids) - overlap, 1), step)
    ]


def padded(
    tokenizer: Any, batch: Sequence[TokenWindow], device: torch.device
) -> dict[str, torch.Tensor]:
    width = max(len(window.ids) for window in batch)
    ids = [window.ids + [tokenizer.pad_token_id] * (width - len(window.ids)) for window in batch]
    mask = [[int(place < len(window.ids)) for place in range(width)] for window in batch]
    return {
        "input_ids": torch.tensor(ids, device=device),
        "attention_mask": torch.tensor(mask, device=device),
    }


def padded_batches(
    tokenizer: Any, windows: Sequence[TokenWindow], device: torch.device
) -> Iterator[tuple[list[TokenWindow], dict[str, torch.Tensor]]]:
    """Windows of like length together, so that little work goes on padding."""
    waiting = sorted(windows, key=lambda window: len(window.ids), reverse=True)
    start = 0
    while start < len(waiting):
        width = len(waiting[start].ids)
        batch = waiting[start : start + max(_BATCH_TOKENS // width, 1)]
        batch = [window for window in batch if len(window.ids) >= 0.8 * width]
        yield batch, padded(tokenizer, batch, device)
        start += len(batch)
