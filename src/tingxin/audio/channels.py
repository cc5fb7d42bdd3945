"""A recorder's channels made one, in place: an hour of one channel is 230 MB."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tingxin.errors import UnreadableError

_OVERSHOOT = 2  # lossy codecs and resampling take a clipped recording beyond 1, but not this far
_OFFSET_SHARE = 0.2  # of a channel's power; real sound has next to none at 0 Hz
_LIVE = 1e-4  # of the loudest channel's power


def downmix(channels: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """The mean of the channels that carry sound, with any inverted one turned back."""
    _to_full_scale(channels)
    for channel in channels:
        _centre(channel)
    energy = np.array([channel @ channel for channel in channels])
    loudest = int(energy.argmax())
    products = np.array([channel @ channels[loudest] for channel in channels])
    inverted = products < -0.5 * np.sqrt(energy) * np.sqrt(energy[loudest])
    # A faint channel may be the child's microphone, so it is mixed in, but it dilutes no other.
    weights = np.where(inverted, -1, 1) / (energy >= _LIVE * energy[loudest]).sum()
    mixed = channels[0]
    for channel, weight in zip(channels, weights.astype(np.float32), strict=True):
        channel *= weight
        if channel is not mixed:
            mixed += channel
    return mixed


def _to_full_scale(channels: Sequence[NDArray[np.float32]]) -> None:
    """A floating-point file can hold any level, even that of 16-bit integers."""
    peak = np.abs([(channel.min(), channel.max()) for channel in channels]).max()
    if not np.isfinite(peak):
        raise UnreadableError("the audio holds samples that are not numbers")
    if peak > _OVERSHOOT:
        for channel in channels:
            channel /= peak


def _centre(channel: NDArray[np.float32]) -> None:
    """A large constant offset would pass for sound, and hide a quiet or inverted voice."""
    offset = channel.mean(dtype=np.float64)
    if offset**2 * len(channel) > _OFFSET_SHARE * (channel @ channel):
        channel -= np.float32(offset)
