import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from signals import mixture, seeds

import unmix

kinds = st.sampled_from(["pca", "zca"])


def covariance(V):
    return np.cov(V.T, bias=True)


@given(seeds, kinds, st.integers(0, 12))
def test_sphering_is_exact_and_inverts_whatever_the_gains(seed, kind, decades):
    gains = 10 ** np.random.default_rng(seed).uniform(-decades, decades, 5)
    X = (mixture(seed, 5, 500)[0] + 100) * gains
    whitening = unmix.whiten(X, kind)
    V = whitening.transform(X)
    assert_allclose(V.mean(axis=0), 0, atol=1e-10)
    assert_allclose(covariance(V), np.eye(5), atol=1e-10)
    assert_allclose(whitening.inverse_transform(V), X, rtol=1e-12)


@given(seeds)
def test_pca_and_zca_are_the_textbook_matrices(seed):
    X = mixture(seed)[0]
    variances, axes = np.linalg.eigh(covariance(X))
    pca = unmix.whiten(X)
    assert_allclose(pca.eigenvalues, variances[::-1])
    assert_allclose(np.abs(pca.matrix), np.abs(axes / np.sqrt(variances)).T[::-1], atol=1e-8)
    assert_allclose(unmix.whiten(X, "zca").matrix, axes / np.sqrt(variances) @ axes.T, atol=1e-10)
    assert_allclose(unmix.whiten(X, n_components=2).matrix, pca.matrix[:2])


@given(seeds)
def test_zca_of_short_rank_keeps_its_columns_and_gives_a_projector(seed):
    X = mixture(seed, 3, n_channels=5)[0]
    whitening = unmix.whiten(X, "zca")
    V = whitening.transform(X)
    assert_allclose(covariance(V), np.linalg.pinv(X, rtol=1e-9) @ X, atol=1e-10)
    assert_allclose(whitening.inverse_transform(V), X, atol=1e-10)


def printed(pattern):
    return np.vectorize(lambda value: float(pattern % value))


STORAGE = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "float32 in disguise": lambda X: X.astype(np.float32).astype(float),
    "float32, rescaled": lambda X: X.astype(np.float32).astype(float) * 1e-6,
    "float32 with an offset": lambda X: (X + 3e4).astype(np.float32),
    "float32 with an offset, rescaled": lambda X: (X + 3e3).astype(np.float32).astype(float) * 0.3,
    "float64 with a huge offset": lambda X: X + 1e9,
    "int16": lambda X: np.round(X * 40).astype(np.int16),
    "24 bits": lambda X: np.round(X * 1e5).astype(np.int32),
    "counts in volts": lambda X: np.round(X * 40) * 0.0223e-6 + 0.06,
    "counts in volts, float32": lambda X: (np.round(X * 40) * 0.0223e-6).astype(np.float32),
    "counts with gains": lambda X: np.round(X * 40) * np.geomspace(1e-13, 1e-5, X.shape[1]),
    "loud 24-bit sound": lambda X: (np.round(X / abs(X).max() * 2**23) / 2**23).astype(np.float32),
    "printed counts with a gain": lambda X: np.round(np.round(X * 100) * 0.195, 2),
    "five digits, float32": lambda X: printed("%.5g")(X).astype(np.float32),
    "seven digits with an offset": lambda X: printed("%.7g")(X + 1000),
    "six decimals": printed("%.6f"),
    "three decimals": printed("%.3f"),
    "four digits": printed("%.4g"),
    "six digits": printed("%.6g"),
}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("rank", [5, 7, 8])
def test_rank_follows_the_precision_of_storage(storage, rank):
    for seed in range(3):
        X = STORAGE[storage](mixture(seed, rank, 2000, n_channels=8)[0])
        assert len(unmix.whiten(X).matrix) == rank


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_rounded_average_reference_costs_one_direction(dtype):
    X = (mixture(k=64)[0] * 100 + 20_000).astype(dtype)
    assert len(unmix.whiten(X - X.mean(axis=1, keepdims=True).astype(dtype)).matrix) == 63


def test_a_large_common_mode_leaves_no_direction_behind():
    X = mixture(k=32)[0]
    X = (X + 200 * np.random.default_rng(0).standard_normal((len(X), 1))).astype(np.float32)
    assert len(unmix.whiten(X - X.mean(axis=1, keepdims=True)).matrix) == 31


def test_a_source_of_one_count_among_small_counts_is_real():
    rng = np.random.default_rng(0)
    counts = rng.poisson(20, 20_000)
    assert (
        len(unmix.whiten(np.column_stack([counts, counts + rng.integers(0, 2, 20_000)])).matrix)
        == 2
    )


def test_faint_directions_of_true_float64_are_real():
    X = mixture()[2] * [1, 1, 1, 1e-6] @ mixture()[1].T
    assert len(unmix.whiten(X).matrix) == 4


def test_discrete_columns_are_not_taken_for_rounding():
    rng = np.random.default_rng(0)
    first = rng.random(2000) < 0.5
    assert (
        len(unmix.whiten(np.column_stack([first, first ^ (rng.random(2000) < 0.01)])).matrix) == 2
    )
