"""Outputs that wander: so slow that the recording holds few of their ups and downs.

Such an output can have any histogram by chance, and its segments are not independent, so neither
its shape nor its leakage is evidence. A slow output that repeats itself is different.
"""

import numpy as np
from numpy.typing import NDArray

from unmix.assessment.segments import Segments
from unmix.blocks import Blocks, Floats

# An output is slow if its segments' means hold this share of its variance.
SLOW = 0.5
# Its outline is the means of this many runs, of this many samples in all. Shorter runs than the
# last figure would leave it noisy.
N_POINTS, N_SAMPLES, MIN_RUN = 256, 4096, 4
# It repeats if the outline, once it has moved on, correlates this well with a shifted copy.
REPEATS = 0.93


def wanders(sphered: Blocks, rotation: Floats, segments: Segments) -> NDArray[np.bool]:
    slow: NDArray[np.bool] = segments.outputs.mean(axis=2).var(axis=0) > SLOW
    if slow.any() and sphered.n_samples >= N_POINTS // 2:
        y = sphered.subsample(N_SAMPLES, N_POINTS).fetch(rotation[slow])
        length = max(y.shape[1] // N_POINTS, MIN_RUN)
        outlines = y[:, : y.shape[1] // length * length].reshape(len(y), -1, length).mean(axis=2)
        slow[slow] = [not _repeats(outline) for outline in outlines]
    return slow


def _repeats(outline: Floats) -> bool:
    n, squares = len(outline), np.cumsum(outline**2)
    shifts = np.arange(1, 2 * n // 3)
    products = np.correlate(outline, outline, "full")[n - 1 + shifts]
    likeness = products / np.sqrt(
        squares[n - 1 - shifts] * (squares[-1] - squares[shifts - 1]) + 1e-20
    )
    return bool(np.any((likeness > REPEATS) & (np.minimum.accumulate(likeness) < 0)))
