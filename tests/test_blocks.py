import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from signals import mixture, seeds
from threadpoolctl import threadpool_info, threadpool_limits

import unmix
from unmix.blocks import Blocks, own_cores
from unmix.blocks.threads import run_all

block_sizes = st.integers(1_000, 200_000)


def chunked(X, block_bytes):
    return replace(Blocks.of(X), block_bytes=block_bytes)


def products(x):
    return (x @ x.mT,)


def some_runs(rng, n_samples, n_runs):
    cuts = np.sort(rng.choice(n_samples + 1, 2 * n_runs, replace=False))
    return cuts[::2], cuts[1::2]


def rows_of(starts, stops):
    return np.concatenate([np.arange(a, b) for a, b in zip(starts, stops, strict=True)])


@given(seeds, st.integers(1, 6000), st.sampled_from([1, 3, 20, 50]), block_sizes)
def test_a_pass_is_the_plain_mean_however_the_samples_are_cut(seed, n, p, block_bytes):
    X = np.random.default_rng(seed).standard_normal((n, p))
    assert_allclose(chunked(X, block_bytes).mean(products)[0], X.T @ X / n, atol=1e-12)


@given(seeds, block_sizes, st.sampled_from([[0, 7, 1500, 4096, 5000], [5, 1505, 3005, 4505]]))
def test_segments_are_fixed_by_sample_number(seed, block_bytes, edges):
    X, edges = mixture(seed)[0], np.array(edges)
    expected = [part.T @ part / len(part) for part in np.split(X, edges)[1:-1]]
    assert_allclose(chunked(X, block_bytes).segment_means(edges, products)[0], expected)


@given(seeds, block_sizes, st.sampled_from([1, 5, 400]))
def test_selections_nest_and_keep_their_breaks(seed, block_bytes, n_runs):
    rng = np.random.default_rng(seed)
    rows = np.arange(5000)
    blocks = chunked(rows[:, None], block_bytes)
    for count in (n_runs, 1 + n_runs // 3):
        runs = some_runs(rng, len(rows), min(count, (len(rows) + 1) // 2))
        blocks, rows = blocks.select(*runs), rows[rows_of(*runs)]
    assert_array_equal(blocks.collect(np.float64)[0], rows)
    assert_array_equal(blocks.breaks, np.flatnonzero(np.diff(rows) > 1) + 1)


@given(seeds, block_sizes, st.sampled_from([np, array_api_strict]))
def test_no_lag_crosses_a_break(seed, block_bytes, xp):
    X, lags = mixture(seed)[0], [1, 30]
    runs = some_runs(np.random.default_rng(seed), len(X), 6)
    blocks = chunked(xp.asarray(X), block_bytes).select(*runs)
    found = blocks.mean(lambda x, later: [x @ y.mT for y in later], lags=lags)
    for lag, mean in zip(lags, found, strict=True):
        parts = [X[a:b] for a, b in zip(*runs, strict=True)]
        assert_allclose(
            mean * blocks.n_samples, sum(x[:-lag].T @ x[lag:] for x in parts), atol=1e-8
        )


def test_a_subsample_is_runs_from_the_whole_recording():
    rows = Blocks.of(np.arange(100_000)[:, None]).subsample(6400).collect(np.float64)[0]
    assert len(rows) == 6400
    assert np.mean(np.diff(rows) == 1) > 0.98
    assert np.histogram(rows, 8, (0, 100_000))[0].min() > 600


def test_the_result_is_the_same_to_the_bit_for_any_number_of_threads():
    X = mixture(k=12, n_samples=60_000)[0]
    results = []
    for n_threads in (1, 2, 5):
        with threadpool_limits(n_threads):
            results.append(unmix.separate(X).unmixing)
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


def test_concurrent_fits_agree_and_restore_the_thread_limits():
    X = mixture(k=8, n_samples=40_000)[0]
    with threadpool_limits(3):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: unmix.separate(X).unmixing, range(8)))
        assert threadpool_info() == before
    assert_array_equal(results, [unmix.separate(X).unmixing] * 8)


def test_the_blas_is_held_whichever_thread_calls():
    def limit_inside():
        with own_cores():
            return min(
                info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"
            )

    with threadpool_limits(3), ThreadPoolExecutor(1) as pool:
        assert [limit_inside(), pool.submit(limit_inside).result(), limit_inside()] == [1, 1, 1]


def test_an_error_in_one_job_stops_the_rest():
    started = []

    def work(number):
        started.append(number)
        if number == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_all(work, range(1_000_000))
    assert len(started) < 1_000_000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:os.fork:RuntimeWarning")
def test_a_forked_child_can_fit():
    X = mixture(k=8, n_samples=40_000)[0]
    here = unmix.separate(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(unmix.separate, (X,)).get(timeout=60)
    assert_array_equal(there.unmixing, here.unmixing)
