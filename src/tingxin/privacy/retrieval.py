"""The built-in converter: each 20 ms is said again with the nearest sounds of a synthetic voice.

Only loudness, voicing and the pitch contour come from the speaker. No part of their spectrum does.
"""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from tingxin.audio.decode import Audio, Samples, decode
from tingxin.audio.speech import audible
from tingxin.audio.windows import pieces
from tingxin.features.jobs import held
from tingxin.files import digest, file_digest
from tingxin.privacy import vocoder
from tingxin.runtime.cache import Cache
from tingxin.runtime.checkpoints import Checkpoint
from tingxin.runtime.progress import progress

if TYPE_CHECKING:
    from tingxin.features.encoders import WhisperEncoder

VERSION = 1  # raise it when a change alters the sound
POOL = sorted(Path(__file__).with_name("pool").glob("*.opus"))
_DEPTH = 0.75  # of the encoder; earlier layers hear the speaker, and later ones lose the sounds
_DIMENSIONS = 384
_NEIGHBOURS = 8
_REGISTER = 190.0  # hertz
_LOUD_ENOUGH = 1e-3  # of the loud frames' power, to count as speech
_log = logging.getLogger(__name__)

Floats = NDArray[np.float32]


class Pool(NamedTuple):
    projection: Floats  # from the encoder's frames to keys
    keys: Floats  # a row for each 20 ms, of unit length
    cepstra: Floats  # two rows for each key
    noise: Floats  # the aperiodicity of its voiced sounds


@dataclass(frozen=True)
class RetrievalConverter:
    checkpoint: Checkpoint  # Whisper's
    device: str

    @property
    def name(self) -> str:
        return f"built-in, with {self.checkpoint.name}"

    @property
    def version(self) -> str:
        return digest(VERSION, self.checkpoint.revision, list(map(file_digest, POOL)))

    def __call__(self, audio: Audio) -> Samples:
        encoder, pool = held(self, self._load)
        samples = audible(audio.samples)
        parts = pieces(samples)
        contours = [vocoder.pitch(part.of(samples)) for part in parts]
        voiced = np.concatenate([hertz[hertz > 0] for hertz in contours])
        # One ratio for the whole recording keeps every tone and every rise and fall.
        ratio = _REGISTER / np.median(voiced) if len(voiced) else 1
        converted = np.concatenate(
            [
                _say_again(part.of(samples), hertz, ratio, encoder, pool)
                for part, hertz in zip(parts, contours, strict=True)
            ]
        )
        return np.asarray(converted / max(np.abs(converted).max(), 1))

    def _load(self) -> tuple["WhisperEncoder", Pool]:
        from huggingface_hub import cached_assets_path

        from tingxin.features.encoders import WhisperEncoder
        from tingxin.runtime.networks import choose_device

        encoder = WhisperEncoder(self.checkpoint, choose_device(self.device))
        encoder = encoder.without_decoder().up_to(_DEPTH).quicken(for_frames=True)
        # Beside the checkpoints, since it is nobody's data and every cohort can use it.
        cache = Cache(cached_assets_path("tingxin", "pool"))
        keys = list(map(partial(digest, self.version), Pool._fields))
        stored = [array for key in keys if (array := cache.get_array(key, "pool")) is not None]
        if len(stored) == len(keys):
            return encoder, Pool(*stored)
        pool = _analyse_pool(encoder)
        for key, array in zip(keys, pool, strict=True):
            cache.put_array(key, "pool", array)
        return encoder, pool


def _say_again(
    samples: Samples, hertz: vocoder.Frames, ratio: float, encoder: "WhisperEncoder", pool: Pool
) -> Samples:
    import torch

    power = vocoder.envelopes(samples, hertz).sum(axis=1)
    keys = torch.from_numpy(_content(samples, power, encoder)) @ torch.from_numpy(pool.projection)
    nearest = np.concatenate(
        [(rows @ torch.from_numpy(pool.keys).T).topk(_NEIGHBOURS)[1] for rows in keys.split(256)]
    )
    # The vocoder has two frames for each key, and one between keys borrows from both sides.
    frames, cepstra = np.arange(len(hertz)), np.zeros((len(hertz), pool.cepstra.shape[1]))
    for side in (0, 1):
        key = np.minimum((frames + side) // 2, len(nearest) - 1)
        borrowed = 2 * nearest[key] + (frames - 2 * key)[:, None]
        cepstra += pool.cepstra.take(borrowed, axis=0, mode="clip").mean(axis=1) / 2
    spectra = vocoder.from_cepstra(cepstra)
    # Smoothed, which leaves the pool its consonants; within 6 dB, so that a pause stays a pause.
    exact = np.log(power / spectra.sum(axis=1))
    gain = np.clip(gaussian_filter1d(exact, 3), exact - 1.4, exact + 1.4)
    noise = np.where(hertz[:, None] > 0, pool.noise, 1.0).astype(float)
    spoken = vocoder.synthesise(hertz * ratio, spectra * np.exp(gain)[:, None], noise)
    return spoken[: len(samples)]


def _content(samples: Samples, power: vocoder.Frames, encoder: "WhisperEncoder") -> Floats:
    """The encoder's frames, less what all speech in them shares: the speaker and the room."""
    frames = encoder.frames(samples)
    speaking = frames[power[::2][: len(frames)] >= _LOUD_ENOUGH * np.percentile(power, 95)]
    # The mean of a word or two is those words, so it is shrunk.
    return np.asarray(frames - speaking.sum(axis=0) / (len(speaking) + 10), np.float32)


def _analyse_pool(encoder: "WhisperEncoder") -> Pool:
    _log.info("Preparing the converter's voice. This happens once.")
    recordings = [decode(path).samples for path in POOL]
    parts = [part.of(samples) for samples in recordings for part in pieces(samples)]
    contents, cepstra = [], []
    with progress("Preparing the voice", len(parts), "piece") as bar:
        for samples in parts:
            spectra = vocoder.envelopes(samples, vocoder.pitch(samples))
            contents.append(_content(samples, spectra.sum(axis=1), encoder)[:-1])
            cepstra.append(vocoder.to_cepstra(spectra)[: 2 * len(contents[-1])])
            bar.update()
    noise = vocoder.aperiodicity(parts[0], vocoder.pitch(parts[0]))
    content = np.concatenate(contents)
    variances, axes = np.linalg.eigh(content.T @ content / len(content))
    # Half whitened: unwhitened, a few axes decide everything, and fully, noise has a say.
    projection = axes[:, -_DIMENSIONS:] * np.maximum(variances[-_DIMENSIONS:], 1e-4) ** -0.25
    keys = content @ projection
    return Pool(
        projection,
        keys / np.linalg.norm(keys, axis=1, keepdims=True),
        np.concatenate(cepstra, dtype=np.float32),
        np.median(noise[noise[:, 0] < 0.5], axis=0).astype(np.float32),
    )
