"""Audio files as phones and recorders write them."""

import io

import av
import numpy as np
import soundfile
from scipy.signal import resample_poly

CODECS = {
    "mp3": ("mp3", "libmp3lame"),
    "m4a": ("ipod", "aac"),
    "aac": ("adts", "aac"),
    "opus": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
    "mka": ("matroska", "alac"),
    "flac": ("flac", "flac"),
}


def encoded(path, samples, rate=48_000, layout="mono", **options):
    """Write 16 kHz samples in the format that the path's extension names; return the bytes."""
    container_format, codec = CODECS[path.suffix[1:]]
    channels = np.tile(
        resample_poly(samples, rate, 16_000).astype("f"), (av.AudioLayout(layout).nb_channels, 1)
    )
    frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
    frame.rate, frame.pts = rate, 0
    with av.open(str(path), "w", format=container_format, options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        container.mux(stream.encode(frame) + stream.encode(None))
    return path.read_bytes()


def wav(samples, rate=16_000, subtype=None, **settings):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format="WAV", **settings)
    return file.getvalue()


def promising(whole, data_bytes):
    """A 16-bit WAV whose header was last written when it held this much."""
    riff, data = ((size % 2**32).to_bytes(4, "little") for size in (data_bytes + 36, data_bytes))
    return whole[:4] + riff + whole[8:40] + data + whole[44:]
