"""Silero's speech detector, run on blocks of frames. Its own loop takes them one at a time."""

import warnings
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

_FRAMES_A_BLOCK = 512


@torch.inference_mode()
def speech_probabilities(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """One for each row of 512 samples, as `audio_forward` of the detector gives them."""
    network, memory = _parts()
    rows = torch.from_numpy(frames)
    # Each frame is heard with the end of the one before.
    lead_ins = torch.nn.functional.pad(rows[:-1, -network.context_size_samples :], (0, 0, 1, 0))
    probabilities, state = [], None
    for block in zip(lead_ins.split(_FRAMES_A_BLOCK), rows.split(_FRAMES_A_BLOCK), strict=True):
        heard = network.encoder(network.stft(torch.cat(block, dim=1)))
        remembered, state = memory(heard[..., 0], state)
        probabilities.append(network.decoder.decoder(remembered[..., None]).flatten())
    return torch.cat(probabilities).numpy()


def load_detector() -> Any:
    threads = torch.get_num_threads()
    from silero_vad import load_silero_vad

    torch.set_num_threads(threads)  # the import set it to one
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return load_silero_vad()


@cache
def _parts() -> tuple[Any, torch.nn.LSTM]:
    """The network for 16 kHz, and its recurrent cell as a layer that takes a sequence."""
    network = load_detector()._model
    cell = network.decoder.rnn.state_dict()
    size = cell["weight_hh"].shape[1]
    memory = torch.nn.LSTM(size, size, device="meta")
    memory.load_state_dict({f"{name}_l0": value for name, value in cell.items()}, assign=True)
    return network, memory
