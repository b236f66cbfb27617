"""Sources and mixtures with a known truth."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


def standardised(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def sources(rng, n_samples, k):
    """Laplace and uniform sources in turn."""
    draws = [rng.laplace, rng.uniform]
    return standardised(np.column_stack([draws[i % 2](size=n_samples) for i in range(k)]))


def mixing(rng, n_channels, k):
    """A dense matrix with a condition number of 4 at most."""
    left, _, right = np.linalg.svd(rng.standard_normal((n_channels, k)), full_matrices=False)
    return left * rng.uniform(1, 4, k) @ right


def mixture(seed=0, k=4, n_samples=5000, n_channels=None):
    """Channels X, mixing A and sources S, with X = S Aᵀ."""
    rng = np.random.default_rng(seed)
    S, A = sources(rng, n_samples, k), mixing(rng, n_channels or k, k)
    return S @ A.T, A, S


def autoregressive(rng, n_samples, poles, draw=None):
    """First-order autoregressive sources, Gaussian unless `draw` gives other innovations."""
    from scipy.signal import lfilter

    draw = draw or rng.standard_normal
    columns = [lfilter([1], [1, -pole], draw(size=n_samples)) for pole in poles]
    return standardised(np.column_stack(columns))


def codes(result):
    return {finding.code for finding in result.findings}


def finding(result, code):
    (found,) = (finding for finding in result.findings if finding.code == code)
    return found
