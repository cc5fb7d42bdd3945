"""The built-in reader's network: a hub encoder, low-rank changes to it, and a score a token."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from tingxin.runtime.checkpoints import Checkpoint
from tingxin.runtime.networks import choose_device, load_network, load_part
from tingxin.runtime.precision import quicken
from tingxin.runtime.tokens import padded_batches, token_windows
from tingxin.text.normalise import simplified

WINDOW_TOKENS = 160  # about the longest text seen in training
_OVERLAP_TOKENS = 48


class Tagger(torch.nn.Module):
    def __init__(self, encoder: Any, tokenizer: Any, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.head = torch.nn.Linear(encoder.config.hidden_size, outputs, device=encoder.device)

    def forward(self, inputs: Mapping[str, torch.Tensor]) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.encoder(**inputs).last_hidden_state.float())
        return logits.float()

    @torch.no_grad()
    def adapt(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Add `NAME.up @ NAME.down` to each weight that has them; replace the others given."""
        for name, parameter in self.named_parameters():
            if f"{name}.up" in weights:
                change = weights[f"{name}.up"].float() @ weights[f"{name}.down"].float()
                parameter.add_(change.to(parameter.device))
            elif name in weights:
                parameter.copy_(weights[name])

    @torch.inference_mode()
    def tag(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        """For each text, a probability for every character and output."""
        scores = [np.zeros((len(text), self.head.out_features), np.float32) for text in texts]
        windows = token_windows(
            self.tokenizer, [as_read(text) for text in texts], WINDOW_TOKENS, _OVERLAP_TOKENS
        )
        # Where windows overlap, the one with more context round a token decides it.
        context = [np.full(len(text), -1) for text in texts]
        for batch, inputs in padded_batches(self.tokenizer, windows, self.encoder.device):
            for window, chances in zip(batch, self(inputs).sigmoid().cpu().numpy(), strict=True):
                for place, (start, end) in enumerate(window.offsets):
                    margin = min(place, len(window.offsets) - place)
                    if start < end and margin > context[window.text][end - 1]:
                        context[window.text][start:end] = margin
                        scores[window.text][start:end] = chances[place]
        return scores


def as_read(text: str) -> str:
    """Simplified and lower case, with every character in its place."""
    return "".join(character.lower()[0] for character in simplified(text))


def load_tagger(encoder: Checkpoint, weights: Path | None, outputs: int, device: str) -> Tagger:
    """With no `weights`, the untrained one."""
    network = load_network(AutoModel, encoder, choose_device(device))
    tagger = Tagger(network, load_part(AutoTokenizer, encoder), outputs)
    if weights:
        tagger.adapt(safetensors.torch.load_file(weights))
        quicken(network)
    return tagger.eval()
