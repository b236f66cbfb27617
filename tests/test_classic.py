"""Kurtosis, JADE and SOBI, against answers worked out the plain way."""

import tracemalloc
import warnings
from itertools import combinations

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import kurtosis, ortho_group
from signals import autoregressive, mixing, mixture, seeds, standardised
from sklearn.decomposition import FastICA

import unmix
from unmix.blocks import Blocks
from unmix.metrics import matched_correlation
from unmix.solvers import Options, jade
from unmix.solvers.diagonaliser import diagonalise
from unmix.solvers.lags import choose_lags, lag_weights, lagged_covariances
from unmix.solvers.sweeps import Curves

classic = pytest.mark.parametrize("method", ["kurtosis", "jade", "sobi"])
# These inputs test the arithmetic, and are too short for the result to be trusted.
too_short = pytest.mark.filterwarnings("ignore:No component is reliable")


def sphered(X):
    return unmix.whiten(X).transform(X)


def likeness(X, expected, method, **options):
    found = unmix.separate(X, method=method, **options).transform(X)
    return matched_correlation(found, expected).min()


def mixed(S):
    return S @ mixing(np.random.default_rng(0), S.shape[1], S.shape[1]).T


def turn(angle):
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def criterion(Y):
    return np.sum(kurtosis(Y) ** 2)


def jacobi(matrices):
    """Joint diagonalisation by one Givens rotation after another."""
    k = matrices.shape[1]
    rotation = np.eye(k)
    for i, j in list(combinations(range(k), 2)) * 30:
        D = rotation @ matrices @ rotation.T
        g = np.array([D[:, i, i] - D[:, j, j], 2 * D[:, i, j]])
        x, y = np.linalg.eigh(g @ g.T)[1][:, -1]
        rotation[[i, j]] = turn(np.arctan2(y * np.sign(x), abs(x)) / 2) @ rotation[[i, j]]
    return rotation


# The kurtosis search


@given(seeds, st.sampled_from([0, 1e-9, 0.25, 1, 1e9]), st.sampled_from([1, 1j]))
def test_the_peak_of_a_curve_is_its_highest(seed, ratio, kind):
    a, b, c, d = np.random.default_rng(seed).normal(size=(4, 6, 6))
    for curves in (Curves(0, a + 1j * b, ratio * (c + 1j * d)), Curves(0, kind * a, ratio * a)):
        searched = curves.gain(np.linspace(0, np.pi / 2, 500)[:, None, None]).max(axis=0)
        assert np.all(curves.gain(curves.peaks()) >= searched - 1e-12 * curves.curvature)


@too_short
@given(seeds, st.sampled_from(["laplace", "uniform", "normal", "exponential"]))
def test_two_channels_are_solved_in_one_step_as_by_brute_force(seed, draw):
    rng = np.random.default_rng(seed)
    X = mixed(np.column_stack([rng.uniform(size=60), getattr(rng, draw)(size=60)]))
    V = sphered(X)
    angles, curve = unmix.kurtosis_curve(V)
    searched = [criterion(V @ turn(angle).T) for angle in angles[::50]]
    assert_allclose(curve[::50], searched, atol=1e-9)

    result = unmix.separate(X, method="kurtosis")
    assert result.n_iter <= 1
    assert criterion(result.transform(X)) >= curve.max() - 1e-6
    assert likeness(X, V @ turn(angles[curve.argmax()]).T, "kurtosis") > np.cos(angles[1])


@too_short
@given(seeds)
def test_no_turn_of_any_pair_improves_on_the_answer(seed):
    X = mixture(seed, 5, 300)[0]
    Y = unmix.separate(X, method="kurtosis").transform(X)
    for pair in combinations(range(5), 2):
        curve = unmix.kurtosis_curve(Y[:, pair])[1]
        assert curve.max() <= curve[0] * (1 + 1e-5)


