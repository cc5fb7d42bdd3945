"""Adam with early stopping, for many small networks at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence
from torch.optim.adam import adam

from tingxin.learn.heads.base import Weights

# torch.optim.Adam's defaults. Its functional form lets stopped folds leave the batch.
_ADAM: dict[str, Any] = {
    "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0,
    "amsgrad": False, "maximize": False, "fused": True,
}  # fmt: skip


class Fold(NamedTuple):
    inputs: Tensor
    labels: Tensor
    stopping: Tensor  # True for rows that decide when to stop and are not trained on


@torch.inference_mode()
def train_together(
    folds: Sequence[Fold],
    sizes: Sequence[tuple[int, int]],
    dropout: float,
    learning_rate: float,
    batch: int,
    epochs: int,
    patience: int,
    seed: int,
) -> list[Weights]:
    """Each fold's weights at its lowest stopping loss."""
    generator = torch.Generator().manual_seed(seed)
    names = [f"{part}{layer}" for layer in range(len(sizes)) for part in ("weight", "bias")]
    parameters = [
        # As torch.nn.Linear starts.
        torch.empty(len(folds), rows, width).uniform_(
            -(fan_in**-0.5), fan_in**-0.5, generator=generator
        )
        for fan_in, width in sizes
        for rows in (fan_in, 1)
    ]
    best = [parameter.clone() for parameter in parameters]
    gradients, means, squares = ([torch.zeros_like(kept) for kept in best] for _ in range(3))
    steps = [torch.zeros(()) for _ in best]
    inputs, labels, real = _stacked(folds, [~fold.stopping for fold in folds])
    # A fold too small to spare a subject stops on its training loss.
    stopping = _stacked(folds, [f.stopping if f.stopping.any() else ~f.stopping for f in folds])
    # Fresh memory for each batch would cost as much as its products.
    room = torch.empty(len(folds) * batch, inputs.shape[2])
    active = torch.arange(len(folds))
    best_loss, waited = torch.full((len(folds),), torch.inf), torch.zeros(len(folds))
    for _ in range(epochs):
        # Stopped folds draw too, so that when one stops changes nothing for the others.
        order = torch.rand(real.shape, generator=generator)[active].argsort(dim=1)
        draws = (torch.rand(*real.shape, width, generator=generator) for width, _ in sizes[1:])
        masks = [(draw[active] >= dropout) / (1 - dropout) for draw in draws]
        # Folds differ in size by a few rows. Padding is shuffled in, so that all take each step.
        parts = (order + active[:, None] * real.shape[1], *masks)
        for rows, *kept in zip(*(part.split(batch, dim=1) for part in parts), strict=True):
            chosen = torch.index_select(
                inputs.flatten(0, 1), 0, rows.flatten(), out=room[: rows.numel()]
            ).unflatten(0, rows.shape)
            _backward(parameters, gradients, chosen, labels.take(rows), real.take(rows), kept)
            adam(parameters, gradients, means, squares, [], steps, lr=learning_rate, **_ADAM)
        current = _losses(parameters, *stopping)
        improved = current < best_loss
        best_loss = current.where(improved, best_loss)
        waited = (waited + 1).masked_fill(improved, 0)
        for place in improved.nonzero()[:, 0].tolist():
            for stored, parameter in zip(best, parameters, strict=True):
                stored[int(active[place])] = parameter[place]
        going = waited < patience
        if not going.any():
            break
        if not going.all():
            state = parameters, gradients, means, squares, stopping, (active, best_loss, waited)
            parameters, gradients, means, squares, stopping, (active, best_loss, waited) = (
                [tensor[going] for tensor in group] for group in state
            )
    return [
        {name: stored[fold].numpy() for name, stored in zip(names, best, strict=True)}
        for fold in range(len(folds))
    ]


def _forward(
    parameters: Sequence[Tensor], inputs: Tensor, dropout: Sequence[Tensor] = ()
) -> list[Tensor]:
    """Each layer's input, and last the logits."""
    values = [inputs]
    for layer, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        if layer:
            values[-1].relu_().mul_(dropout[layer - 1] if dropout else 1)
        values.append(torch.baddbmm(bias, values[-1], weight))
    return values


def _losses(parameters: Sequence[Tensor], inputs: Tensor, labels: Tensor, real: Tensor) -> Tensor:
    """A mean for each fold, over its rows that are not padding."""
    logits = _forward(parameters, inputs)[-1][..., 0]
    losses = binary_cross_entropy_with_logits(logits, labels, real, reduction="none")
    return losses.sum(dim=1) / real.sum(dim=1).clamp(min=1)


def _backward(
    parameters: Sequence[Tensor],
    gradients: Sequence[Tensor],
    inputs: Tensor,
    labels: Tensor,
    real: Tensor,
    dropout: Sequence[Tensor],
) -> None:
    """Fill `gradients` with those of `_losses`. Autograd would allocate them at every step."""
    *values, logits = _forward(parameters, inputs, dropout)
    shares = real / real.sum(dim=1, keepdim=True).clamp(min=1)
    slope = ((logits[..., 0].sigmoid() - labels) * shares)[..., None]
    for layer in reversed(range(len(values))):
        torch.bmm(values[layer].mT, slope, out=gradients[2 * layer])
        torch.sum(slope, dim=1, keepdim=True, out=gradients[2 * layer + 1])
        if layer:
            slope = (slope @ parameters[2 * layer].mT) * dropout[layer - 1] * values[layer].sign()


def _stacked(folds: Sequence[Fold], chosen: Sequence[Tensor]) -> list[Tensor]:
    """Inputs, labels and a 1 for each real row, padded to the largest fold."""
    pairs = list(zip(folds, chosen, strict=True))
    return [
        pad_sequence([fold.inputs[rows] for fold, rows in pairs], batch_first=True),
        pad_sequence([fold.labels[rows] for fold, rows in pairs], batch_first=True),
        pad_sequence([torch.ones(int(rows.sum())) for rows in chosen], batch_first=True),
    ]
