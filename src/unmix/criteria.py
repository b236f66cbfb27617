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

    def log_gap(larger: Floats | float, smaller: Floats | float) -> float:
        # Eigenvalues nearer than their own error would make the evidence infinite.
        return float(np.log(np.maximum(1 - smaller / larger, 1 / math.sqrt(n))).sum())

    d, logs, noise = len(spectrum), np.log(spectrum), _noise(spectrum)
    penalty, prior, settled = np.zeros(d), 0.0, 0.0
    for k in range(1, d):
        sources, newest, half = spectrum[:k], spectrum[k - 1], (d - k + 1) / 2
        prior += math.lgamma(half) - half * math.log(math.pi) - math.log(2)
        # The Hessian's determinant has a factor for each source with each weaker direction.
        settled += log_gap(newest, spectrum[k:]) + (d - k) * logs[k - 1]
        settled += log_gap(sources[:-1], newest) - (k - 1) * logs[k - 1]
        with_noise = (d - k) * (log_gap(sources, noise[k]) - k * math.log(noise[k]))
        penalty[k] = (settled + with_noise) / 2 - prior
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
