import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from signals import codes, finding, seeds, sources

import unmix


def wide(seed=0, n=300, p=1500, noise=0.5):
    rng = np.random.default_rng(seed)
    S = sources(rng, n, 3)
    return S @ rng.standard_normal((3, p)) + noise * rng.standard_normal((n, p)), S


@pytest.mark.parametrize("n_components", [None, 3, "mdl", 0.9])
def test_the_sources_are_recovered(n_components):
    X, S = wide()
    result = unmix.separate(X, n_components)
    assert len(result.components) == 3
    assert np.abs(S.T @ result.transform(X) / len(X)).max(axis=1).min() > 0.95
    assert "rank_reduced" not in codes(result)
    assert ("noise_floor" in codes(result)) == (n_components is None)


def test_units_noise_levels_and_flat_channels_do_not_change_the_count():
    X = wide(noise=np.geomspace(0.1, 3, 1500))[0] * np.tile([1e-5, 1e-13], 750)
    X[:, 7] = 0.1
    result = unmix.separate(X)
    assert len(result.components) == 3
    assert finding(result, "flat_channel").channels == (7,)


@pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")
@pytest.mark.parametrize("decay", [0, 0.5])
def test_data_with_no_clear_floor_keep_at_most_half(decay):
    X = np.random.default_rng(0).standard_normal((40, 400)) / np.arange(1, 401) ** decay
    assert 1 <= len(unmix.separate(X).components) <= 20


def test_whitening_is_the_textbook_pca_on_new_samples_too():
    X = wide(n=60, p=5000)[0] * np.geomspace(1, 10, 5000)
    fitted, new = X[:50], X[50:]
    _, spread, axes = np.linalg.svd((fitted - fitted.mean(axis=0)) / 50**0.5, full_matrices=False)
    pca = unmix.whiten(fitted, n_components=10)
    assert_allclose(pca.eigenvalues, spread[:10] ** 2)
    expected = (new - fitted.mean(axis=0)) @ axes[:10].T / spread[:10]
    assert_allclose(np.abs(pca.transform(new)), np.abs(expected), atol=1e-8)


@given(seeds)
def test_sphering_is_exact_and_inverts_whatever_the_gains(seed):
    gains = 10 ** np.random.default_rng(seed).uniform(-12, 12, 100)
    X = (wide(seed, 20, 100)[0] + 100) * gains
    pca = unmix.whiten(X)
    V = pca.transform(X)
    assert_allclose(V.T @ V / 20, np.eye(19), atol=1e-9)
    assert_allclose(pca.inverse_transform(V), X, rtol=1e-10)


@pytest.mark.parametrize(
    "store",
    [lambda X: X + 1e6, np.float32, lambda X: np.round(X, 3), lambda X: np.int16(np.round(X * 40))],
)
def test_rank_follows_the_precision_of_storage(store):
    assert len(unmix.whiten(store(wide(noise=0)[0])).matrix) == 3
    assert len(unmix.whiten(store(wide()[0])).matrix) == 299


def test_memory_is_a_few_times_the_data(tmp_path):
    X = wide(n=100, p=20_000)[0]
    tracemalloc.start()
    result = unmix.separate(X, 3)
    result.remove(X, 0)
    result.save(tmp_path / "model.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes


@pytest.mark.parametrize(
    ("shape", "n_components", "cure"),
    [
        ((3, 4000), None, r"X\.T"),
        ((3, 4000), 0.9, r"X\.T"),
        ((3, 4000), "mdl", r"X\.T"),
        ((300, 100_001), 3, "limit is 100,000"),
        ((6000, 6000), 3, "fewer channels"),
        ((100_000, 3000), 2500, "smaller number"),
    ],
)
def test_what_is_too_large_or_on_its_side_is_refused_unread(shape, n_components, cure):
    with pytest.raises(unmix.InputError, match=cure):
        unmix.separate(np.broadcast_to(0.0, shape), n_components)


def test_zca_is_refused():
    with pytest.raises(unmix.InputError, match="pca"):
        unmix.whiten(wide()[0], "zca")
