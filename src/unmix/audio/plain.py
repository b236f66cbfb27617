"""A plain mix: one real matrix for all frequencies.

Each source has its own variance in each small cell of time and frequency. Wherever one is nearly
silent, the others' leakage shows in it very exactly, which no fixed density can make use of.
"""

from functools import partial
from itertools import combinations

import numpy as np

from unmix.audio.iva import Products, descend, identity
from unmix.audio.spectra import frame_length, stft
from unmix.blocks import Floats

# A cell is this many bins of one frame: enough values for a variance, and about a harmonic wide.
FRAME_SECONDS, CELL = 0.064, 8
# One matrix needs no more frames than this.
MOST_FRAMES = 160
# With the variance to this power, the most steps to take, and their tolerance. The root has fewer
# false minima.
STAGES = ((0.5, 12, 1e-4), (1.0, 8, 1e-8))
# No variance is below this share of the mean, so that silence has a finite weight.
QUIETEST = 1e-8
# The log ratio of two steady noises has a variance of about 0.5 over the cells, by chance alone.
STEADY = 0.8
# With fewer frames than this, the variances can be fitted to anything.
FEWEST_FRAMES = 8
# A low quantile of an output's cells is the microphones' noise, which all outputs share. Cells near
# it would pull the fit off the sources, so no variance is below this multiple of it.
ABOVE_NOISE, NOISE_QUANTILE = 50, 0.01
# The quantile needs only every so many cells.
NOISE_STRIDE = 7


def fit_plain(v: Floats, rate: float) -> tuple[Floats, bool]:
    """The unit rows that unmix sphered channels of (k, samples), and whether to trust them.

    They mean nothing if two sources keep the same balance at all times and frequencies.
    """
    k, spectra = len(v), stft(v, frame_length(FRAME_SECONDS, rate), 2, MOST_FRAMES)
    n_frames = spectra.shape[-1]
    parts = spectra[:-1].astype(np.complex128).view(np.float64).reshape(-1, CELL, k, 2 * n_frames)
    halves = np.einsum("cbit,cbjt->ijct", parts, parts).reshape(1, k * k, -1)
    sums = halves[..., ::2] + halves[..., 1::2]  # of the real parts, and of the imaginary ones
    products = Products(sums / sums[0, 0].mean(), k)

    W = identity(k, 1, np.complex128)
    for exponent, n_steps, tolerance in STAGES:
        W = descend(products, W, partial(_variances, exponent), n_steps, tolerance)

    powers = products.powers(W)[0]
    levels = np.log(powers[:, powers.sum(axis=0) > QUIETEST] + QUIETEST)
    varied = all(np.var(a - b) > STEADY for a, b in combinations(levels, 2))
    return W[..., 0].real, varied and n_frames >= FEWEST_FRAMES


def _variances(exponent: float, powers: Floats) -> Floats:
    some = powers[..., ::NOISE_STRIDE]
    rank = round(NOISE_QUANTILE * some.shape[-1])
    noise = np.partition(some, rank)[..., rank, None]
    return np.asarray((powers + (ABOVE_NOISE * noise + QUIETEST)) ** exponent)
