import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import differential_entropy

from unmix import InputError
from unmix.metrics import (
    amari_error,
    match,
    matched_correlation,
    matched_sir,
    minimum_distance_index,
    mutual_information_reduction,
)

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.integers(2, 5)


def scaled_permutation(rng, k):
    return rng.permutation(np.diag(rng.choice([-1, 1], k) * 10 ** rng.uniform(-6, 6, k)))


def uncorrelated(rng, k, n=200):
    """Columns with exactly zero mean and identity covariance."""
    columns = rng.normal(size=(n, k))
    return np.linalg.qr(columns - columns.mean(axis=0))[0] * np.sqrt(n)


def zca(X):
    variances, axes = np.linalg.eigh(np.cov(X.T))
    return axes / np.sqrt(variances) @ axes.T


@pytest.mark.parametrize("score", [amari_error, minimum_distance_index])
@given(rng=generators, k=st.integers(1, 5))
def test_a_scaled_permutation_is_perfect(score, rng, k):
    assert score(scaled_permutation(rng, k), np.eye(k)) == 0
    mixing = rng.normal(size=(k + 2, k))
    assert score(rng.permutation(np.linalg.pinv(mixing)), mixing) < 1e-12


@given(sizes)
def test_equal_gains_are_the_worst(k):
    assert amari_error(np.ones((k, k)), np.eye(k)) == k - 1
    assert minimum_distance_index(np.ones((k, k)), np.eye(k)) == pytest.approx(1)


@given(st.floats(-np.pi / 4, np.pi / 4))
def test_a_rotation_has_a_known_error(angle):
    cos, sin = np.cos(angle), np.sin(angle)
    rotation = [[cos, -sin], [sin, cos]]
    assert amari_error(rotation, np.eye(2)) == pytest.approx(abs(sin / cos))
    assert minimum_distance_index(rotation, np.eye(2)) == pytest.approx(np.sqrt(2) * abs(sin))


def test_amari_error_counts_rows_and_columns():
    assert amari_error([[2, -1], [0, 4]], np.eye(2)) == (1 / 2 + 1 / 4) / 4


@given(generators, sizes)
def test_minimum_distance_is_the_minimum_over_orders_and_scales(rng, k):
    gains = rng.normal(size=(k, k))

    def distance(rows):
        best_scales = np.diag(rows) / (rows**2).sum(axis=1)
        return np.linalg.norm(best_scales[:, None] * rows - np.eye(k))

    least = min(distance(np.array(rows)) for rows in permutations(gains))
    index = minimum_distance_index(scaled_permutation(rng, k), gains)
    assert index == pytest.approx(least / np.sqrt(k - 1))


@given(generators, sizes)
def test_matching_undoes_order_sign_scale_and_offset_among_spare_estimates(rng, k):
    signals = rng.laplace(size=(200, k + 2))
    shuffle = scaled_permutation(rng, k + 2)
    estimated, true = (signals + 5) @ shuffle.T, signals[:, :k]
    assert_array_equal(match(estimated, true), np.abs(shuffle).argmax(axis=0)[:k])
    assert_allclose(matched_correlation(estimated, true), 1)
    assert (matched_sir(estimated, true) > 250).all()


@given(generators, sizes)
def test_no_other_matching_is_better(rng, k):
    true = rng.normal(size=(50, k))
    estimated = true @ rng.normal(size=(k, k + 1))
    correlations = np.abs(np.corrcoef(true.T, estimated.T)[:k, k:])
    best = max(correlations[range(k), order].sum() for order in permutations(range(k + 1), k))
    assert len(set(match(estimated, true))) == k
    assert matched_correlation(estimated, true).sum() == pytest.approx(best)


@given(generators, st.floats(1, 200))
def test_sir_counts_known_sources_and_anything_else_alike(rng, decibels):
    a, b, noise = uncorrelated(rng, 3).T
    leak = 10 ** (-decibels / 20)
    estimated, true = np.c_[a + leak * b, b + leak * noise], np.c_[a, b]
    assert_allclose(matched_sir(estimated, true), decibels, atol=1e-3)
    assert_allclose(matched_correlation(estimated, true), (1 + leak**2) ** -0.5)


def test_a_constant_estimate_scores_nothing():
    true = np.random.default_rng(0).integers(-30_000, 30_000, (101, 2), dtype=np.int16)
    estimated = np.c_[np.full(101, 0.1), true[:, 0]]
    assert_allclose(matched_correlation(estimated, true), [1, 0])
    assert matched_sir(estimated, true)[1] == -np.inf


