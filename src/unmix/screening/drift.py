"""Directions that change slowly, and may be drift."""

import numpy as np

from unmix.blocks import Blocks, Floats, unit_rows
from unmix.findings import Finding

# A direction is slow if the means of this many segments hold this much of its variance.
N_SEGMENTS, SLOW_SHARE = 32, 0.25
# Those means are taken from this many samples in all, in this many runs for each segment.
SEGMENT_SAMPLES, RUNS_PER_SEGMENT = 4096, 8
# The spectrum is taken from the few slowest directions, on this many samples at most.
MAX_DIRECTIONS, MAX_SAMPLES = 4, 1 << 19
# No filter is shorter than 2 to this power, since it would leave little but noise.
FASTEST_OCTAVE = 2


def slow_directions(sphered: Blocks) -> Floats:
    """As rows, the few directions that change most slowly, if any are mostly slow."""
    v = sphered.subsample(SEGMENT_SAMPLES, N_SEGMENTS * RUNS_PER_SEGMENT).fetch()
    k, n = v.shape
    if n < N_SEGMENTS << FASTEST_OCTAVE:
        return np.empty((0, k))
    means = v[:, : n - n % N_SEGMENTS].reshape(k, N_SEGMENTS, -1).mean(axis=2)
    least = SLOW_SHARE + (N_SEGMENTS**0.5 + k**0.5) ** 2 / n
    if np.vdot(means, means) < N_SEGMENTS * least:  # not even all directions together
        return np.empty((0, k))
    shares, blends = np.linalg.eigh(means.T @ means / N_SEGMENTS)
    return unit_rows((means @ blends[:, shares > least][:, -MAX_DIRECTIONS:]).T)


def drift_cutoff(sphered: Blocks, slow: Floats) -> float:
    """The cycles a sample at which the slow power in these directions dies away.

    That is the slowest valley in their power by octaves, between the drift and what rides on it.
    """
    y, powers = sphered.subsample(MAX_SAMPLES, n_runs=2).fetch(slow), []
    while y.shape[1] >= N_SEGMENTS:  # Haar's wavelets
        first, second = y[:, : y.shape[1] - 1 : 2], y[:, 1::2]
        powers.append(np.mean((first - second) ** 2))
        y = (first + second) / 2
    for octave in range(len(powers) - 2, FASTEST_OCTAVE, -1):
        if powers[octave] <= min(powers[octave - 2 : octave + 2]):
            return 0.5 / (1 << octave)
    return 0.5 / (2 << FASTEST_OCTAVE)


def drift_finding(cutoff: float, rate: float | None) -> Finding:
    limit = f"at {cutoff * rate:.2g} Hz" if rate else f"at a period of {1 / cutoff:,.0f} samples"
    message = (
        f"Drift spoilt the fit, so it was made on a copy high-passed {limit}. The sources are not "
        "filtered, and still hold the drift."
    )
    return Finding("drift", message)
