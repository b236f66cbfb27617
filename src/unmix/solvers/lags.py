"""The covariances between samples some lags apart, and whether outputs differ in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, namespace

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
# Spectra differ if they do so by this many standard errors more than a search would find anyway.
MARGIN = 3
# The noise of an autocorrelation falls as the spectrum narrows, but not below this share.
LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Lags:
    """The lagged covariances of sphered samples, and the weight of each."""

    lags: list[int]
    covariances: Floats
    weights: Floats
    n_samples: int

    @classmethod
    def measure(cls, sphered: Blocks) -> "Lags":
        n, lags = sphered.n_samples, choose_lags(sphered.n_samples)
        covariances = lagged_covariances(sphered, lags)
        return cls(lags, covariances, lag_weights(covariances, lags, n), n)

    def turned(self, rotation: Floats) -> "Lags":
        """Those of the rotation's outputs."""
        return replace(self, covariances=rotation @ self.covariances @ rotation.T)

    @property
    def autocorrelations(self) -> Floats:
        """As (n_lags, k)."""
        return self.covariances.diagonal(axis1=1, axis2=2)

    @property
    def crosstalk(self) -> Floats:
        """For each output, its largest covariance with another, as a root mean square over lags."""
        squares = np.mean(self.covariances**2, axis=0)
        return np.asarray(np.sqrt(np.max(squares - np.diag(squares.diagonal()), axis=1)))

    def distinct(self) -> NDArray[np.bool]:
        """For each pair, whether their autocorrelations differ by more than chance.

        Bartlett's formula gives the noise. Among k outputs that are alike, a search finds
        differences of up to 2 √k times that, the width of a random matrix's spectrum.
        """
        profiles = self.autocorrelations
        memory = 1 + 2 * np.diff(self.lags, prepend=0) @ profiles**2
        # The spread of cos(ω lag) over the spectrum: 1 - ρ² for a broad one, and zero for a tone.
        at_lag = dict(zip(self.lags, profiles, strict=True))
        doubled = np.array([at_lag.get(2 * lag, r * r) for lag, r in at_lag.items()])
        width = 1 + np.minimum(doubled, profiles**2) - 2 * profiles**2
        variance = (memory * np.maximum(width, LEAST_NOISE) / self.n_samples)[..., None]
        chance = (2 * np.sqrt(profiles.shape[1]) + MARGIN) * np.sqrt(variance + variance.mT)
        return np.asarray((np.abs(profiles[..., None] - profiles[:, None]) > chance).any(axis=0))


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
    products = blocks.mean(lambda now, later: [lagged_products(now, later)], lags=lags)[0]
    return np.asarray((products + products.mT) / 2)


def lagged_products(now: Array, later: list[Array]) -> Array:
    """A kernel's sums of v(t) v(t + lag)ᵀ, as (n_tiles, n_lags, k, k)."""
    return namespace(now).stack([now @ v.mT for v in later], axis=1)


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