@given(generators, sizes)
def test_information_reduction_follows_its_definition_at_any_row_scale(rng, k):
    X = rng.laplace(size=(500, k)) @ rng.normal(size=(k, k)) + 10
    unmixing = rng.normal(size=(k, k))

    def reduction(W):
        entropies = differential_entropy(X @ W.T, method="vasicek")
        return (np.linalg.slogdet(W)[1] - entropies.sum()) / np.log(2)

    found = mutual_information_reduction(X, scaled_permutation(rng, k) @ unmixing)
    assert found == pytest.approx(reduction(unmixing) - reduction(zca(X)), abs=1e-5)
    assert mutual_information_reduction(X, zca(X)) == pytest.approx(0, abs=1e-6)


def test_undoing_an_eighth_turn_of_uniform_sources_gains_the_known_amount():
    # Each channel is triangular, with 1/2 - ln(2)/2 nats more entropy than a source.
    turn = np.array([[1, 1], [-1, 1]])
    X = np.random.default_rng(0).uniform(size=(100_000, 2)) @ turn
    assert mutual_information_reduction(X, turn) == pytest.approx(1 / np.log(2) - 1, abs=0.02)


@given(generators)
def test_a_weak_redundant_channel_does_not_change_the_reduction(rng):
    X = rng.laplace(size=(500, 3)) @ (np.eye(3) + 0.2 * rng.uniform(-1, 1, (3, 3)))
    unmixing = rng.normal(size=(3, 3))
    wide = np.c_[0.01 * X.sum(axis=1), X], np.c_[np.zeros(3), unmixing]
    assert mutual_information_reduction(*wide) == pytest.approx(
        mutual_information_reduction(X, unmixing), abs=1e-6
    )


@given(generators)
def test_outputs_with_one_span_share_a_baseline(rng):
    X = rng.laplace(size=(500, 4)) @ rng.normal(size=(4, 4))
    unmixing, remix = rng.normal(size=(2, 4)), rng.normal(size=(2, 2))
    score, outputs = mutual_information_reduction, X @ unmixing.T
    gain = score(X, remix @ unmixing) - score(X, unmixing)
    assert gain == pytest.approx(score(outputs, remix) - score(outputs, np.eye(2)), abs=1e-6)


@pytest.mark.parametrize("levels", [2, 5, 30])
def test_quantisation_is_not_mistaken_for_independence(levels):
    X = np.random.default_rng(0).integers(levels, size=(20_000, 2)).astype(float)
    X.flags.writeable = False
    assert mutual_information_reduction(X, np.eye(2)) == pytest.approx(0, abs=0.02)
    assert mutual_information_reduction(X, [[1, 1], [-1, 1]]) == pytest.approx(-0.44, abs=0.05)


def test_scikit_learn_gains_the_known_amount_on_the_foetal_ecg(shared_data):
    decomposition = pytest.importorskip("sklearn.decomposition")
    X = np.loadtxt(shared_data / "ecg" / "foetal_ecg.dat")[:, 1:]
    unmixing = decomposition.FastICA(random_state=0, max_iter=1000).fit(X).components_
    assert mutual_information_reduction(X, unmixing) == pytest.approx(0.89, abs=0.02)


SIGNALS = np.random.default_rng(0).normal(size=(20, 3))


@pytest.mark.parametrize(
    ("score", "first", "second", "cause"),
    [
        (amari_error, np.ones((2, 3)), np.ones((2, 3)), r"got \(2, 3\) and \(2, 3\)"),
        (amari_error, [[1, 0], [1, 0]], np.eye(2), "zeros"),
        (amari_error, [[1, 0], [1]], np.eye(2), "rows of one length"),
        (minimum_distance_index, [[1, 1], [0, 0]], np.eye(2), "zeros"),
        (minimum_distance_index, np.eye(2), 1j * np.eye(2), "mixing must hold real"),
        (match, SIGNALS[:, 0], SIGNALS, "estimated must be a 2-D"),
        (match, SIGNALS, SIGNALS[:, :0], "true must be a 2-D"),
        (match, SIGNALS.T, SIGNALS.T, "no more sources than estimates or samples"),
        (matched_sir, SIGNALS[:, :2], SIGNALS, "no more sources than estimates"),
        (matched_sir, SIGNALS[1:], SIGNALS, r"got \(19, 3\) and \(20, 3\)"),
        (matched_correlation, SIGNALS * np.nan, SIGNALS, "finite"),
        (matched_correlation, SIGNALS, SIGNALS * [1, 0, 1], "Column 1 of true is constant"),
        (mutual_information_reduction, SIGNALS.T, np.eye(3), r"got \(3, 20\) and \(3, 3\)"),
        (mutual_information_reduction, SIGNALS[:4], np.eye(3), "at least 5 samples"),
        (mutual_information_reduction, SIGNALS, np.ones((2, 3)), "linearly dependent"),
        (mutual_information_reduction, SIGNALS * [1, 0, 1], np.eye(3), "constant"),
    ],
)
def test_bad_input_is_named(score, first, second, cause):
    with pytest.raises(InputError, match=cause):
        score(first, second)


def test_importing_metrics_does_not_load_scipy():
    code = "import sys, unmix.metrics; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
