"""Sixteen-bit arithmetic for inference, where the hardware has it."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

_ATTENTION = "tingxin"
_SCORES_AT_ONCE = 2_500_000  # attention scores that fit a processor's cache


def has_bfloat16() -> bool:
    """Emulated, it is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and bool(capabilities.get("avx512_bf16"))


def quicken(network: Any, exact: str | None = None) -> Any:
    """Make a loaded network faster, in place. It can no longer be trained.

    Modules whose names start with `exact` stay in float32.
    """
    if network.device.type == "cuda":
        return network if exact else network.half()
    if not has_bfloat16():
        return network
    # Only the products are narrowed. Residual sums, norms and the waveform stay in float32.
    for name, module in list(network.named_modules()):
        if exact and name.startswith(exact):
            continue
        if isinstance(module, nn.Linear):
            network.set_submodule(name, _PackedLinear(module))
        elif isinstance(module, nn.Conv1d):
            narrow = module.in_channels > 1 and module.groups == 1
            module.to(torch.bfloat16 if narrow else torch.float32)
            module.register_forward_pre_hook(lambda layer, given: given[0].to(layer.weight.dtype))
    network.set_attn_implementation(_ATTENTION)
    return network


class _PackedLinear(nn.Module):
    """Weights laid out once for oneDNN, which would otherwise repack them for every token."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.bfloat16(), 8)
        self._bias = None if linear.bias is None else linear.bias.bfloat16()

    def forward(self, values: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            values.bfloat16(), self._packed, self._bias, "none", [], ""
        )
        return product


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """As plain products, since PyTorch's fused attention on a CPU gains nothing from bfloat16."""
    shape, length = query.shape, key.shape[2]
    scale = shape[3] ** -0.5 if scaling is None else scaling
    if attention_mask is not None or (shape[2] > 1 and getattr(module, "is_causal", False)):
        mixed = nn.functional.scaled_dot_product_attention(
            query, key, value, attention_mask, is_causal=attention_mask is None, scale=scale
        )
        return mixed.transpose(1, 2), None
    heads = max(_SCORES_AT_ONCE // (shape[2] * length), 1)
    groups = (part.flatten(0, 1).split(heads) for part in (query * scale, key, value))
    mixed = torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in zip(*groups, strict=True)])
    return mixed.view(shape).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
