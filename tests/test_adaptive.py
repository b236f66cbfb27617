import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from picard import picard
from signals import autoregressive, mixing, mixture, seeds, standardised

import unmix
from unmix.blocks import Blocks
from unmix.gaussianity import looks_gaussian
from unmix.metrics import amari_error, matched_correlation
from unmix.solvers import descent
from unmix.solvers.likelihood import Likelihood
from unmix.solvers.scores import Scores

DENSITIES = {
    "skewed": lambda rng, size: rng.exponential(size=size),
    "on and off": lambda rng, size: rng.random(size) < 0.21,
    "nearly on and off": lambda rng, size: (rng.random(size) < 0.21) + 0.01 * rng.normal(size=size),
    "four peaks": lambda rng, size: rng.integers(4, size=size) + 0.15 * rng.normal(size=size),
    "bounded": lambda rng, size: rng.uniform(size=size),
    "sparse": lambda rng, size: rng.normal(size=size) * (rng.random(size) < 0.05),
    "Cauchy": lambda rng, size: rng.standard_cauchy(size),
    "no kurtosis": lambda rng, size: rng.choice([-1, 0, 0, 0, 0, 1], size) + 0.1 * rng.random(size),
}


def mixed(S, seed=0):
    A = mixing(np.random.default_rng(seed), S.shape[1], S.shape[1])
    return S @ A.T, A


@pytest.mark.parametrize("density", DENSITIES)
@pytest.mark.parametrize("k", [2, 5])
@settings(max_examples=6)
@given(seeds)
def test_any_kind_of_source_is_recovered(density, k, seed):
    S = standardised(DENSITIES[density](np.random.default_rng(seed), (4000, k)))
    X = mixed(S, seed)[0]
    result = unmix.separate(X)
    assert result.converged
    assert matched_correlation(result.transform(X), S).min() > 0.995


def test_it_halves_the_error_of_fastica_on_assorted_sources():
    errors = {"auto": 0, "fastica": 0}
    for seed in range(10):
        rng = np.random.default_rng(seed)
        S = np.column_stack([draw(rng, 2000) for draw in DENSITIES.values()][:4])
        X, A = mixed(standardised(S), seed)
        for method in errors:
            errors[method] += amari_error(unmix.separate(X, method=method).unmixing, A)
    assert errors["auto"] < 0.4 * errors["fastica"]


def test_a_few_hundred_samples_are_not_overfitted():
    errors = {"auto": 0, "fastica": 0}
    for seed in range(60):
        X, A = mixed(standardised(np.random.default_rng(seed).laplace(size=(300, 3))), seed)
        for method in errors:
            errors[method] += amari_error(unmix.separate(X, method=method).unmixing, A)
    assert errors["auto"] < errors["fastica"]


def test_leakage_is_near_the_cramer_rao_bound():
    n, leaks = 40_000, []
    for seed in range(3):
        X, A = mixed(standardised(np.random.default_rng(seed).laplace(size=(n, 10))), seed)
        power = (unmix.separate(X).unmixing @ A) ** 2
        leaks.append(np.mean(power.sum(axis=1) / power.max(axis=1) - 1) / 9)
    assert np.mean(leaks) < 1.3 * 2 / (3 * n)


def test_a_learnt_score_is_the_true_one():
    y = np.random.default_rng(0).logistic(size=(30_000, 1)) * np.sqrt(3) / np.pi
    blocks, grid = Blocks.of(y), np.linspace(-3, 3, 50)
    score = Scores.fit(blocks, np.eye(1)).on(blocks.like)(grid[None, None, :])[0]
    scale = np.pi / np.sqrt(3)
    assert np.mean((score - scale * np.tanh(scale * grid / 2)) ** 2) < 0.01


@given(seeds)
def test_the_gradient_is_that_of_the_loss(seed):
    rng = np.random.default_rng(seed)
    blocks = Blocks.of(mixture(seed, n_samples=1000)[2])
    likelihood = Likelihood(blocks, Scores.fit(blocks, np.eye(4)).on(blocks.like))
    point = likelihood.start(np.eye(4) + 0.3 * rng.normal(size=(4, 4)))
    step = 1e-6 * rng.normal(size=(4, 4))
    change = likelihood.move(point, step).loss - likelihood.move(point, -step).loss
    assert change / 2 == pytest.approx(np.vdot(point.gradient, step), rel=1e-3, abs=1e-10)


@given(seeds)
def test_every_step_lowers_the_loss(seed):
    X = mixture(seed, n_samples=1000)[0]
    blocks, losses = Blocks.of(unmix.whiten(X).transform(X)), []
    likelihood = Likelihood(blocks, Scores.fit(blocks, np.eye(4)).on(blocks.like))
    start = likelihood.start(np.eye(4))
    descent.descend(likelihood, start, lambda point: losses.append(point.loss), 15, [])
    assert np.diff(losses).max() < 1e-6
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    ("density", "tol"), [("bounded", 1e-6), ("skewed", 1e-6), ("Cauchy", 1e-3)]
)
def test_a_tolerance_can_be_asked_for(density, tol):
    X = mixed(standardised(DENSITIES[density](np.random.default_rng(0), (5000, 4))))[0]
    loose, tight = unmix.separate(X), unmix.separate(X, tol=tol)
    assert tight.converged
    assert matched_correlation(loose.transform(X), tight.transform(X)).min() > 0.9999


