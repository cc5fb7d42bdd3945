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
        torch.empty(len(folds), rows, width)
        .uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator)
        .requires_grad_()
        for fan_in, width in sizes
        for rows in (fan_in, 1)
    ]
    best = [parameter.detach().clone() for parameter in parameters]
    means, squares = ([torch.zeros_like(kept) for kept in best] for _ in range(2))
    steps = [torch.zeros(()) for _ in best]
    inputs, labels, real = _stacked(folds, [~fold.stopping for fold in folds])
    # A fold too small to spare a subject stops on its training loss.
    stopping = _stacked(folds, [f.stopping if f.stopping.any() else ~f.stopping for f in folds])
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
            chosen = inputs.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
            loss = _losses(parameters, chosen, labels.take(rows), real.take(rows), kept).sum()
            gradients = list(torch.autograd.grad(loss, parameters))
            with torch.no_grad():
                adam(parameters, gradients, means, squares, [], steps, lr=learning_rate, **_ADAM)
        with torch.no_grad():
            current = _losses(parameters, stopping[0], stopping[1], stopping[2])
            improved = current < best_loss
            best_loss = current.where(improved, best_loss)
            waited = (waited + 1).masked_fill(improved, 0)
            for stored, parameter in zip(best, parameters, strict=True):
                stored[active[improved]] = parameter[improved]
            going = waited < patience
            if not going.any():
                break
            if not going.all():
                parameters = [parameter[going].requires_grad_() for parameter in parameters]
                means, squares, stopping, (active, best_loss, waited) = (
                    [tensor[going] for tensor in group]
                    for group in (means, squares, stopping, (active, best_loss, waited))
                )
    return [
        {name: stored[fold].numpy() for name, stored in zip(names, best, strict=True)}
        for fold in range(len(folds))
    ]


def _losses(
    parameters: Sequence[Tensor],
    values: Tensor,
    labels: Tensor,
    real: Tensor,
    dropout: Sequence[Tensor] = (),
) -> Tensor:
    """A mean for each fold, over its rows that are not padding."""
    for layer, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        if layer:
            values = values.relu() * dropout[layer - 1] if dropout else values.relu()
        values = torch.baddbmm(bias, values, weight)
    losses = binary_cross_entropy_with_logits(values[..., 0], labels, real, reduction="none")
    return losses.sum(dim=1) / real.sum(dim=1).clamp(min=1)


def _stacked(folds: Sequence[Fold], chosen: Sequence[Tensor]) -> list[Tensor]:
    """Inputs, labels and a 1 for each real row, padded to the largest fold."""
    pairs = list(zip(folds, chosen, strict=True))
    return [
        pad_sequence([fold.inputs[rows] for fold, rows in pairs], batch_first=True),
        pad_sequence([fold.labels[rows] for fold, rows in pairs], batch_first=True),
        pad_sequence([torch.ones(int(rows.sum())) for rows in chosen], batch_first=True),
    ]