def test_many_channels_take_far_fewer_steps_than_they_have_pairs():
    X, _, S = mixture(k=64, n_samples=30_000)
    result = unmix.separate(X, method="kurtosis")
    assert result.n_iter < 150
    assert matched_correlation(result.transform(X), S).min() > 0.98


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda V: V[:, 0], "two axes"),
        (lambda V: V.T, r"V\.T"),
        (lambda V: V[:0], "three or more samples"),
        (lambda V: np.hstack([V, V]), "n_components=2"),
        (lambda V: V * [1, 2], "not sphered"),
        (lambda V: V * 1e200, "not sphered"),
        (lambda V: V[:, [0, 0]], "not sphered"),
        (lambda V: np.vstack([V, [np.nan, 0]]), "missing or infinite"),
    ],
)
def test_the_curve_names_what_is_wrong_with_its_input(spoil, cause):
    with pytest.raises(unmix.InputError, match=cause):
        unmix.kurtosis_curve(spoil(sphered(mixture(k=2)[0])))


def test_the_curve_does_not_depend_on_the_divisor_of_the_variance():
    V = sphered(mixture(k=2, n_samples=50)[0])
    assert_allclose(unmix.kurtosis_curve(V / V.std(ddof=1, axis=0)), unmix.kurtosis_curve(V))


# Both methods of the fourth order

fourth_order = pytest.mark.parametrize("method", ["kurtosis", "jade"])


@fourth_order
def test_the_answer_is_close_to_scikit_learns_cube(method):
    X = mixture(k=5, n_samples=20_000)[0]
    assert likeness(X, FastICA(fun="cube", random_state=0).fit_transform(X), method) > 0.999


@fourth_order
def test_it_leaves_an_exact_saddle(method):
    half = np.random.default_rng(0).uniform(size=(2000, 2))
    S = standardised(np.vstack([half, half[:, ::-1]]))  # so the slope is zero at 45°
    assert likeness(S @ [[2, 1], [1, 2]], S, method) > 0.999


@fourth_order
@pytest.mark.parametrize("tol", [None, 1e-7])
def test_a_source_of_huge_kurtosis_hides_no_other(method, tol):
    S = mixture(k=5, n_samples=30_000)[2]
    S[[7, 900, 9000, 20_000], 0] = [2000, 300, -300, 400]  # one alone would be a glitch
    assert likeness(mixed(standardised(S)), S, method, tol=tol) > 0.995


# JADE


@pytest.mark.parametrize("n_samples", [300, 9001])
def test_jade_is_the_textbooks(n_samples):
    X = mixture(k=5, n_samples=n_samples)[0]
    V, delta = sphered(X), np.eye(5)
    cumulants = np.einsum("ti,tj,tk,tl->ijkl", V, V, V, V) / n_samples
    for pairing in ("ij,kl", "ik,jl", "il,jk"):
        cumulants -= np.einsum(f"{pairing}->ijkl", delta, delta)
    assert likeness(X, V @ jacobi(cumulants.reshape(25, 5, 5)).T, "jade", tol=1e-6) > 1 - 1e-9


def test_jades_memory_does_not_grow_with_the_recording():
    peaks = []
    for n_samples in (40_000, 160_000):
        blocks = Blocks.of(mixture(k=16, n_samples=n_samples)[2]).cache()
        tracemalloc.start()
        jade.cumulant_matrices(blocks)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@too_short
def test_jade_refuses_too_many_components_and_the_cure_works():
    X = mixture(k=jade.MAX_COMPONENTS + 1, n_samples=1000)[0]
    with pytest.raises(unmix.InputError, match=f"at most {jade.MAX_COMPONENTS} components"):
        unmix.separate(X, method="jade")
    assert unmix.separate(X, 4, method="jade").converged


# SOBI


@given(seeds)
def test_sobi_separates_gaussian_sources(seed):
    S = autoregressive(np.random.default_rng(seed), 4000, [0.9, 0.5, 0, -0.7])
    assert likeness(mixed(S), S, "sobi") > 0.99


