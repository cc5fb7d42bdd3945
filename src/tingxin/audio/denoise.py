"""Noise reduction that keeps every sample in its place."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from itertools import chain
from typing import Literal, get_args

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from tingxin.audio.decode import SAMPLE_RATE, Samples
from tingxin.audio.speech import FRAME, Speech, detect_speech
from tingxin.audio.windows import Window, windows
from tingxin.errors import MissingExtraError, TingxinError

Denoiser = Literal["none", "rnnoise", "koala"]
KOALA_KEY = "PICOVOICE_ACCESS_KEY"  # an environment variable

_PACKAGES = {"rnnoise": "pyrnnoise", "koala": "pvkoala"}
# Engines take 16-bit samples. At half of full scale, faint speech keeps its detail and an
# overshoot does not wrap round.
_PEAK = 2**14
_ERASED_DB = 20
_ERASED_SECONDS = 0.4  # within `_ERASED_WITHIN`: about two syllables
_ERASED_WITHIN = 16 * FRAME


@dataclass(frozen=True)
class _Engine:
    rate: int
    frame: int  # samples that `process` takes and gives
    delay: int  # samples by which its output lags
    process: Callable[[NDArray[np.int16]], ArrayLike]


def check_denoiser(name: Denoiser) -> None:
    """Stop if it could not run. This contacts nobody."""
    if name not in get_args(Denoiser):
        raise TingxinError(f"Unknown denoiser {name!r}. Expected {', '.join(get_args(Denoiser))}.")
    if name == "koala" and not koala_key():
        raise TingxinError(
            "Koala noise reduction needs your own Picovoice key, which it checks online. "
            f"To allow that, set the environment variable {KOALA_KEY}, on a cluster's workers too."
        )
    denoiser_versions(name)


def koala_key() -> str:
    return os.environ.get(KOALA_KEY, "").strip()


def denoiser_versions(name: Denoiser) -> dict[str, str]:
    """Of the package that holds its weights."""
    try:
        return {} if name == "none" else {_PACKAGES[name]: metadata.version(_PACKAGES[name])}
    except metadata.PackageNotFoundError:
        if name != "koala":
            raise  # the others are required, so the installation is broken
        raise MissingExtraError("--denoise koala needs pvkoala", name) from None


def denoised(samples: Samples, name: Denoiser) -> Samples:
    """As long as `samples`, aligned with them and at their level."""
    check_denoiser(name)
    if name == "none" or not samples.any():
        return samples
    step = float(max(samples.max(), -samples.min())) / _PEAK
    with _koala() if name == "koala" else _rnnoise() as engine:
        seconds = windows(len(samples), SAMPLE_RATE, SAMPLE_RATE)
        scaled = (second.of(samples) / np.float64(step) for second in seconds)
        # Silence pushes the end out of the engine and both resamplers.
        tail = np.zeros((engine.delay + engine.frame) * SAMPLE_RATE // engine.rate + 2 * FRAME)
        frames = _resampled(chain(scaled, [tail]), SAMPLE_RATE, engine.rate, engine.frame)
        output = _after(engine.delay, (engine.process(f.round().astype(np.int16)) for f in frames))
        result = np.concatenate(list(_resampled(output, engine.rate, SAMPLE_RATE, FRAME)))
    result *= step
    return result[: len(samples)]


@dataclass(frozen=True)
class Cleaned:
    """A recording as a recogniser takes it."""

    samples: Samples
    speech: Speech  # found before denoising or after it
    recorded_speech: Speech  # found before
    doubt: str | None = None  # why its transcript cannot be taken for all that was said


def cleaned(recorded: Samples, name: Denoiser) -> Cleaned:
    """A denoiser can take a whisper for noise, so what it did to speech is checked."""
    before = detect_speech(recorded)
    if name == "none":
        return Cleaned(recorded, before, before)
    after = detect_speech(samples := denoised(recorded, name))
    either = replace(before, probability=np.maximum(before.probability, after.probability))
    return Cleaned(samples, either, before, _doubt(before, after, Window(0, len(samples))))


def _doubt(before: Speech, after: Speech, whole: Window) -> str | None:
    if after.heard_in(whole) and not before.heard_in(whole):
        return "the speech is so faint that it was found only after noise reduction"
    is_erased = before.level_db - after.level_db > _ERASED_DB
    erased = replace(before, probability=before.probability * is_erased)
    for window in windows(whole.end, _ERASED_WITHIN, FRAME):
        if erased.seconds_in(window) >= _ERASED_SECONDS:
            return f"noise reduction removed speech at {window.start / SAMPLE_RATE:.0f} s"
    return None


@contextmanager
def _rnnoise() -> Iterator[_Engine]:
    from pyrnnoise import rnnoise

    state, frame = rnnoise.create(), rnnoise.FRAME_SIZE
    try:
        yield _Engine(
            rnnoise.SAMPLE_RATE,
            frame,
            delay=2 * frame,
            process=lambda pcm: rnnoise.process_mono_frame(state, pcm)[0],
        )
    finally:
        rnnoise.destroy(state)


@contextmanager
def _koala() -> Iterator[_Engine]:
    import pvkoala

    try:
        koala = pvkoala.create(access_key=koala_key())
        try:
            yield _Engine(
                koala.sample_rate,
                koala.frame_length,
                koala.delay_sample,
                process=lambda pcm: koala.process(pcm.tolist()),
            )
        finally:
            koala.delete()
    except pvkoala.KoalaError as error:
        cause = str(error).replace(koala_key(), "(your key)")
        raise TingxinError(
            f"Koala failed ({type(error).__name__}: {cause}). Check {KOALA_KEY} and the connection."
        ) from None


def _resampled(
    blocks: Iterable[ArrayLike], source: int, target: int, size: int
) -> Iterator[Samples]:
    """Whole frames of `size` samples, as they come, so that no hour is ever held at 48 kHz."""
    resampler = av.AudioResampler("flt", "mono", target, size)
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(np.array(block, np.float32, ndmin=2), "flt", "mono")
        frame.sample_rate = source
        yield from (np.array(out.to_ndarray()[0], np.float32) for out in resampler.resample(frame))


def _after(delay: int, blocks: Iterable[ArrayLike]) -> Iterator[ArrayLike]:
    for block in map(np.asarray, blocks):
        if delay < len(block):
            yield block[delay:]
        delay = max(delay - len(block), 0)
