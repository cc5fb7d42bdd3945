"""The 88 eGeMAPS features, from openSMILE."""

from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tingxin.audio.decode import SAMPLE_RATE, Audio
from tingxin.errors import MissingExtraError, UnreadableError


def opensmile_version() -> str:
    try:
        return metadata.version("opensmile")
    except metadata.PackageNotFoundError:
        raise MissingExtraError(
            "eGeMAPS needs openSMILE, which is free for non-commercial use only", "egemaps"
        ) from None


def functionals(audio: Audio) -> NDArray[np.float32] | UnreadableError:
    # openSMILE turns samples into 16-bit integers, which wrap round at full scale.
    samples = np.clip(audio.samples, -1, 32767 / 32768)
    values = np.asarray(_smile()(samples, SAMPLE_RATE), np.float32).ravel()
    return values if np.isfinite(values).all() else UnreadableError("it has no eGeMAPS features")


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
