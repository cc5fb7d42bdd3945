"""Fine-tuning that picks up where it stopped, with the same result."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from tingxin.files import digest, private_folder, write_bytes
from tingxin.folders import lock_on, recover
from tingxin.learn.heads.base import Floats, Ints, Weights
from tingxin.learn.heads.finetune import Backbone, FineTuned, Raw
from tingxin.learn.heads.finetune_networks import (
    AudioClassifier,
    Classifier,
    Fusion,
    TextClassifier,
)
from tingxin.runtime.checkpoints import AUDIO_ROLES
from tingxin.runtime.networks import choose_device
from tingxin.runtime.progress import progress


def fine_tune(head: FineTuned, recordings: Sequence[Raw], labels: Ints) -> Weights:
    weights: Weights = {}
    sides = []
    for role in head.backbones:
        classifier = _classifier(head, role)
        examples = [
            (piece, label)
            for recording, label in zip(recordings, labels.tolist(), strict=True)
            for piece in classifier.pieces(recording)
        ]
        data = [
            recording.sound if role in AUDIO_ROLES else recording.text for recording in recordings
        ]
        key = digest(asdict(head), head.workshop.checkpoints[role].revision, data, labels.tolist())
        folder = head.workshop.folder
        state = private_folder(folder) / f"{key}.safetensors" if folder else None
        _train(
            classifier,
            examples,
            head.epochs,
            head.batch,
            head.learning_rate,
            head.seed,
            role,
            state,
        )
        weights |= _arrays(classifier, role)
        if len(head.backbones) > 1:
            sides.append(_summaries(classifier, recordings, role)[0])
    if sides:
        torch.manual_seed(head.seed)
        fusion = Fusion([side.shape[1] for side in sides])
        _train(
            fusion, list(zip(torch.cat(sides, dim=1), labels.tolist(), strict=True)),
            head.fusion_epochs, head.fusion_batch, head.fusion_learning_rate, head.seed, "fusion",
        )  # fmt: skip
        weights |= _arrays(fusion, "fusion")
    return weights


@torch.no_grad()
def probabilities(head: FineTuned, recordings: Sequence[Raw]) -> Floats:
    sides = []
    for role in head.backbones:
        classifier = _classifier(head, role)
        classifier.load_state_dict(_tensors(head.weights_, role))
        features, logits = _summaries(classifier.eval(), recordings, role)
        sides.append(features)
    if len(sides) > 1:
        fusion = Fusion([side.shape[1] for side in sides]).eval()
        fusion.load_state_dict(_tensors(head.weights_, "fusion"))
        logits = fusion(list(torch.cat(sides, dim=1)))
    return logits.double().softmax(dim=1)[:, 1].numpy()


def _classifier(head: FineTuned, role: Backbone) -> Classifier:
    torch.manual_seed(head.seed)
    kind = AudioClassifier if role in AUDIO_ROLES else TextClassifier
    return kind(head.workshop.checkpoints[role], choose_device(head.workshop.device))


def _summaries(
    classifier: Classifier, recordings: Sequence[Raw], role: str
) -> tuple[Tensor, Tensor]:
    summaries = []
    with progress(f"Running fine-tuned {role}", len(recordings)) as bar:
        for recording in recordings:
            summaries.append(classifier.summarise(recording))
            bar.update()
    features, logits = (torch.stack(part).cpu() for part in zip(*summaries, strict=True))
    return features, logits


def _train(
    network: nn.Module,
    examples: Sequence[tuple[Any, int]],
    epochs: int,
    batch: int,
    learning_rate: float,
    seed: int,
    name: str,
    state: Path | None = None,
) -> None:
    """Adam on a cosine schedule. `state` is written after every epoch, and read first."""
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.Adam(trained, fused=True)
    done = _restore(state, network, optimiser) if state else 0
    steps = math.ceil(len(examples) / batch)
    with progress(f"Fine-tuning {name}", (epochs - done) * steps, "step") as bar:
        for epoch in range(done, epochs):
            network.train()
            torch.manual_seed(seed * 1000 + epoch)  # so that a resumed epoch draws the same
            for step, rows in enumerate(torch.randperm(len(examples)).split(batch), epoch * steps):
                cosine = (1 + math.cos(math.pi * step / (epochs * steps))) / 2
                optimiser.param_groups[0]["lr"] = learning_rate * cosine
                pieces, labels = zip(*(examples[row] for row in rows), strict=True)
                logits = network(pieces)
                loss = nn.functional.cross_entropy(logits, torch.tensor(labels).to(logits.device))
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(trained, 1)
                optimiser.step()
                bar.update()
            if state:
                _store(state, network, optimiser if epoch + 1 < epochs else None, epoch + 1)
    network.eval()


def _store(path: Path, network: nn.Module, optimiser: torch.optim.Adam | None, done: int) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, moments in (optimiser.state_dict()["state"] if optimiser else {}).items():
        tensors |= {f"adam{index}/{name}": value for name, value in moments.items()}
    tensors["done"] = torch.tensor(done)
    tensors["checksum"] = torch.tensor(_checksum(tensors))
    with lock_on(path.parent):  # another study may share the cache
        recover(path.parent)
        write_bytes(path, safetensors.torch.save(tensors), durable=False)


def _restore(path: Path, network: nn.Module, optimiser: torch.optim.Adam) -> int:
    """The number of epochs done: none, if the file is missing or damaged."""
    try:
        # Not mapped into memory, or Windows would refuse to replace the file.
        tensors = safetensors.torch.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError):
        return 0
    if int(tensors.pop("checksum", -1)) != _checksum(tensors):
        return 0
    network.load_state_dict(_tensors(tensors, "network"))
    fresh = optimiser.state_dict()
    moments = {
        index: _tensors(tensors, f"adam{index}") for index in fresh["param_groups"][0]["params"]
    }
    optimiser.load_state_dict(fresh | {"state": {i: own for i, own in moments.items() if own}})
    return int(tensors["done"])


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        values = tensors[name].cpu().contiguous().numpy()
        checksum = zlib.crc32(values.data, zlib.crc32(name.encode(), checksum))
    return checksum


def _arrays(network: nn.Module, prefix: str) -> Weights:
    return {f"{prefix}/{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def _tensors(named: Mapping[str, np.ndarray | Tensor], prefix: str) -> dict[str, Tensor]:
    return {
        name.partition("/")[2]: torch.as_tensor(value)
        for name, value in named.items()
        if name.startswith(f"{prefix}/")
    }
