"""Which outputs cannot be told from Gaussian noise.

This is Neyman's smooth test, on powers of a bounded function of the output, so that it sees skew,
tails and extra peaks alike. Two things make Gaussians look less so, and are allowed for: the
correlation of neighbouring samples, and a solver's search for the least Gaussian directions.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, namespace, row_lengths

# tanh(0.8 y) is nearly uniform for a Gaussian y, so its powers are well conditioned.
SQUASH = 0.8
# Searching g Gaussian directions gives a statistic under BASE + PER_DIRECTION × g, 99 times in 100.
BASE, PER_DIRECTION = 30, 4
# Most outputs are plainly not Gaussian on this many samples, and need no look at the rest.
FIRST_LOOK = 1 << 14
# Slow periodic sources repeat too seldom for any test. Samples count as at least this many, so that
# a shape as plain as a sine's passes.
MIN_INDEPENDENT = 300
# The autocorrelation comes from this many samples, in two stretches.
MEMORY_SAMPLES = 2048


def looks_gaussian(sphered: Blocks, matrix: Floats, ordered: bool) -> NDArray[np.bool]:
    """For each row of the matrix, of unit length, whether its output may be Gaussian."""
    gaussian, memory = np.ones(len(matrix), bool), np.full(len(matrix), np.nan if ordered else 1.0)
    long = sphered.n_samples > 4 * FIRST_LOOK
    for blocks in [sphered.subsample(FIRST_LOOK)] * long + [sphered]:
        rows, n = matrix[gaussian], blocks.n_samples
        distance = departure(blocks, rows)
        statistic = distance * min(n, MIN_INDEPENDENT)
        unknown = np.isnan(memory)
        unknown[gaussian] &= statistic < BASE + PER_DIRECTION * len(rows)
        if unknown.any():
            memory[unknown] = correlation_time(sphered, matrix[unknown], 3)
        statistic = np.fmax(statistic, distance * n / memory[gaussian])
        limits = BASE + PER_DIRECTION * np.arange(1, len(rows) + 1)
        gaussian[gaussian] = statistic < limits[np.sort(statistic) < limits].max(initial=0)
        if not gaussian.any():
            break
    return gaussian


def correlation_time(sphered: Blocks, matrix: Floats, power: int) -> Floats:
    """Σ |autocorrelation| ** power over all lags: how many samples count as one, in an average of
    products of that many."""
    outputs = sphered.subsample(MEMORY_SAMPLES, n_runs=2).fetch(matrix)
    n = outputs.shape[1]
    padded = (n + n // 8 + 127) // 128 * 128  # so that no lag wraps round, and the FFT is quick
    spectrum = np.fft.rfft(outputs - outputs.mean(axis=1, keepdims=True), padded)
    lagged = np.abs(np.fft.irfft(spectrum.real**2 + spectrum.imag**2, padded)[:, : n // 8 + 1])
    correlation = lagged[:, 1:] / np.maximum(lagged[:, :1], 1e-30)
    return np.asarray(1 + 2 * np.vecdot(correlation ** (power - 1), correlation), dtype=float)


def departure(blocks: Blocks, matrix: Floats) -> Floats:
    """The test statistic for each sample: about twice the negentropy, while that is small."""
    means = np.stack(blocks.mean(lambda v, rows: _features(rows @ v), SQUASH * matrix))
    expected, standardising = _under_gaussian()
    return row_lengths((means.T - expected) @ standardising.T) ** 2


def _features(z: Array) -> list[Array]:
    """Sums of z, of z², and of the powers of tanh z."""
    xp = namespace(z)
    one, t = xp.ones_like(z[0, 0, :]), xp.tanh(z)
    square = t * t
    cube = square * t
    factors = [
        (z, one),
        (z, z),
        (t, one),
        (t, t),
        (square, t),
        (cube, t),
        (cube, square),
        (cube, cube),
    ]
    return [xp.vecdot(*pair) for pair in factors]


@cache
def _under_gaussian() -> tuple[Floats, Floats]:
    """The features' means, and a map to unit variance that ignores location and scale."""
    y = np.linspace(-8, 8, 401)
    weights = np.exp(-y * y / 2) / np.exp(-y * y / 2).sum()
    features = np.stack(_features(SQUASH * y[None, :, None]))[:, 0]
    expected = features @ weights
    centred = features - expected[:, None]
    return expected, np.linalg.inv(np.linalg.cholesky(centred * weights @ centred.T))[2:]
