"""Narrower arithmetic for inference, where the hardware has it."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from tingxin.runtime.memory import reuse_freed_memory

_ATTENTION = "tingxin"
_INT8_INSTRUCTIONS = ("avx_vnni", "avx512_vnni")
_SCORES_AT_ONCE = 2_500_000  # attention scores that fit a processor's cache


def quicken(
    network: Any, exact: str | None = None, int8: bool = False, bulk: tuple[str, ...] = ()
) -> None:
    """Make a loaded network faster, in place. It can no longer be trained.

    Modules whose names start with `exact` stay in float32. `int8` says that the network bears
    8-bit products. They replace float32 ones throughout, but 16-bit ones only in modules whose
    names start with one of `bulk`, which take enough rows at once to repay the conversion.
    """
    if network.device.type == "cuda":
        if exact is None:
            network.half()
        return
    capabilities = torch.cpu.get_capabilities()
    if not (torch.backends.mkldnn.is_available() and capabilities.get("avx2")):
        return
    reuse_freed_memory()
    # Only the products are narrowed. Residual sums, norms and the waveform stay in float32.
    quickest = torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32
    int8 = int8 and any(map(capabilities.get, _INT8_INSTRUCTIONS))
    for name in [name for name, _ in network.named_modules()]:
        module = network.get_submodule(name)
        is_exact = exact is not None and name.startswith(exact)
        dtype = torch.float32 if is_exact else quickest
        if isinstance(module, nn.Linear):
            narrow = int8 and not is_exact and (dtype == torch.float32 or name.startswith(bulk))
            network.set_submodule(name, (_Int8Linear if narrow else _PackedLinear)(module, dtype))
        elif isinstance(module, nn.Conv1d) and quickest == torch.bfloat16:
            module.to(dtype if module.in_channels > 1 and module.groups == 1 else torch.float32)
            module.register_forward_pre_hook(lambda layer, given: given[0].to(layer.weight.dtype))
    if quickest == torch.bfloat16:
        network.set_attn_implementation(_ATTENTION)


class _PackedLinear(nn.Module):
    """Weights laid out once for oneDNN, which would otherwise repack them for every token."""

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.to(dtype), 8)
        self._bias = None if linear.bias is None else linear.bias.to(dtype, copy=True)

    def forward(self, values: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            values.to(self._packed.dtype), self._packed, self._bias, "none", [], ""
        )
        return product


class _Int8Linear(nn.Module):
    """A scale for each token and each output, so that an outlier costs only its own precision."""

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        step = _step_of(linear.weight)
        steps = (linear.weight / step).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(steps, None)
        self._scales, self._zeros = step.flatten(), torch.zeros(len(step), dtype=torch.int32)
        bias = torch.zeros(len(step)) if linear.bias is None else linear.bias
        self._bias = bias.to(dtype, copy=True)

    def forward(self, values: Tensor) -> Tensor:
        rows, dtype = values.reshape(-1, values.shape[-1]), self._bias.dtype
        step = _step_of(rows)
        steps = (rows / step).add_(128.5).to(torch.uint8)  # the half rounds them
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            steps, 1.0, 128, self._packed, self._scales, self._zeros,
            None, 1.0, 0, dtype, "none", [], "",
        )  # fmt: skip
        return product.mul_(step.to(dtype)).add_(self._bias).view(*values.shape[:-1], -1)


def _step_of(rows: Tensor) -> Tensor:
    """For each row, what brings it to between -127 and 127."""
    peaks = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
    return peaks.float().clamp_(min=1e-12) / 127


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
    is_causal = attention_mask is None and shape[2] > 1 and getattr(module, "is_causal", False)
    if attention_mask is not None or is_causal or query.dtype == torch.float32:
        mixed = nn.functional.scaled_dot_product_attention(
            query, key, value, attention_mask, is_causal=is_causal, scale=scale
        )
        return mixed.transpose(1, 2), None
    heads = max(_SCORES_AT_ONCE // (shape[2] * length), 1)
    groups = (part.flatten(0, 1).split(heads) for part in (query * scale, key, value))
    mixed = torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in zip(*groups, strict=True)])
    return mixed.view(shape).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
