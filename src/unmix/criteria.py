"""Criteria for the number of sources, as functions of the covariance's spectrum.

Each scores the model in which k eigenvalues belong to sources and the others are equal, being
noise. A score is given for every k from 0 to one less than their number, and lower is better.
"""

import math

import numpy as np

from unmix.blocks import Floats


def mdl(spectrum: Floats, n: float) -> Floats:
    """The minimum description length, in nats."""
    return _misfit(spectrum, n) + _n_parameters(len(spectrum)) * math.log(n) / 2


def aic(spectrum: Floats, n: float) -> Floats:
    """Akaike's information criterion."""
    return 2 * _misfit(spectrum, n) + 2 * _n_parameters(len(spectrum))


def minka(spectrum: Floats, n: float) -> Floats:
    """Minus the log of Minka's Laplace approximation to the evidence, up to a constant."""

    def log_gaps(lower: Floats) -> Floats:
        """From each eigenvalue, a row, down to each of the values that come after it."""
        # Eigenvalues nearer than their own error would make the evidence infinite.
        return np.triu(np.log(np.maximum(1 - lower / spectrum[:, None], 1 / math.sqrt(n))), 1)

    d, noise = len(spectrum), _noise(spectrum)
    k, gaps = np.arange(d), log_gaps(spectrum)
    # The Hessian's determinant has a factor for each source with each weaker direction.
    pairs = gaps.sum(axis=0) + gaps.sum(axis=1) + (d - 1 - 2 * k) * np.log(spectrum)
    with_noise = (d - k) * (log_gaps(noise).sum(axis=0) - k * np.log(noise))
    prior = [math.lgamma(m / 2) - m / 2 * math.log(math.pi) - math.log(2) for m in range(d, 0, -1)]
    each = pairs / 2 - prior
    penalty: Floats = np.cumsum(each) - each + with_noise / 2
    return _misfit(spectrum, n) + penalty + _n_parameters(d) * math.log(n / (2 * math.pi)) / 2


SCORES = {"mdl": mdl, "aic": aic, "minka": minka}


def _misfit(spectrum: Floats, n: float) -> Floats:
    """The log-likelihood that is lost by taking the eigenvalues from the k-th on to be equal."""
    counts = np.arange(len(spectrum), 0, -1)
    logs = np.cumsum(np.log(spectrum[::-1]))[::-1]
    return np.asarray(n / 2 * (counts * np.log(_noise(spectrum)) - logs))


def _noise(spectrum: Floats) -> Floats:
    """The mean of the eigenvalues from the k-th on."""
    return np.cumsum(spectrum[::-1])[::-1] / np.arange(len(spectrum), 0, -1)


def _n_parameters(d: int) -> Floats:
    """Those of k orthonormal axes among d, and their variances."""
    k = np.arange(d, dtype=float)
    return np.asarray(k * (2 * d - k + 1) / 2)
