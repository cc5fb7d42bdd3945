"""Speech as pitch and spectral envelopes, and back again, with the WORLD vocoder."""

from functools import cache
from importlib import machinery, util
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.decode import SAMPLE_RATE, Samples

FRAME = 160  # samples
_MILLISECONDS = 1000 * FRAME / SAMPLE_RATE
_LOWEST_HERTZ = 60.0
_COEFFICIENTS = 60
_FFT = 1024

Frames = NDArray[np.float64]  # a row a frame


def pitch(samples: Samples) -> Frames:
    """In hertz; 0 where there is no voice."""
    world, wave = _world(), samples.astype(float)
    rough, times = world.dio(
        wave, SAMPLE_RATE, _LOWEST_HERTZ, frame_period=_MILLISECONDS, allowed_range=0.2
    )
    return np.asarray(world.stonemask(wave, rough, times, SAMPLE_RATE))


def envelopes(samples: Samples, hertz: Frames) -> Frames:
    """Power spectra without the harmonics."""
    return np.asarray(_world().cheaptrick(samples.astype(float), hertz, _times(hertz), SAMPLE_RATE))


def aperiodicity(samples: Samples, hertz: Frames) -> Frames:
    """How much of each frequency is noise."""
    return np.asarray(_world().d4c(samples.astype(float), hertz, _times(hertz), SAMPLE_RATE))


def to_cepstra(spectra: Frames) -> Frames:
    """Few numbers a frame, whose mean is the spectra's geometric mean."""
    return np.asarray(_world().code_spectral_envelope(spectra, SAMPLE_RATE, _COEFFICIENTS))


def from_cepstra(cepstra: Frames) -> Frames:
    return np.asarray(_world().decode_spectral_envelope(cepstra, SAMPLE_RATE, _FFT))


def synthesise(hertz: Frames, spectra: Frames, noise: Frames) -> Samples:
    wave = _world().synthesize(hertz, spectra, noise, SAMPLE_RATE, _MILLISECONDS)
    return np.asarray(wave, np.float32)


def _times(hertz: Frames) -> Frames:
    return np.arange(len(hertz)) * _MILLISECONDS / 1000


@cache
def _world() -> Any:
    """The compiled module alone: pyworld's __init__ imports pkg_resources, which is gone."""
    package = util.find_spec("pyworld")
    assert package
    spec = machinery.PathFinder.find_spec("pyworld.pyworld", package.submodule_search_locations)
    assert spec and spec.loader
    spec.loader.exec_module(module := util.module_from_spec(spec))
    return module
