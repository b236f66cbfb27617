"""Making mixtures whose sources are known, to try a separation on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks.passes import NARROW
from unmix.errors import InputError
from unmix.inputs import MAX_SHORTER_SIDE

# Each neighbour is heard 4 dB lower: plainly mixed, yet the condition number stays below 16.
NEIGHBOUR_GAIN = 0.6


def level(signals: NDArray[Any], names: Sequence[str] = ("The signal",)) -> NDArray[np.float64]:
    """Return a signal, or each column, at zero mean and unit variance."""
    order: Any = "F" if len(names) < NARROW else "K"
    with np.errstate(invalid="ignore"):  # Less its first value, a constant is exactly 0.
        values = np.subtract(signals, signals[0], dtype=np.float64, order=order)
        values -= values.mean(axis=0)
    spreads = np.sqrt(np.einsum("i...,i...->...", values, values) / len(values))
    for name, spread in zip(names, np.ravel(spreads), strict=False):
        if not np.isfinite(spread):
            raise InputError(f"{name} has missing or infinite values. Fill or remove them.")
        if not spread:
            raise InputError(f"{name} is silent or constant. Leave it out.")
    return np.asarray(np.divide(values, spreads, out=values))


def resample(data: NDArray[Any], rate: float, new_rate: float) -> NDArray[np.float64]:
    """Change the rate of ``(n_samples, n_channels)`` from one whole number of hertz to another."""
    from scipy.signal import resample_poly  # A second to import, and seldom needed.

    return np.asarray(resample_poly(data, round(new_rate), round(rate), padtype="mean"))


def default_matrix(n_sources: int) -> NDArray[np.float64]:
    """A microphone beside each source in a row, which hears the others less with distance."""
    if n_sources > MAX_SHORTER_SIDE:
        raise InputError(
            f"There are {n_sources:,} sources, and the limit is {MAX_SHORTER_SIDE:,}. "
            "Give fewer, with a column for each."
        )
    places = np.arange(n_sources, dtype=np.float64)
    return NEIGHBOUR_GAIN ** np.abs(places[:, None] - places)


def mix(sources: NDArray[np.float64], matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mix ``(n_samples, n_sources)`` by a matrix with a row for each channel."""
    if matrix.shape[1] != sources.shape[1]:
        raise InputError(
            f"The matrix has {matrix.shape[1]} columns, but there are {sources.shape[1]} sources. "
            "Give each row one number for each source."
        )
    return sources @ matrix.T


def reverberate(
    sources: NDArray[np.float64], responses: Sequence[NDArray[np.float64]]
) -> NDArray[np.float64]:
    """Play each source through its ``(n_taps, n_microphones)``, and cut off the last echoes."""
    from scipy.signal import oaconvolve

    if len(responses) != sources.shape[1]:
        raise InputError(
            f"There are {sources.shape[1]} sources, and responses for {len(responses)}. "
            "Give one file for each source, with a channel for each microphone."
        )
    pairs = zip(sources.T, responses, strict=True)
    return np.asarray(sum(oaconvolve(s[:, None], h, axes=0)[: len(s)] for s, h in pairs))