def test_sobi_separates_narrow_bands_at_a_high_sampling_rate():
    rng, n = np.random.default_rng(0), 3 * 44_100
    hertz = np.fft.rfftfreq(n, 1 / 44_100)[:, None]
    spectra = np.fft.rfft(rng.normal(size=(n, 3)), axis=0) * (np.abs(hertz - [40, 50, 60]) < 4)
    S = standardised(np.fft.irfft(spectra, axis=0)) + 0.5 * rng.normal(size=(n, 3))
    assert likeness(mixed(S), S, "sobi") > 0.999


def test_lags_that_hold_only_noise_have_little_weight():
    V = autoregressive(np.random.default_rng(0), 20_000, [0.2, 0, -0.2])
    lags = choose_lags(len(V))
    weights = lag_weights(lagged_covariances(Blocks.of(V), lags), lags, len(V))
    assert weights[0] == 1
    assert np.sum(weights[2:] ** 2) < 0.5


def test_sobi_is_the_textbooks_on_weighted_lags():
    X = mixed(autoregressive(np.random.default_rng(0), 3000, [0.95, 0.7, 0.2, -0.5]))
    V, lags = sphered(X), choose_lags(3000)
    products = np.array([V[:-lag].T @ V[lag:] for lag in lags]) / len(V)
    covariances = (products + products.mT) / 2
    rotation = jacobi(lag_weights(covariances, lags, len(V))[:, None, None] * covariances)
    assert likeness(X, V @ rotation.T, "sobi", tol=1e-6) > 1 - 1e-9


def test_no_lag_crosses_a_break():
    V, starts, stops = mixture()[2], np.array([0, 900, 2000]), np.array([900, 920, 5000])
    blocks, lags = Blocks.of(V).select(starts, stops), [1, 50]
    for lag, found in zip(lags, lagged_covariances(blocks, lags), strict=True):
        total = sum(V[a : b - lag].T @ V[a + lag : b] for a, b in zip(starts, stops, strict=True))
        assert_allclose(found, (total + total.T) / (2 * blocks.n_samples), atol=1e-12)


@given(st.integers(2, 10**9))
def test_lags_rise_from_one_and_fit_the_recording(n_samples):
    lags = choose_lags(n_samples)
    assert lags == sorted({1, *lags})
    assert lags[-1] <= max(1, n_samples // 10)
    assert len(lags) < 40


def test_sobi_refuses_unordered_rows():
    with pytest.raises(unmix.InputError, match="time lags"):
        unmix.separate(mixture()[0], method="sobi", ordered=False)


# The diagonaliser


@given(seeds, st.integers(2, 20), st.integers(2, 6))
def test_matrices_with_common_axes_are_made_diagonal(seed, k, n_matrices):
    rng = np.random.default_rng(seed)
    axes = ortho_group.rvs(k, random_state=rng)
    matrices = axes * rng.normal(size=(n_matrices, 1, k)) @ axes.T
    solution = diagonalise(matrices, Options(tol=1e-7))
    assert solution.converged
    assert_allclose(solution.rotation @ solution.rotation.T, np.eye(k), atol=1e-12)
    assert_allclose(np.triu(solution.rotation @ matrices @ solution.rotation.T, 1), 0, atol=1e-5)


@pytest.mark.parametrize("scale", [0, 1])
def test_matrices_that_favour_no_rotation_take_no_step(scale):
    solution = diagonalise(scale * np.eye(3)[None], Options())
    assert solution.converged
    assert solution.n_iter == 0


@classic
def test_it_converges_on_a_real_eeg_and_finds_the_blink(shared_data, method):
    raw = mne.io.read_raw(shared_data / "eeg" / "eeglab_data.set", preload=True, verbose="error")
    X = raw.filter(1, None, verbose="error").get_data().T
    with warnings.catch_warnings(action="ignore"):  # SOBI's answer varies along this recording
        result = unmix.separate(X, method=method)
    assert result.converged
    assert np.abs(np.corrcoef(X[:, 0], result.transform(X).T)[0, 1:]).max() > 0.7
