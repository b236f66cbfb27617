"""What must be true of every method."""

from dataclasses import replace
from functools import cache

import array_api_strict
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from signals import autoregressive, mixing, seeds

import unmix
from unmix.blocks import Blocks
from unmix.metrics import matched_correlation
from unmix.solvers import SOLVERS, Options, solve

pytestmark = pytest.mark.parametrize("method", SOLVERS)
few = settings(max_examples=5)


@cache
def recording(seed=0, n_samples=12_000):
    """Channels and sources that are both far from Gaussian and of different spectra."""
    rng = np.random.default_rng(seed)
    spiky = autoregressive(rng, n_samples, [0.6, -0.6], rng.laplace)
    flat = autoregressive(rng, n_samples, [0.25, -0.25], lambda size: rng.uniform(-1, 1, size))
    S = np.hstack([spiky, flat])
    return S @ mixing(rng, 4, 4).T + rng.normal(size=4), S


def outputs(X, method, **options):
    return unmix.separate(X, method=method, **options).transform(X)


def sphered(X):
    return unmix.whiten(X).transform(X)


def assert_same_sources(found, expected, tolerance):
    assert matched_correlation(found, expected).min() > 1 - tolerance


@few
@given(seeds)
def test_the_sources_are_recovered(method, seed):
    X, S = recording(seed)
    result = unmix.separate(X, method=method)
    assert result.converged
    assert result.method == method
    assert_same_sources(result.transform(X), S, 0.01)


def test_a_long_recording_is_recovered_more_exactly(method):
    X, S = recording(n_samples=150_000)
    assert_same_sources(outputs(X, method), S, 0.001)


def test_sources_are_standardised_and_add_up_to_the_channels(method):
    X = recording()[0]
    result = unmix.separate(X, method=method)
    S = result.transform(X)
    assert_allclose(S.mean(axis=0), 0, atol=1e-9)
    assert_allclose(S.var(axis=0), 1, atol=1e-6)
    assert_allclose(result.inverse_transform(S), X, atol=1e-9)


@few
@given(seeds)
def test_remixing_the_channels_leaves_the_sources(method, seed):
    X = recording()[0]
    remixed = X @ mixing(np.random.default_rng(seed), 6, 4).T
    assert_same_sources(outputs(remixed, method), outputs(X, method), 2e-4)


def test_gains_and_offsets_leave_the_sources(method):
    X = recording()[0]
    rescaled = (X + np.array([1e3, 0, -50, 1])) * [1e-9, -1, 1e6, 3]
    assert_same_sources(outputs(rescaled, method), outputs(X, method), 2e-4)


@pytest.mark.parametrize(
    ("xp", "block_bytes"), [(np, 9_000), (np, 70_001), (array_api_strict, 100_000)]
)
def test_it_does_not_matter_where_the_blocks_live_or_how_they_are_cut(method, xp, block_bytes):
    V = sphered(recording(n_samples=25_000)[0])
    expected = solve(method, Blocks.of(V).cache(), Options())
    blocks = replace(Blocks.of(xp.asarray(V)).cache(), block_bytes=block_bytes)
    found = solve(method, blocks, Options())
    assert_same_sources(V @ found.rotation.T, V @ expected.rotation.T, 1e-6)


def test_the_same_input_gives_the_same_bits(method):
    first, second = (unmix.separate(recording()[0], method=method) for _ in range(2))
    assert_array_equal(first.unmixing, second.unmixing)


def test_it_agrees_with_every_other_method(method):
    X = recording()[0]
    found = outputs(X, method)
    for other in SOLVERS:
        assert_same_sources(found, outputs(X, other), 0.005)


def test_one_component_is_the_first_principal_one(method):
    X = recording()[0]
    result = unmix.separate(X, 1, method=method)
    assert result.converged
    assert_same_sources(result.transform(X), sphered(X)[:, :1], 1e-9)


def test_an_earlier_answer_is_a_quick_start(method):
    X = recording()[0]
    first = unmix.separate(X, method=method)
    again = unmix.separate(X, method=method, start=first.rotation)
    assert again.n_iter < first.n_iter
    assert_same_sources(again.transform(X), first.transform(X), 2e-4)


def test_a_start_of_the_wrong_shape_is_refused(method):
    with pytest.raises(unmix.InputError, match="start must have shape"):
        unmix.separate(recording()[0], method=method, start=np.eye(3))


def test_running_out_of_steps_is_reported(method):
    with pytest.warns(unmix.SeparationWarning, match="converged"):
        result = unmix.separate(recording()[0], method=method, max_iter=1, tol=1e-6)
    assert not result.converged
    assert result.n_iter <= 1


def test_progress_is_reported(method):
    statuses = []
    solve(method, Blocks.of(sphered(recording()[0])).cache(), Options(progress=statuses.append))
    assert statuses


@few
@given(seeds)
def test_sources_that_cannot_be_told_apart_do_not_keep_it_running(method, seed):
    rng = np.random.default_rng(seed)
    S = recording(seed)[1]
    V = sphered(np.hstack([S, rng.standard_normal((len(S), 6))]) @ mixing(rng, 10, 10).T)
    solution = solve(method, Blocks.of(V).cache(), Options())
    assert solution.converged
    assert solution.n_iter < 300
    assert_same_sources(V @ solution.rotation.T, S, 0.02)
