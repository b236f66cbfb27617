"""Slow changes along the rows: drift, or only the order of a sorted table."""

import numpy as np

from unmix.blocks import Blocks, unit_rows
from unmix.findings import Finding

# Rising or falling over this many scattered samples is no accident.
SORTED_SAMPLES = 64
# A blend is known only roughly, so its steps one way need outnumber the others by only this share.
ONE_WAY = 0.5
# A direction is slow if the means of this many segments hold this much of its variance.
N_SEGMENTS, SLOW_SHARE = 32, 0.25
# Those means are taken from this many samples in all, in this many runs for each segment.
SEGMENT_SAMPLES, RUNS_PER_SEGMENT = 4096, 8
# The spectrum is taken from the few slowest directions, on this many samples at most.
MAX_DIRECTIONS, MAX_SAMPLES = 4, 1 << 19
# No filter is shorter than 2 to this power, since it would leave little but noise.
FASTEST_OCTAVE = 2


def is_sorted(samples: Blocks) -> bool:
    """Whether some channel only ever rises or falls, other than a clock or a counter."""
    values = samples.subsample(SORTED_SAMPLES, n_runs=8).fetch()
    steps = np.diff(np.where(np.isfinite(values), values, np.nan))
    monotone = ((steps > 0).any(axis=1) != (steps < 0).any(axis=1)) & (
        np.isnan(steps).mean(axis=1) < 0.5
    )
    first = steps[monotone, :4]
    return not np.all(np.ptp(first, axis=1) < 0.05 * np.abs(first[:, 0]))


def is_ranked(sphered: Blocks) -> bool:
    """Whether some blend of the channels only rises, as in a table sorted by a total."""
    n, length = sphered.n_samples, max(2 * SORTED_SAMPLES, 8 * sphered.n_channels)
    if n < 2 * length or sphered.n_channels < 2:
        return False
    middle = sphered.select(np.array([n - length]) // 2, np.array([n + length]) // 2)
    steps = np.diff(middle.fetch().astype(float))
    smoothest = np.linalg.eigh(steps @ steps.T)[1][:, :1].T
    if abs(way := np.sign(smoothest @ steps).mean()) < ONE_WAY:
        return False
    scattered = sphered.subsample(SORTED_SAMPLES, SORTED_SAMPLES).fetch(smoothest)
    return bool(np.all(np.diff(scattered) * way > 0))


def drift_cutoff(sphered: Blocks) -> float | None:
    """If some directions are slow, the cycles a sample at which their slow power dies away.

    That is the slowest valley in their power by octaves, between the drift and what rides on it.
    """
    if sphered.n_samples < N_SEGMENTS << FASTEST_OCTAVE:
        return None
    v = sphered.subsample(SEGMENT_SAMPLES, N_SEGMENTS * RUNS_PER_SEGMENT).fetch()
    k, n = v.shape
    means = v[:, : n - n % N_SEGMENTS].reshape(k, N_SEGMENTS, -1).mean(axis=2)
    shares, blends = np.linalg.eigh(means.T @ means / N_SEGMENTS)
    chance = (np.sqrt(N_SEGMENTS) + np.sqrt(k)) ** 2 / n
    slow = (means @ blends[:, shares > SLOW_SHARE + chance][:, -MAX_DIRECTIONS:]).T
    if not len(slow):
        return None

    y, powers = sphered.subsample(MAX_SAMPLES, n_runs=2).fetch(unit_rows(slow)), []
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