@given(seeds)
def test_gaussian_sources_are_separated_by_their_spectra(seed):
    rng = np.random.default_rng(seed)
    S = np.hstack([autoregressive(rng, 4000, [0.9, 0.5, 0, -0.7]), mixture(seed, 2, 4000)[2]])
    X = mixed(S, seed)[0]
    assert matched_correlation(unmix.separate(X).transform(X), S).min() > 0.98


def test_the_order_of_unordered_rows_tells_nothing():
    X = mixed(autoregressive(np.random.default_rng(0), 3000, [0.8, 0.4, -0.7]))[0]
    with pytest.warns(unmix.SeparationWarning, match="Gaussian"):
        fits = [unmix.separate(rows, ordered=False) for rows in (X, X[::-1])]
    with_lags = unmix.separate(X).transform(X)
    assert matched_correlation(fits[0].transform(X), fits[1].transform(X)).min() > 0.999
    assert matched_correlation(fits[0].transform(X), with_lags).min() < 0.95


@given(seeds)
def test_the_gaussian_test_sees_shape_but_not_colour(seed):
    rng = np.random.default_rng(seed)
    others = [draw(rng, 20_000) for draw in DENSITIES.values()] + [np.sin(np.arange(20_000) / 900)]
    Y = standardised(np.column_stack([autoregressive(rng, 20_000, [0, 0.95, -0.9]), *others]))
    gaussian = looks_gaussian(Blocks.of(Y).cache(), np.eye(Y.shape[1]), ordered=True)
    assert gaussian.tolist() == [True] * 3 + [False] * len(others)


def test_infomax_gives_picards_answer():
    X = mixture(k=6)[0]
    expected = picard(X.T, ortho=False, extended=True, random_state=0)[2].T
    found = unmix.separate(X, method="infomax", tol=1e-6).transform(X)
    assert matched_correlation(found, expected).min() > 1 - 1e-8


@pytest.mark.parametrize("multiples", [[1, 2, 10], [1, 3, 5], [1, 2, 3, 4, 5, 6]])
@given(seeds)
@settings(max_examples=8)
def test_harmonics_are_separated_though_their_sum_has_less_entropy(multiples, seed):
    phases = np.random.default_rng(seed).uniform(0, 6, len(multiples))
    S = np.sin(2 * np.pi * np.arange(1000)[:, None] / 100 * multiples + phases)
    X = mixed(S, seed)[0]
    with warnings.catch_warnings(action="ignore"):  # they are, after all, dependent
        assert matched_correlation(unmix.separate(X).transform(X), S).min() > 0.99


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([500, 2000]))
@settings(max_examples=15)
def test_a_few_cycles_of_three_waves_are_separated_and_trusted(seed, noise, n_samples):
    rng, t = np.random.default_rng(seed), np.linspace(0, 8, n_samples)
    S = np.column_stack([np.sin(2 * t), np.sign(np.sin(3 * t)), 2 * (t % 1)])
    S += noise * rng.standard_normal(S.shape)
    result = unmix.separate(X := mixed(S, seed)[0])
    assert matched_correlation(result.transform(X), S).min() > 0.97
    assert not result.findings


@given(seeds)
@settings(max_examples=8)
def test_counts_are_not_caught_on_another_lattice(seed):
    S = np.random.default_rng(seed).poisson(2, (5000, 8)).astype(float)
    X = mixed(S, seed)[0]
    assert matched_correlation(unmix.separate(X).transform(X), S).min() > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_slow_switches_are_not_caught_in_a_false_optimum(seed):
    rng = np.random.default_rng(seed)
    S = np.cumsum(rng.random((100_000, 24)) < 0.02, axis=0) % 2
    X = mixed(S + 0.1 * rng.normal(size=S.shape), seed)[0]
    result = unmix.separate(X)
    assert matched_correlation(result.transform(X), S).min() > 0.97
    assert result.cutoff is None


@pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")
@given(seeds)
@settings(max_examples=15)
def test_sweeps_that_cross_are_not_taken_for_mixed_tones(seed):
    rng, t = np.random.default_rng(seed), np.arange(10_000)[:, None]
    first, last = rng.uniform(0.01, 0.12, (2, 4))
    S = np.sin(first * t + (last - first) * t**2 / (2 * len(t)) + rng.uniform(0, 6, 4))
    X = mixed(S, seed)[0]
    assert matched_correlation(unmix.separate(X).transform(X), S).min() > 0.95
