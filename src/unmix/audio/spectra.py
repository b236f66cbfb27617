"""Short-time spectra."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unmix.blocks import Floats, Indices

Complexes: TypeAlias = NDArray[np.complexfloating[Any, Any]]

# A bin's say in a decision is this root of its power: empty bins have none, and bass not all.
SAY_ROOT = 3
# Frames short enough to show the pauses in speech, and long enough to tell bass from its pitch.
SYLLABLE_SECONDS = 0.128


def frame_length(seconds: float, rate: float) -> int:
    """About this long, in samples: a multiple of 32 for which the FFT is quick."""
    return 32 * quick_size(seconds * rate / 32)


def quick_size(size: float) -> int:
    """The nearest power of two, or three or five times one."""
    sizes = (odd << max(0, round(math.log2(size / odd))) for odd in (1, 3, 5))
    return min(sizes, key=lambda quick: abs(quick - size))


def rfft(x: Floats, size: int | None = None) -> Complexes:
    """Scaled to keep energy. With its default scale, NumPy transforms float32 as float64."""
    return np.fft.rfft(x, size, norm="ortho")


def hann(frame: int) -> Floats:
    return np.asarray(np.sin(np.pi * (np.arange(frame) + 0.5) / frame) ** 2)


def stft(x: Floats, frame: int, overlap: int, most: float = math.inf) -> Complexes:
    """From (channels, samples) to (bins, channels, frames). A sample lies in `overlap` frames.

    Of more than `most` frames, half are taken at even steps and half where the power is, so that
    a brief source in sphered channels is not missed.
    """
    hop = frame // overlap
    padded = np.zeros((len(x), x.shape[1] + frame + hop), x.dtype)
    padded[:, frame // 2 : frame // 2 + x.shape[1]] = x
    frames = sliding_window_view(padded, frame, axis=1)[:, ::hop]
    if x.shape[1] > most * hop:
        powers = np.vecdot(frames, frames).sum(axis=0, dtype=np.float64)
        frames = frames[:, quantiles(powers + powers.mean(), int(most))[0]]
    return np.ascontiguousarray(rfft(frames * hann(frame).astype(x.dtype)).transpose(2, 0, 1))


def quantiles(weights: Floats, count: int) -> tuple[Indices, Indices]:
    """The places at `count` even steps of the weights' running sum, and how often each is hit."""
    sums = np.cumsum(weights)
    return np.unique_counts(np.searchsorted(sums, np.arange(count) * sums[-1] / count))


def power(z: Complexes) -> Floats:
    return np.asarray(z.real**2 + z.imag**2)


def say(levels: Floats, root: float = SAY_ROOT) -> Floats:
    """Weights that add up to one along the first axis, for bins with these powers."""
    weights = levels ** (1 / root)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


def contours(spectra: Complexes) -> tuple[Floats, Floats]:
    """The power in (bins, channels, frames) over its mean in time, and each bin's mean power."""
    powers = power(spectra)
    levels = powers.mean(axis=2) + np.finfo(powers.dtype).tiny
    powers /= levels[..., None]
    return powers, levels.sum(axis=1)


def syllables(y: Floats, rate: float, frame: int) -> tuple[Floats, Floats]:
    """The `contours` of outputs that were fitted on this `frame`, on one that shows syllables."""
    return contours(stft(y, min(frame, frame_length(SYLLABLE_SECONDS, rate)), 2))
