"""SOBI: joint diagonalisation of the covariances between samples some lags apart.

Uncorrelated sources have diagonal covariances at every lag, so any two whose spectra differ can be
told apart, Gaussian or not.
"""

from collections.abc import Sequence

import numpy as np

from unmix.blocks import Blocks, Floats
from unmix.errors import InputError
from unmix.solvers.diagonaliser import diagonalise
from unmix.solvers.interface import Options, Solution

# Every lag up to this one is used. Longer ones are half an octave apart.
DENSE_LAGS = 12
# A fifth of a second of sound. Each block is read this far beyond its end.
MAX_LAG = 9000
# The recording is at least this many times as long as any lag but the first.
MIN_REPEATS = 10
# A lag gets half weight when the sources differ there by this many times what chance would give.
SIGNIFICANCE = 5
# Weights also fall as this power of the lag. Steeper suits broad spectra, and loses narrow bands.
TAPER = 0.25


def solve(sphered: Blocks, options: Options) -> Solution:
    if not options.ordered:
        raise InputError(
            "sobi separates by time lags, but the rows are said to be in no order. "
            "Use the method auto or, if they are a time series, leave them ordered."
        )
    options.progress("Measuring lagged covariances")
    lags = choose_lags(sphered.n_samples)
    covariances = lagged_covariances(sphered, lags)
    weights = lag_weights(covariances, lags, sphered.n_samples)
    return diagonalise(weights[:, None, None] * covariances, options)


def choose_lags(n_samples: int) -> list[int]:
    """Rising lags, short and long, for a recording of this length."""
    longest = min(MAX_LAG, max(1, n_samples // MIN_REPEATS))
    sparse = (round(DENSE_LAGS * 2 ** (i / 2)) for i in range(2 * longest.bit_length()))
    return [lag for lag in (*range(1, DENSE_LAGS), *sparse) if lag <= longest]


def lagged_covariances(blocks: Blocks, lags: Sequence[int]) -> Floats:
    """The symmetric part of E[v(t) v(t + lag)ᵀ] for centred samples, as (n_lags, k, k).

    Pairs with a break or the end between them count as zero, so a lag that few pairs span has
    little weight.
    """
    products = np.stack(blocks.mean(lambda now, later: [now @ v.mT for v in later], lags=lags))
    return np.asarray((products + products.mT) / 2)


def lag_weights(covariances: Floats, lags: Sequence[int], n_samples: int) -> Floats:
    """Weights of up to 1, so that lags at which the sources look alike do not drown the others.

    The sources' autocorrelations are a covariance's eigenvalues, whatever the rotation. Their
    spread is set against the noise from Bartlett's formula, which sums over all lags.
    """
    k = covariances.shape[1]
    traces = np.trace(covariances, axis1=1, axis2=2)
    spread = np.sum(covariances**2, axis=(1, 2)) - traces**2 / k
    noise = (k * k / 2 + np.diff(lags, prepend=0) @ traces**2) / n_samples
    weights = spread / (spread + SIGNIFICANCE * noise) / np.power(lags, TAPER)
    return np.asarray(weights / (weights.max() or 1))
