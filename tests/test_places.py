"""A fit gives the same answer, findings and verdicts wherever its samples live."""

import os
import signal
import time
import tracemalloc
from dataclasses import replace

import array_api_strict
import dask.array as da
import h5py
import numpy as np
import psutil
import pytest
import zarr
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from signals import autoregressive, codes, mixing, mixture, seeds, sources

import unmix
from unmix.blocks import Blocks, memory, to_host
from unmix.blocks.cluster import Clustered
from unmix.blocks.disk import Tape
from unmix.filtering import high_pass
from unmix.solvers import SOLVERS

TINY = "1MB"  # Too little to keep the sphered samples of these tests in.
N = 50_000


def torch_on(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch


def memory_map(X, folder):
    np.save(folder / "x.npy", X)
    return np.load(folder / "x.npy", mmap_mode="r")


def hdf5(X, folder):
    return h5py.File(folder / "x.h5", "w").create_dataset("x", data=X, chunks=(3000, 2))


PLACES = {
    "streamed": lambda X, folder: (X, {"memory_limit": TINY}),
    "map": lambda X, folder: (memory_map(X, folder), {"memory_limit": TINY}),
    "map by channel": lambda X, folder: (memory_map(X.T.copy(), folder).T, {"memory_limit": "1GB"}),
    "hdf5": lambda X, folder: (hdf5(X, folder), {"memory_limit": TINY}),
    "zarr": lambda X, folder: (zarr.create_array(folder / "x", data=X, chunks=(17_000, 3)), {}),
    "dask": lambda X, folder: (da.from_array(X, (7001, -1)), {}),
    "dask streamed": lambda X, folder: (da.from_array(X, (20_000, 2)), {"memory_limit": TINY}),
    "strict": lambda X, folder: (array_api_strict.asarray(X), {}),
    "torch": lambda X, folder: (torch_on("cpu").asarray(X).requires_grad_(), {}),
    "moved": lambda X, folder: (torch_on("cpu") and X, {"device": "cpu"}),
    "moved in each pass": lambda X, folder: (
        torch_on("cpu") and hdf5(X, folder),
        {"device": "cpu", "memory_limit": TINY},
    ),
    "cuda": lambda X, folder: (torch_on("cuda").asarray(X, device="cuda"), {}),
    "moved to cuda": lambda X, folder: (torch_on("cuda") and X, {"device": "cuda"}),
    "cupy": lambda X, folder: (pytest.importorskip("cupy").asarray(X), {}),
}


def fetched(result):
    return np.asarray(result) if isinstance(result, da.Array) else to_host(result)


def assert_same(there, here):
    overlap = there.unmixing @ here.mixing
    matched = np.abs(overlap).max(axis=1) / np.linalg.norm(overlap, axis=1)
    assert matched.min() > 0.9999
    assert there.findings == here.findings
    assert sorted(c.verdict for c in there.components) == sorted(c.verdict for c in here.components)


@pytest.fixture(scope="module")
def dirty():
    """Gaps, a glitch and a flat channel, and two Gaussian sources that only lags tell apart."""
    rng = np.random.default_rng(0)
    S = np.column_stack([sources(rng, N, 3), autoregressive(rng, N, [0.8, -0.5])])
    X = np.column_stack([S @ mixing(rng, 5, 5).T, np.ones(N)]).astype(np.float32)
    X[6990:7010, 1], X[30_000, 2] = np.nan, 1e4
    options = {"breaks": [20_003], "valid": np.arange(N) % 9000 > 50}
    return X, options, unmix.separate(X, **options)


@pytest.mark.parametrize("place", PLACES)
def test_dirty_data_give_the_same_result_everywhere(place, dirty, tmp_path):
    X, options, here = dirty
    placed, more = PLACES[place](X, tmp_path)
    assert {"missing", "glitches", "flat_channel"} <= codes(here)
    assert_same(unmix.separate(placed, **options, **more), here)

    S = here.transform(placed)
    assert fetched(S).dtype == np.float32
    assert_allclose(fetched(S), here.transform(X), atol=1e-3)
    assert_allclose(fetched(here.inverse_transform(S))[:6000], X[:6000], atol=1e-3)


@pytest.mark.parametrize("method", SOLVERS)
@pytest.mark.parametrize("place", ["map", "dask", "strict", "torch", "cuda"])
def test_every_method_runs_everywhere(place, method, tmp_path):
    rng = np.random.default_rng(1)
    X = autoregressive(rng, 30_000, [0.5, 0, -0.5], rng.laplace) @ mixing(rng, 3, 3).T
    placed, options = PLACES[place](X, tmp_path)
    assert_same(unmix.separate(placed, method=method, **options), unmix.separate(X, method=method))


@pytest.mark.parametrize("place", ["hdf5", "dask", "strict", "torch"])
def test_noise_and_drift_are_found_everywhere(place, tmp_path):
    rng = np.random.default_rng(2)
    X = mixture(2, 3, N, 8)[0]
    noisy = X + 0.03 * rng.standard_normal(X.shape)
    drifting = X[:, :3] + 0.2 * rng.standard_normal((N, 3)).cumsum(axis=0)
    for data, code in [(noisy, "noise_floor"), (drifting, "drift")]:
        (folder := tmp_path / code).mkdir()
        placed, options = PLACES[place](data, folder)
        here = unmix.separate(data)
        assert code in codes(here)
        assert_same(unmix.separate(placed, **options), here)


@pytest.mark.parametrize("place", ["map", "hdf5", "zarr", "dask", "strict", "torch"])
def test_remove_and_the_estimator_take_every_array(place, tmp_path):
    X = mixture()[0]
    placed = PLACES[place](X, tmp_path)[0]
    ica = unmix.ICA().fit(placed)
    result = ica.separation_
    assert_allclose(fetched(ica.transform(placed)), result.transform(X), atol=1e-9)
    assert_allclose(fetched(result.remove(placed, [0, 2])), result.remove(X, [0, 2]), atol=1e-9)
    assert_allclose(unmix.whiten(placed).matrix, unmix.whiten(X).matrix, atol=1e-9)
    out = zarr.create_array(tmp_path / "out", shape=X.shape, chunks=(700, 4), dtype="f8")
    assert result.remove(placed, 1, out=out) is out
    assert_allclose(out[:], result.remove(X, 1), atol=1e-9)


@pytest.mark.parametrize("place", ["hdf5", "dask", "torch"])
def test_bad_arrays_are_refused_unread(place, tmp_path):
    with pytest.raises(unmix.InputError, match="complex"):
        unmix.separate(PLACES[place](np.ones((4000, 2), complex), tmp_path)[0])


@pytest.mark.parametrize("limit", ["lots", 4, -1e9, float("nan"), True, "1 GB each"])
def test_a_limit_must_be_a_size(limit):
    with pytest.raises(unmix.InputError, match="such as 4GB"):
        unmix.separate(mixture()[0], memory_limit=limit)


def test_sizes():
    sizes = ["1.5 GB", "512MiB", "2g", 3e9, 10**7]
    assert list(map(memory.as_bytes, sizes)) == [15e8, 2**29, 2e9, 3e9, 1e7]


# On disk


@given(seeds, st.sampled_from([1, 7, 500]))
def test_a_tape_gives_any_rows_in_any_order(seed, chunk):
    X, rng = np.arange(6000).reshape(-1, 2), np.random.default_rng(seed)
    tape, start = Tape.reading(lambda a, b: X[a:b], X.shape, X.dtype, chunk), 0
    for step, length in zip(rng.integers(-50, 400, 20), rng.integers(0, 600, 20), strict=True):
        start = max(start + step, 0) % len(X)
        assert_array_equal(tape[start : start + length], X[start : start + length])


def test_a_file_is_fitted_and_transformed_within_the_limit(tmp_path):
    X = memory_map(np.tile(mixture(k=8, n_samples=100_000)[0], (15, 1)), tmp_path)
    out = np.lib.format.open_memmap(tmp_path / "s.npy", "w+", X.dtype, X.shape)
    tracemalloc.start()
    result = unmix.separate(X, memory_limit="40MB")
    with memory.limited("40MB"):
        result.transform(X, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6 < X.nbytes / 2
    if psutil.LINUX:
        maps = [m.rss for m in psutil.Process().memory_maps() if m.path.startswith(str(tmp_path))]
        assert sum(maps) < 10e6
    assert_allclose(np.load(tmp_path / "s.npy")[-1000:], result.transform(np.array(X[-1000:])))


def test_changes_to_a_private_map_survive(tmp_path):
    X = np.load(memory_map(mixture()[0], tmp_path).filename, mmap_mode="c")
    X += 100
    assert unmix.separate(X, memory_limit=TINY).mean.min() > 99
    assert X.mean() > 99


def test_a_result_too_large_to_hold_asks_for_out(tmp_path):
    X = hdf5(mixture(n_samples=N)[0], tmp_path)
    result = unmix.separate(X)
    with memory.limited(TINY), pytest.raises(unmix.InputError, match="Give out="):
        result.transform(X)
    for out in (np.empty((N, 3)), np.empty((N, 4), int), "sources.npy"):
        with pytest.raises(unmix.InputError, match="out must be"):
            result.transform(X, out=out)


def test_ctrl_c_stops_a_long_pass_at_once():
    reads = []

    def fetch(start, stop):
        reads.append(start)
        if len(reads) == 3:
            raise KeyboardInterrupt
        return np.zeros((stop - start, 64))

    with pytest.raises(KeyboardInterrupt):
        Tape.reading(fetch, (10**9, 64), float).blocks.mean(lambda x: (x @ x.mT,))
    assert len(reads) < 10 * os.cpu_count()


# Dask


@settings(max_examples=25)
@given(seeds, st.sampled_from([1, 4, 30]), st.sampled_from([1, 3, 200]))
def test_selections_filters_and_lags_reach_across_chunks(seed, n_chunks, n_runs):
    rng, X = np.random.default_rng(seed), mixture(seed)[0]
    lengths = np.diff(np.sort(np.r_[0, rng.integers(len(X), size=n_chunks - 1), len(X)]))
    runs = np.sort(rng.choice(len(X), 2 * n_runs, replace=False)).reshape(-1, 2).T

    def measure(blocks):
        blocks = high_pass(replace(blocks, breaks=np.array([2500])).select(*runs), 0.01)
        blocks = blocks.where(np.arange(blocks.n_samples) % 700 < 500)
        edges = np.unique(np.arange(4) * blocks.n_samples // 3)
        lagged = [
            b.segment_means(edges, lambda x, later: [x @ later[0].mT], lags=[90])[0]
            for b in (blocks, blocks.cache())
        ]
        return *lagged, blocks.collect(float), *blocks.above(1)

    chunked = Clustered.of(da.from_array(X, (tuple(lengths), -1)))
    for there, here in zip(measure(chunked), measure(Blocks.of(X)), strict=True):
        assert_allclose(there, here, atol=1e-4)


def test_chunks_of_unknown_length_and_lazy_results():
    X, calls = mixture()[0], []
    seen = da.from_array(X, (900, 3)).map_blocks(lambda x: calls.append(x.size) or x, dtype=float)
    placed, X = seen[seen[:, 0] > -3], X[X[:, 0] > -3]
    result = unmix.separate(placed)
    assert_same(result, unmix.separate(X))
    calls.clear()
    S, rest = result.transform(placed), result.remove(placed, 0)
    assert not calls
    assert_allclose(S.compute(), result.transform(X), atol=1e-9)
    assert_allclose(rest.compute(), result.remove(X, 0), atol=1e-9)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as workers:
        yield workers


@pytest.mark.parametrize("limit", [None, TINY])
def test_a_cluster_survives_the_death_of_a_worker(cluster, limit):
    X, steps = mixture(k=6, n_samples=200_000)[0], []
    with Client(cluster) as client:
        client.wait_for_workers(2)
        victim = min(client.run(os.getpid).values())

        def kill_halfway(step):
            if "200,000" in step:
                steps.append(step)
                os.kill(victim, signal.SIGKILL)

        placed = da.from_array(X, (30_000, 4))
        there = unmix.separate(placed, memory_limit=limit, progress=kill_halfway)
        assert len(steps) == 1
        assert_same(there, unmix.separate(X))
        assert_allclose(
            there.transform(placed, out=np.zeros_like(X)), there.transform(X), atol=1e-9
        )
        deadline = time.monotonic() + 20
        while any(client.has_what().values()) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not any(client.has_what().values())


# Devices


def test_reduced_precision_is_turned_off_and_restored():
    torch, X = torch_on("cpu"), mixture(k=8, n_samples=N)[0]
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu"):
            there = unmix.separate(torch.asarray(X))
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_array_equal(there.unmixing, unmix.separate(torch.asarray(X)).unmixing)


def test_a_device_that_is_not_there_is_refused():
    torch, X = torch_on("cpu"), mixture()[0]
    for device in ("cuda:99", "abacus", "meta"):
        with pytest.raises(unmix.InputError, match=device):
            unmix.separate(X, device=device)
    with pytest.raises(unmix.InputError, match="leave it out"):
        unmix.separate(torch.asarray(X), device="cpu")
