"""The paper's MLP branches: folds trained together, against one at a time in plain PyTorch."""

import copy
import time

import click
import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler
from torch import nn

from tingxin.learn.heads import Mlp

SUBJECTS, FEATURES, FOLDS = 500, 1024, 10


def plain(inputs: np.ndarray, labels: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    method, scaler = Mlp(), StandardScaler().fit(inputs)
    parts = train_test_split(
        scaler.transform(inputs),
        labels.astype("f"),
        test_size=method.validation,
        stratify=labels,
        random_state=0,
    )
    x, stop_x, y, stop_y = map(torch.from_numpy, parts)
    network = nn.Sequential(
        *(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Dropout(method.dropout)),
        *(nn.Linear(64, 32), nn.ReLU(), nn.Dropout(method.dropout)),
        *(nn.Linear(32, 1), nn.Flatten(0)),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=method.learning_rate)
    loss, best_loss, best_epoch, best = nn.BCEWithLogitsLoss(), np.inf, 0, network
    for epoch in range(method.epochs):
        network.train()
        for rows in torch.randperm(len(x)).split(method.batch):
            optimiser.zero_grad()
            loss(network(x[rows]), y[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            current = loss(network.eval()(stop_x), stop_y).item()
        if current < best_loss:
            best_loss, best_epoch, best = current, epoch, copy.deepcopy(network)
        if epoch - best_epoch >= method.patience:
            break
    return best(torch.from_numpy(scaler.transform(unseen))).detach().numpy()


@click.command()
@click.option("--branches", default=15, show_default=True)
def main(branches: int) -> None:
    rng, labels = np.random.default_rng(0), np.arange(SUBJECTS) % 2
    torch.manual_seed(0)
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels))
    noise = rng.normal(size=(branches, SUBJECTS, FEATURES))
    features = (noise + 0.06 * labels[:, None]).astype("f")

    def together(x: np.ndarray) -> list[np.ndarray]:
        heads = Mlp().fit_many(x, labels, [train for train, _ in folds])
        return [head.probability(x[test]) for head, (_, test) in zip(heads, folds, strict=True)]

    def one_at_a_time(x: np.ndarray) -> list[np.ndarray]:
        return [plain(x[train], labels[train], x[test]) for train, test in folds]

    for method in (together, one_at_a_time):
        start = time.perf_counter()
        scores = [method(x) for x in features]
        seconds = time.perf_counter() - start
        areas = [
            roc_auc_score(labels[test], s)
            for own in scores
            for s, (_, test) in zip(own, folds, strict=True)
        ]
        click.echo(f"{method.__name__}: {seconds:.1f} s, mean AUC {np.mean(areas):.3f}")


if __name__ == "__main__":
    main()
