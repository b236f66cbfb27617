"""Telling a sorted table from a time series. Its order means nothing, and looks like drift."""

import numpy as np

from unmix.blocks import Blocks, Floats
from unmix.screening.preparation import Prepared

# Rising or falling over this many scattered samples is no accident.
SORTED_SAMPLES = 64
# A blend is known only roughly, so its steps one way need outnumber the others by only this share.
ONE_WAY = 0.5
# Half the steps of a clock or a counter are within this share of the usual one. Between sorted
# values, it takes 0.7.
JITTER = 0.35
# The smoothest blend is sought on this many neighbouring rows for each channel.
ROWS_PER_CHANNEL = 8


def is_sorted(data: Prepared) -> bool:
    """Whether some channel, or some blend of them, only ever rises or only falls."""
    steps = np.diff(data.rows.pairs)  # in turn: to the next row, and on to the next pair
    keys = steps[(steps > 0).any(axis=1) != (steps < 0).any(axis=1)]
    if not len(keys):
        return len(data.slow) > 0 and _is_ranked(data.sphered)
    # A label that changes twice accounts for two slow directions at most.
    return not _are_clocks(keys[:, ::2]) and len(data.slow) <= keys.any(axis=0).sum()


def _are_clocks(steps: Floats) -> bool:
    usual = np.median(steps, axis=1, keepdims=True)
    return bool(np.all(np.median(np.abs(steps - usual), axis=1) < JITTER * np.abs(usual[:, 0])))


def _is_ranked(sphered: Blocks) -> bool:
    """Whether some blend of the channels only rises, as in a table sorted by a total."""
    n, length = sphered.n_samples, max(2 * SORTED_SAMPLES, ROWS_PER_CHANNEL * sphered.n_channels)
    if n < 2 * length or sphered.n_channels < 2:
        return False
    middle = sphered.select(np.array([n - length]) // 2, np.array([n + length]) // 2)
    steps = np.diff(middle.fetch().astype(float))
    smoothest = np.linalg.eigh(steps @ steps.T)[1][:, :1].T
    if abs(way := np.sign(smoothest @ steps).mean()) < ONE_WAY:
        return False
    scattered = sphered.subsample(SORTED_SAMPLES, SORTED_SAMPLES).fetch(smoothest)
    return bool(np.all(np.diff(scattered) * way > 0))
