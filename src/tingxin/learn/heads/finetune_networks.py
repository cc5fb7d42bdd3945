"""The networks of two-stage fine-tuning."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from tingxin.audio.decode import SAMPLE_RATE, decode
from tingxin.audio.denoise import denoised
from tingxin.audio.windows import windows
from tingxin.features.encoders import AudioEncoder, TextEncoder, text_limit
from tingxin.learn.heads.finetune import Raw
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.runtime.tokens import padded, token_windows

_CHUNK, _SHIFT = 10 * SAMPLE_RATE, 6 * SAMPLE_RATE
_HIDDEN = 256


class Classifier(nn.Module):
    """A backbone, mean pooling and a two-layer head. It takes a recording a piece at a time."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(True)
        self.width: int = backbone.config.hidden_size
        self.head = nn.Sequential(
            nn.Linear(self.width, _HIDDEN), nn.ReLU(), nn.Dropout(0.1), nn.Linear(_HIDDEN, 2)
        ).to(backbone.device)

    def pieces(self, recording: Raw) -> list[Any]:
        raise NotImplementedError

    def features(self, pieces: Sequence[Any]) -> Tensor:
        raise NotImplementedError

    def forward(self, pieces: Sequence[Any]) -> Tensor:
        logits: Tensor = self.head(self.features(pieces))
        return logits

    @torch.no_grad()
    def summarise(self, recording: Raw) -> tuple[Tensor, Tensor]:
        """Features and logits, each averaged over the recording's pieces."""
        features = torch.cat([self.features([piece]) for piece in self.pieces(recording)])
        return features.mean(0), self.head(features).mean(0)


class AudioClassifier(Classifier):
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        encoder = AudioEncoder(checkpoint, device)
        super().__init__(encoder.network)
        self._inputs = encoder.inputs
        self._samples = lru_cache(maxsize=512)(
            lambda raw: denoised(decode(raw.audio).samples, raw.denoise)
        )
        self.backbone.feature_extractor._freeze_parameters()
        # Recognition checkpoints lack the weights that masking needs.
        self.backbone.config.apply_spec_augment = False

    def pieces(self, recording: Raw) -> list[Any]:
        length = len(self._samples(recording))
        return [(recording, window) for window in windows(length, _CHUNK, _SHIFT)]

    def features(self, pieces: Sequence[Any]) -> Tensor:
        # Padding would change the result, so only chunks of one length run together.
        order = sorted(range(len(pieces)), key=lambda index: pieces[index][1].length)
        pooled = []
        for _, alike in groupby((pieces[index] for index in order), lambda piece: piece[1].length):
            chunks = [self._inputs(window.of(self._samples(raw))) for raw, window in alike]
            pooled.append(self.backbone(torch.cat(chunks)).last_hidden_state.mean(1))
        return torch.cat(pooled)[torch.tensor(order).argsort()]


class TextClassifier(Classifier):
    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        encoder = TextEncoder(checkpoint, device)
        super().__init__(encoder.network)
        self._tokenizer = encoder.tokenizer

    def pieces(self, recording: Raw) -> list[Any]:
        return token_windows(self._tokenizer, [recording.text], text_limit(self.backbone))

    def features(self, pieces: Sequence[Any]) -> Tensor:
        inputs = padded(self._tokenizer, pieces, self.backbone.device)
        real = inputs["attention_mask"][..., None]
        states: Tensor = self.backbone(**inputs).last_hidden_state
        return (states * real).sum(1) / real.sum(1)


class Fusion(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self._widths = list(widths)
        self.sides = nn.ModuleList(nn.Linear(width, _HIDDEN) for width in widths)
        self.head = nn.Sequential(nn.ReLU(), nn.Dropout(0.5), nn.Linear(_HIDDEN * len(widths), 2))

    def forward(self, joined: Sequence[Tensor]) -> Tensor:
        parts = torch.stack(list(joined)).split(self._widths, dim=1)
        sides = [side(part) for side, part in zip(self.sides, parts, strict=True)]
        logits: Tensor = self.head(torch.cat(sides, dim=1))
        return logits
