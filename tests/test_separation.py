import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from signals import codes, finding, mixture, seeds
from threadpoolctl import threadpool_limits

import unmix
from unmix.metrics import matched_correlation


@given(seeds)
def test_order_sign_and_scale_are_fixed(seed):
    X = mixture(seed)[0] + 7
    result = unmix.separate(X)
    S = result.transform(X)
    assert_allclose(S.mean(axis=0), 0, atol=1e-10)
    assert_allclose(S.std(axis=0), 1, atol=1e-10)
    assert (result.mixing.max(axis=0) == np.abs(result.mixing).max(axis=0)).all()
    shares = [component.variance_share for component in result.components]
    assert shares == sorted(shares, reverse=True)
    assert_allclose(shares, np.sum(result.mixing**2, axis=0) / np.sum(result.mixing**2))
    assert_allclose([c.excess_kurtosis for c in result.components], stats.kurtosis(S), atol=1e-4)


@given(seeds, st.sets(st.integers(0, 2)))
def test_remove_takes_those_components_and_keeps_all_else(seed, chosen):
    X = mixture(seed, 5)[0] + 3
    result = unmix.separate(X, 3)
    S, cleaned = result.transform(X), result.remove(X, chosen)
    numbers = sorted(chosen)
    assert_allclose(X - cleaned, S[:, numbers] @ result.mixing[:, numbers].T, atol=1e-10)
    S[:, numbers] = 0
    assert_allclose(result.transform(cleaned), S, atol=1e-10)


def test_removing_nothing_or_twice_is_harmless():
    X = mixture()[0]
    result = unmix.separate(X)
    assert_array_equal(result.remove(X, []), X)
    assert_array_equal(result.remove(X, [1, 1]), result.remove(X, np.int64(1)))
    assert result.transform(X[:0]).shape == (0, 4)


@pytest.mark.parametrize("numbers", [[4], [-1], [0.5], [True, False], "0"])
def test_remove_names_a_component_that_does_not_exist(numbers):
    X = mixture()[0]
    with pytest.raises(unmix.InputError, match="from 0 to 3"):
        unmix.separate(X).remove(X, numbers)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "longdouble", "u1", "i2", ">i4", "O"])
def test_any_real_array_is_accepted_and_left_alone(dtype, layout):
    counts = np.round(mixture()[0] * 5 + 128).clip(0, 255)
    X = LAYOUTS[layout](counts.astype(dtype))
    X.flags.writeable = False
    result = unmix.separate(X)
    assert_allclose(result.mixing, unmix.separate(counts).mixing, atol=1e-4)
    assert result.unmixing.dtype == np.float64
    expected = np.float32 if "f4" in dtype else np.float64
    assert result.transform(X).dtype == result.remove(X, [0]).dtype == expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n", "p"), [(30_000, 5), (5000, 40), (600, 2500)])
def test_maps_follow_their_formulas_over_many_blocks(n, p, layout):
    X = LAYOUTS[layout](mixture(0, 4, n, p)[0] + 3)
    result = unmix.separate(X, 4, method="fastica")
    S = (X - result.mean) @ result.unmixing.T
    assert_allclose(result.transform(X), S, atol=1e-10)
    assert_allclose(result.inverse_transform(S), S @ result.mixing.T + result.mean, atol=1e-10)
    assert_allclose(result.remove(X, 1), X - np.outer(S[:, 1], result.mixing[:, 1]), atol=1e-10)


def test_each_row_that_is_left_unchanged_is_counted_once():
    X = mixture(0, 4, 30_000)[0]
    result = unmix.separate(X, method="fastica")
    X[[0, 1, -1], 2] = np.nan
    with pytest.warns(unmix.SeparationWarning, match="Left 3 rows"):
        result.remove(X, 0)


@pytest.mark.parametrize(("faintest", "offset"), [(1, 0), (1e-4, 0), (1, 1e5)])
def test_float32_products_are_used_only_where_they_do_no_harm(faintest, offset):
    _, A, S = mixture(k=24)
    X = (S * np.geomspace(1, faintest, 24) @ A.T + offset).astype(np.float32)
    whitening = unmix.whiten(X)
    error = whitening.transform(X) - (X - whitening.mean) @ whitening.matrix.T
    assert np.abs(error).mean(axis=0).max() < 2e-4


def test_flat_and_tied_channels_are_named_and_survive_the_round_trip():
    X, _, S = mixture()
    X = np.column_stack([np.full(len(X), 0.1), X, X[:, 1] - X[:, 3]])
    result = unmix.separate(X, channels=list("abcdef"))
    assert matched_correlation(result.transform(X), S).min() > 0.99
    assert finding(result, "flat_channel").channels == (0,)
    assert "c, e, f" in finding(result, "rank_reduced").message
    assert_allclose(result.inverse_transform(result.transform(X)), X, atol=1e-10)


def test_stopping_early_is_reported():
    with pytest.warns(unmix.SeparationWarning, match="not converged"):
        result = unmix.separate(mixture(k=8)[0], max_iter=2)
    assert (result.converged, result.n_iter) == (False, 2)
    assert "not_converged" in codes(result)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.empty((0, 3)), "empty"),
        (np.arange(9.0), "two axes"),
        (np.arange(9.0)[:, None], "one channel"),
        (np.ones((1, 3)), "one sample"),
        (np.full((50, 3), 0.1), "do not vary"),
        (np.eye(3) * 1j, "complex"),
        ([["a", "b"], ["c", "d"]], "not numeric"),
        ([[1, 2], [3]], "not a table"),
        (np.eye(3) * 1e200, "too large"),
        (mixture()[0].T, r"X\.T"),
        (sparse.eye(5), "sparse"),
    ],
)
def test_bad_data_are_refused_with_the_cause(X, cause):
    with pytest.raises(unmix.InputError, match=cause):
        unmix.separate(X)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("n_components", 0, "n_components"),
        ("n_components", 5, "fewer"),
        ("method", "pca", "fastica"),
        ("algorithm", "serial", "deflation"),
        ("tol", -1, "tol"),
        ("max_iter", 2.5, "max_iter"),
        ("rate", np.nan, "rate"),
        ("channels", ["a"], "4 names"),
        ("start", np.eye(3), r"\(4, 4\)"),
        ("start", np.ones((4, 4)), "independent"),
    ],
)
def test_bad_options_are_refused_with_the_cause(option, value, cause):
    with pytest.raises(unmix.InputError, match=cause):
        unmix.separate(mixture()[0], **{option: value})


def test_a_fit_loads_no_heavy_library():
    script = (
        "import sys, numpy, unmix; unmix.separate(numpy.random.default_rng(0).random((500, 2)));"
        "print(*{'scipy', 'sklearn', 'matplotlib', 'polars', 'mne', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_fit_holds_little_more_than_a_float32_copy():
    X = mixture(k=16, n_samples=600_000)[0]
    tracemalloc.start()
    with threadpool_limits(2):
        unmix.separate(X, method="fastica")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * X.nbytes
