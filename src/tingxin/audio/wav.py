"""Writing audio."""

import io
import wave

import numpy as np

from tingxin.audio.decode import SAMPLE_RATE, Samples


def wav_bytes(samples: Samples) -> bytes:
    """A 16-bit WAV file that holds the samples and nothing else."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).round().astype(np.int16).tobytes())
    return buffer.getvalue()
