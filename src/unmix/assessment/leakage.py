"""How much of each source is left in the others' outputs, from one fit.

Let output i be sᵢ + Σ eᵢⱼ sⱼ. Every method sets some averages to zero, and to first order those
give each pair's errors from the chance correlations of the true sources in the sample:

    fᵢⱼ = E[ψᵢ(sᵢ) sⱼ],   cᵢⱼ = E[sᵢ sⱼ],   with hᵢ = E[ψᵢ'], mᵢ = E[ψᵢ sᵢ], δᵢ = hᵢ - mᵢ.

    free:        eᵢⱼ = -(hⱼ fᵢⱼ - mᵢ fⱼᵢ) / (hᵢ hⱼ - mᵢ mⱼ)
    orthogonal:  eᵢⱼ = -(wᵢ (fᵢⱼ - mᵢ cᵢⱼ) - wⱼ (fⱼᵢ - hⱼ cᵢⱼ)) / (wᵢ δᵢ + wⱼ δⱼ)
    by lags:     eᵢⱼ = Σ u (rᵢⱼ - λᵢ cᵢⱼ) / Σ u (λᵢ - λⱼ),   u = weight² (λᵢ - λⱼ)

Here w is the weight of an output's contrast, r a lagged covariance and λ an autocorrelation. Learnt
scores can be steep where all outputs are small at once, so for them hᵢ is E[ψᵢ' sⱼ²].
Evaluated on each segment of the outputs, these formulas give the error that the segment alone
would cause. Its variation between segments is the variance of the whole fit's error, however
neighbouring samples are correlated.
"""

from collections.abc import Callable

import numpy as np

from unmix.assessment.segments import N_SEGMENTS, Segments
from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.solvers.contrasts import Contrast
from unmix.solvers.interface import Coupling
from unmix.solvers.lags import Lags, lagged_products

# Keeps a pair that nothing separates from dividing by zero. Its leakage comes out huge.
TINY = 1e-6

# The weight of output i's contrast in its pair with output j, from the column of δ.
WEIGHTS: dict[Coupling, Callable[[Floats], Floats]] = {
    "equal": lambda excess: np.sign(excess) * np.ones(len(excess)),
    "proportional": lambda excess: excess * np.ones(len(excess)),
    "in turn": lambda excess: np.triu(np.sign(excess) * np.ones(len(excess))),
}


def density_errors(segments: Segments, score: Contrast, coupling: Coupling) -> Floats:
    """The errors e that each segment would cause, as (n_segments, k, k)."""

    def kernel(y: Floats) -> list[Floats]:
        psi, slope = score(y)
        if coupling == "free":
            return [slope @ (y * y).mT, psi @ y.mT]
        return [slope[..., None], psi @ y.mT, y @ y.mT]

    slopes, f, *c = segments.means(kernel)
    h, m = slopes.mean(axis=0), f.diagonal(axis1=1, axis2=2).mean(axis=0)[:, None]
    if coupling == "free":
        hessian, errors = h * h.T - m * m.T, m * f.mT
        errors -= h.T * f
    else:
        w = WEIGHTS[coupling](h - m).astype(f.dtype)
        hessian = w * (h - m) + (w * (h - m)).T
        f *= w
        errors = np.multiply(c[0], w * m - w.T * h.T, out=c[0])
        errors += f.mT
        errors -= f
    errors *= (1 - np.eye(len(h), dtype=f.dtype)) / np.maximum(np.abs(hessian), TINY)
    return np.asarray(errors)


def lag_errors(outputs: Blocks, lags: Lags) -> Floats:
    """The same, for outputs that were separated by these lagged covariances of theirs."""
    count = min(N_SEGMENTS, outputs.n_samples)
    edges = np.arange(count + 1) * (outputs.n_samples // count)
    own = lags.autocorrelations[:, :, None]
    u = lags.weights[:, None, None] ** 2 * (own - own.mT)
    u /= np.maximum(np.sum(u * (own - own.mT), axis=0), TINY)

    def errors(y: Array, later: list[Array], factors: Array, both: Array) -> tuple[Array]:
        # The factors are antisymmetric, so subtracting the transpose makes each r symmetric.
        e = namespace(y).sum(factors * lagged_products(y, later), axis=1)
        return (e - e.mT + both * (y @ y.mT),)

    return outputs.segment_means(edges, errors, u / 2, -np.sum(u * own, axis=0), lags=lags.lags)[0]
