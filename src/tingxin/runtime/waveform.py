"""The convolutions of Wav2Vec2 and HuBERT, rearranged for a CPU. They give the same values."""

from typing import Any

import torch
from torch import Tensor, nn

_ARCHITECTURES = ("wav2vec2", "hubert")
_FRAMES_A_TILE = 64


def tile_convolutions(network: Any) -> None:
    """Call before `quicken`. The network can no longer be trained."""
    if network.device.type == "cpu" and network.config.model_type in _ARCHITECTURES:
        network.feature_extractor = _Tiled(network.feature_extractor.conv_layers)
        positions = network.encoder.pos_conv_embed
        positions.conv = _ChannelsLast(positions.conv)


class _Tiled(nn.Module):
    """About a second at a time. For a whole window, one layer fills 200 MB of fresh memory."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        self._first = _FirstLayer(layers[0])
        self._rest = nn.Sequential(*map(_Layer, layers[1:]))
        self._hop, self._field = 1, 1  # samples between frames, and samples that a frame hears
        for layer in layers:
            self._field += (layer.conv.kernel_size[0] - 1) * self._hop
            self._hop *= layer.conv.stride[0]

    def forward(self, waveforms: Tensor) -> Tensor:
        return torch.stack([self._frames(waveform) for waveform in waveforms]).mT

    def _frames(self, waveform: Tensor) -> Tensor:
        weights, step = self._first.weights_for(waveform), _FRAMES_A_TILE * self._hop
        starts = range(0, len(waveform) - self._field + 1, step)
        tiles = (waveform[start : start + step - self._hop + self._field] for start in starts)
        return torch.cat([self._rest(self._first(tile, *weights)) for tile in tiles]).float()


class _FirstLayer(nn.Module):
    """From samples to a row for each step. It has no `nn.Linear`, so it stays in float32."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._size, self._stride = layer.conv.kernel_size[0], layer.conv.stride[0]
        self._weight, self._bias = layer.conv.weight[:, 0], layer.conv.bias
        self._norm, self._activation = layer.layer_norm, layer.activation

    def weights_for(self, waveform: Tensor) -> tuple[Tensor, Tensor | None]:
        """A group norm spans the window, so it is folded in, from the moments of the samples."""
        if not isinstance(self._norm, nn.GroupNorm):
            return self._weight, self._bias
        patches, weight = self._patches(waveform.double()), self._weight.double()
        variance = (weight @ patches.T.cov(correction=0) * weight).sum(dim=1)
        weight *= (self._norm.weight / (variance + self._norm.eps).sqrt())[:, None]
        return weight.float(), (self._norm.bias - weight @ patches.mean(dim=0)).float()

    def forward(self, samples: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        rows = nn.functional.linear(self._patches(samples), weight, bias)
        return self._activation(rows if isinstance(self._norm, nn.GroupNorm) else self._norm(rows))

    def _patches(self, samples: Tensor) -> Tensor:
        return samples.unfold(0, self._size, self._stride)


class _Layer(nn.Module):
    """A convolution as a matrix product with neighbouring rows laid side by side."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._size, self._stride = layer.conv.kernel_size[0], layer.conv.stride[0]
        weight = layer.conv.weight.mT.flatten(1)
        self._product = nn.Linear(weight.shape[1], len(weight), device="meta")
        self._product.weight = nn.Parameter(weight, requires_grad=False)
        self._product.bias = layer.conv.bias
        self._norm, self._activation = getattr(layer, "layer_norm", nn.Identity()), layer.activation

    def forward(self, rows: Tensor) -> Any:
        patches = rows.unfold(0, self._size, self._stride).mT.flatten(1)
        return self._activation(self._norm(self._product(patches)))


class _ChannelsLast(nn.Module):
    """The positions' convolution, in the layout that its input already has."""

    def __init__(self, conv: nn.Conv1d) -> None:
        super().__init__()
        self._weight = conv.weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self._bias, self._groups, self._padding = conv.bias, conv.groups, int(conv.padding[0])

    def forward(self, values: Tensor) -> Tensor:
        image = values[:, :, None].float()
        return nn.functional.conv2d(
            image, self._weight, self._bias, padding=(0, self._padding), groups=self._groups
        )[:, :, 0]
