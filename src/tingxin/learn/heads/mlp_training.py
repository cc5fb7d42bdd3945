"""Adam with early stopping, for many small networks at once."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from tingxin.learn.heads.base import Weights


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
    optimiser = torch.optim.Adam(parameters, lr=learning_rate, fused=True)

    def loss(inputs: Tensor, labels: Tensor, real: Tensor, training: bool) -> Tensor:
        """A mean for each fold, over its rows that are not padding."""
        values = inputs
        for layer, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
            if layer:
                values = values.relu()
            if layer and training:
                kept = torch.rand(values.shape, generator=generator) >= dropout
                values = values * (kept / (1 - dropout))
            values = torch.baddbmm(bias, values, weight)
        losses = binary_cross_entropy_with_logits(values[..., 0], labels, real, reduction="none")
        return losses.sum(dim=1) / real.sum(dim=1).clamp(min=1)

    inputs, labels, real = _stacked(folds, [~fold.stopping for fold in folds])
    # A fold too small to spare a subject stops on its training loss.
    stopping = _stacked(folds, [f.stopping if f.stopping.any() else ~f.stopping for f in folds])
    best = [parameter.detach().clone() for parameter in parameters]
    best_loss = torch.full((len(folds),), torch.inf)
    waited = torch.zeros(len(folds))
    offsets = torch.arange(len(folds))[:, None] * real.shape[1]
    # Folds differ in size by a few rows. Padding is spread over the batches, so all take each step.
    for _ in range(epochs):
        order = torch.rand(real.shape, generator=generator).argsort(dim=1) + offsets
        for rows in order.split(batch, dim=1):
            chosen = inputs.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
            optimiser.zero_grad()
            loss(chosen, labels.take(rows), real.take(rows), training=True).sum().backward()
            optimiser.step()
        with torch.no_grad():
            current = loss(*stopping, training=False)
            improved = (current < best_loss) & (waited < patience)
            best_loss = current.where(improved, best_loss)
            waited = (waited + 1).masked_fill(improved, 0)
            for kept, parameter in zip(best, parameters, strict=True):
                torch.where(improved[:, None, None], parameter, kept, out=kept)
        if (waited >= patience).all():
            break
    return [
        {name: kept[fold].numpy() for name, kept in zip(names, best, strict=True)}
        for fold in range(len(folds))
    ]


def _stacked(folds: Sequence[Fold], chosen: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs, labels and a 1 for each real row, padded to the largest fold."""
    pairs = list(zip(folds, chosen, strict=True))
    return (
        pad_sequence([fold.inputs[rows] for fold, rows in pairs], batch_first=True),
        pad_sequence([fold.labels[rows] for fold, rows in pairs], batch_first=True),
        pad_sequence([torch.ones(int(rows.sum())) for rows in chosen], batch_first=True),
    )
