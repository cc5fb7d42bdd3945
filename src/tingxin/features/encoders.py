"""Embeddings: the mean of every layer's output over a recording or a text."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoFeatureExtractor, AutoModel, AutoTokenizer

from tingxin.audio.decode import SAMPLE_RATE, Samples
from tingxin.audio.windows import windows
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.runtime.networks import load_network, load_part
from tingxin.runtime.precision import quicken
from tingxin.runtime.tokens import padded_batches, token_windows
from tingxin.runtime.waveform import tile_convolutions

Layers = NDArray[np.float32]  # a row for the input to the first layer, then a row a layer
_WHISPER_FRAME = 320  # samples
# Sixteen bits can ruin a waveform encoder's upper layers, so one that is not listed here, with the
# part that must stay exact, runs wholly in float32. benchmarks/extraction.py measures the effect.
_EXACT_PART = {"facebook/wav2vec2-base-960h": "encoder.layers.11.attention."}


def _layer_outputs(output: Any) -> list[torch.Tensor]:
    # In some architectures only `last_hidden_state` has been through the final layer norm.
    return [*output.hidden_states[:-1], output.last_hidden_state]


def _pooled(output: Any, row: int = 0, length: int | None = None) -> Layers:
    means = [layer[row, :length].float().mean(0) for layer in _layer_outputs(output)]
    return torch.stack(means).cpu().numpy()


class AudioEncoder:
    """Wav2Vec2, HuBERT and their kin. Windows run one by one, since padding would change them."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, loader: Any = AutoModel):
        self.network = load_network(loader, checkpoint, device)
        self._checkpoint = checkpoint
        self._extractor = load_part(AutoFeatureExtractor, checkpoint)

    def quicken(self) -> Self:
        tile_convolutions(self.network)
        quicken(self.network, exact=_EXACT_PART.get(self._checkpoint.name, ""))
        return self

    def embed(self, samples: Samples) -> Layers:
        pooled = [self.encode(window.of(samples))[1] for window in windows(len(samples))]
        return np.asarray(np.mean(pooled, axis=0))

    @torch.inference_mode()
    def encode(self, window: Samples) -> tuple[torch.Tensor, Layers]:
        """The last layer's frames, and every layer's mean."""
        output = self.network(self.inputs(window), output_hidden_states=True)
        return output.last_hidden_state, _pooled(output)

    def inputs(self, window: Samples) -> torch.Tensor:
        inputs = self._extractor(window, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        values: torch.Tensor = inputs[self._extractor.model_input_names[0]]
        return values.to(self.network.device, self.network.dtype)


class WhisperEncoder(AudioEncoder):
    """Whisper pads each window to 30 s, and the padding's frames are left out of the mean."""

    def quicken(self, for_frames: bool = False) -> Self:
        """`for_frames` keeps 16 bits where they are quick, since no mean evens out the rounding."""
        quicken(self.network, int8=True, bulk=() if for_frames else ("encoder.", "model.encoder."))
        # The convolutions leave it transposed, and every sum and norm after them would keep it so.
        first = self.network.get_encoder().layers[0]
        first.register_forward_pre_hook(lambda _, given: (given[0].contiguous(), *given[1:]))
        # The few weights still in the checkpoint's file would keep all of it mapped in memory.
        for parameter in self.network.parameters():
            parameter.data = parameter.data.clone()
        return self

    def without_decoder(self) -> Self:
        del self.network.decoder
        return self

    def up_to(self, depth: float) -> Self:
        """Without the layers above this share of them, or the last norm's learned scale."""
        encoder = self.network.get_encoder()
        del encoder.layers[round(depth * len(encoder.layers)) :]
        encoder.layer_norm = torch.nn.LayerNorm(encoder.config.d_model, elementwise_affine=False)
        return self

    @torch.inference_mode()
    def frames(self, window: Samples) -> NDArray[np.float32]:
        """The last layer's output, a row for each 20 ms."""
        output = self.network.get_encoder()(self.inputs(window)).last_hidden_state
        return np.asarray(output[0, : -(-len(window) // _WHISPER_FRAME)].float().cpu())

    @torch.inference_mode()
    def encode(self, window: Samples) -> tuple[torch.Tensor, Layers]:
        output = self.network.get_encoder()(self.inputs(window), output_hidden_states=True)
        return output.last_hidden_state, _pooled(output, length=-(-len(window) // _WHISPER_FRAME))


class TextEncoder:
    """BERT and XLM-RoBERTa. A long text is read in windows, and every token counts alike."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.network = load_network(AutoModel, checkpoint, device)
        self.tokenizer = load_part(AutoTokenizer, checkpoint)

    def quicken(self) -> Self:
        quicken(self.network)
        return self

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> list[Layers]:
        pieces = token_windows(self.tokenizer, texts, text_limit(self.network))
        totals: list[Any] = [0] * len(texts)
        tokens = [0] * len(texts)
        for batch, inputs in padded_batches(self.tokenizer, pieces, self.network.device):
            output = self.network(**inputs, output_hidden_states=True)
            for row, piece in enumerate(batch):
                totals[piece.text] += len(piece.ids) * _pooled(output, row, len(piece.ids))
                tokens[piece.text] += len(piece.ids)
        return [total / count for total, count in zip(totals, tokens, strict=True)]


def text_limit(network: Any) -> int:
    """Tokens that a network takes at once. RoBERTa's positions start after its padding index."""
    reserved = 2 if "roberta" in network.config.model_type else 0
    return min(512, int(network.config.max_position_embeddings) - reserved)
