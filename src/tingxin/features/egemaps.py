"""The 88 eGeMAPS features, from openSMILE."""

import warnings
from collections.abc import Sequence
from importlib import metadata

import numpy as np

from tingxin.audio.decode import SAMPLE_RATE
from tingxin.cohort.subjects import Problem, Recording
from tingxin.errors import TingxinError
from tingxin.features.extractor import Embedded, Extractor


def opensmile_version() -> str:
    try:
        return metadata.version("opensmile")
    except metadata.PackageNotFoundError:
        raise TingxinError(
            "eGeMAPS needs openSMILE, which is free for non-commercial use only. In Tingxin's "
            'folder, install it with: pip install ".[egemaps]"'
        ) from None


def egemaps(extractor: Extractor, recordings: Sequence[Recording]) -> Embedded:
    version = opensmile_version()
    keys = {r: extractor.key("egemaps", r, version) for r in recordings if extractor.content(r)}
    waiting: list[Recording] = []
    yield from extractor.stored(keys, waiting)
    if not waiting:
        return
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    for recording, audio in extractor.decoded(waiting, "Measuring (eGeMAPS)"):
        # openSMILE turns samples into 16-bit integers, which wrap round at full scale.
        samples = np.clip(audio.samples, -1, 32767 / 32768)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            values = smile(samples, SAMPLE_RATE).astype(np.float32).ravel()
        if np.isfinite(values).all():
            extractor.cache.put_array(keys[recording], recording.subject, values)
            yield recording, values
        else:
            reason = "too short for eGeMAPS features"
            extractor.problems.append(Problem(recording.subject, recording.task, reason))
