"""A plain mix: one real matrix for all frequencies.

Each source has its own variance in each small cell of time and frequency. Wherever one is nearly
silent, the others' leakage shows in it very exactly, which no fixed density can make use of.
"""

from functools import partial
from itertools import combinations

import numpy as np

from unmix.audio.iva import Products, descend
from unmix.audio.spectra import Complexes, frame_length, stft
from unmix.blocks import Floats

# A cell is this many bins of one frame: enough values for a variance, and about a harmonic wide.
FRAME_SECONDS, CELL = 0.064, 8
# Steps to take with the variance to this power. The root has fewer false minima.
STAGES = ((12, 0.5), (8, 1.0))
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
    k, spectra = len(v), stft(v, frame_length(FRAME_SECONDS, rate), 2)
    n_frames = spectra.shape[-1]
    cells = spectra[:-1].reshape(-1, CELL, k, n_frames).transpose(0, 3, 2, 1).reshape(-1, k, CELL)
    parts = np.ascontiguousarray(cells).view(v.dtype)
    sums = (parts @ parts.mT).reshape(-1, k * k).T
    products = Products(np.ascontiguousarray(sums[None] / sums[0].mean()), k)

    W: Complexes = np.eye(k, dtype=np.complex128)[:, :, None]
    for n_steps, exponent in STAGES:
        W = descend(products, W, partial(_variances, exponent), n_steps)

    powers = products.powers(W)[0]
    levels = np.log(powers[:, powers.sum(axis=0) > QUIETEST] + QUIETEST)
    varied = all(np.var(a - b) > STEADY for a, b in combinations(levels, 2))
    return W[..., 0].real, varied and n_frames >= FEWEST_FRAMES


def _variances(exponent: float, powers: Floats) -> Floats:
    noise = np.quantile(powers[..., ::NOISE_STRIDE], NOISE_QUANTILE, axis=2, keepdims=True)
    return np.asarray((powers + ABOVE_NOISE * noise + QUIETEST) ** exponent)
