"""Missing values, glitches and drift, under default settings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from signals import autoregressive, codes, finding, mixing, mixture, seeds, standardised

import unmix
from unmix.metrics import matched_correlation

few = settings(max_examples=10)


def quality(result, A, S):
    """How well the matrix recovers the sources from their clean mixture."""
    return matched_correlation(S @ (result.unmixing @ A).T, S).min()


@few
@given(seeds, st.sampled_from([np.nan, np.inf]), st.sampled_from([3, 1500]))
def test_the_fit_uses_complete_rows_and_outputs_stay_aligned(seed, blank, n_cells):
    rng = np.random.default_rng(seed)
    X, A, S = mixture(seed)
    X[rng.integers(len(X), size=n_cells), rng.integers(4, size=n_cells)] = blank
    X[100:180] = blank
    gaps = ~np.isfinite(X).all(axis=1)
    result = unmix.separate(X)
    assert finding(result, "missing").samples == tuple(np.flatnonzero(gaps))
    assert quality(result, A, S) > 0.995
    assert_array_equal(~np.isfinite(result.transform(X)).all(axis=1), gaps)
    with pytest.warns(unmix.SeparationWarning, match=f"{gaps.sum():,} rows unchanged"):
        cleaned = result.remove(X, [0])
    assert_array_equal(cleaned[gaps], X[gaps])
    assert_allclose(cleaned[~gaps], result.remove(X[~gaps], [0]))


@pytest.mark.parametrize("share", [0.6, 1])
def test_a_mostly_missing_channel_is_named_and_left_out(share):
    X, _, S = mixture(n_channels=5)
    X[: int(share * len(X)), 2] = np.nan
    result = unmix.separate(X, channels=list("abcde"))
    assert codes(result) == {"missing"}
    assert "channel c" in finding(result, "missing").message
    assert matched_correlation(result.transform(X), S).min() > 0.995
    assert_array_equal(result.remove(X, [1])[:, 2], X[:, 2])


def test_a_long_dropout_of_every_channel_condemns_none():
    X = mixture()[0]
    X[:3000] = np.nan
    assert finding(unmix.separate(X), "missing").channels == ()


@pytest.mark.parametrize(
    ("blank", "cause"),
    [(np.s_[:, 1:], "fewer than two channels"), (np.s_[:], "complete"), (None, "complete")],
)
def test_too_many_gaps_are_refused(blank, cause):
    X = mixture()[0]
    X[(np.arange(len(X)), np.arange(len(X)) % 4) if blank is None else blank] = np.nan
    with pytest.raises(unmix.InputError, match=cause):
        unmix.separate(X)


def scattered(rng, shape):
    return standardised(rng.normal(size=shape[::-1])).T


GLITCHES = {
    "in all directions": lambda rng, x: x + 300 * scattered(rng, x.shape),
    "of all sizes": lambda rng, x: scattered(rng, x.shape) * np.geomspace([1e2], [1e12], len(x)),
    "on one channel": lambda rng, x: x + np.eye(x.shape[1])[1] * rng.uniform(200, 900, (len(x), 1)),
    "a marker value": lambda rng, x: np.full(x.shape, -9999),
}


@pytest.mark.parametrize("kind", GLITCHES)
@few
@given(seeds, st.sampled_from([4, 10]), st.sampled_from([1, 15]), st.sampled_from([0, 2]))
def test_glitches_are_listed_and_left_out(kind, seed, k, count, spare):
    rng = np.random.default_rng(seed)
    X, A, S = mixture(seed, k, n_channels=k + spare)
    rows = np.sort(rng.choice(len(X) // 10, count, replace=False)) * 10
    X[rows] = GLITCHES[kind](rng, X[rows])
    result = unmix.separate(X)
    assert finding(result, "glitches").samples == tuple(rows)
    assert quality(result, A, S) > 0.99


def test_rows_keep_their_numbers_through_every_screen():
    X, A, S = mixture()
    X[[700, 4000]] += [[500, -300, 0, 900], [0, 800, 700, -400]]
    X[50:60] = np.nan
    result = unmix.separate(X, valid=np.arange(len(X)) >= 20, highpass=1, rate=100)
    assert finding(result, "missing").samples == tuple(range(50, 60))
    assert finding(result, "glitches").samples == (700, 4000)
    assert quality(result, A, S) > 0.99


def pulses(rng, n, count, shape):
    train = np.zeros(n)
    train[rng.choice(n, count, replace=False)] = rng.uniform(0.5, 1, count)
    return np.convolve(train, shape, "same")


EVENTS = {
    "one blink": lambda rng, n: 200 * pulses(rng, n, 1, np.hanning(20)) + rng.laplace(size=n),
    "single-sample beats": lambda rng, n: 300 * pulses(rng, n, 8, [1]) + rng.laplace(size=n),
    "spikes on silence": lambda rng, n: pulses(rng, n, 8, [1]),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
}


@pytest.mark.parametrize("kind", EVENTS)
@few
@given(seeds)
def test_rare_events_are_sources(kind, seed):
    _, A, S = mixture(seed)
    S[:, 0] = EVENTS[kind](np.random.default_rng(seed), len(S))
    result = unmix.separate(S @ A.T)
    assert "glitches" not in codes(result)
    assert quality(result, A, S) > 0.99


def walks(rng, n):
    return standardised(rng.normal(size=(n, 4)).cumsum(axis=0))


DRIFTS = {
    "wandering": lambda rng, n: 8 * walks(rng, n),
    "mild": lambda rng, n: 3 * walks(rng, n),
    "settling": lambda rng, n: 500 * np.exp(-np.linspace(0, 1, n)[:, None] * rng.uniform(1, 9, 4)),
    "one channel": lambda rng, n: walks(rng, n) * [0, 9, 0, 0],
    "swaying": lambda rng, n: 9 * np.sin(np.linspace(0, 1, n)[:, None] * rng.uniform(9, 90, 4)),
    "a trend": lambda rng, n: 10 * np.linspace(-1, 1, n)[:, None] * rng.normal(size=4),
}


@pytest.mark.parametrize("kind", DRIFTS)
@few
@given(seeds)
def test_drift_is_filtered_out_of_the_fit(kind, seed):
    X, A, S = mixture(seed, n_samples=8000)
    result = unmix.separate(X + DRIFTS[kind](np.random.default_rng(seed), len(X)))
    # Drift in one direction passes for part of a source whose column happens to lie near it.
    assert "drift" in codes(result) or kind in ("one channel", "a trend")
    assert quality(result, A, S) > 0.97


@few
@given(seeds)
def test_strong_drift_is_filtered_out_of_a_short_recording(seed):
    X, A, S = mixture(seed, n_samples=1000)
    result = unmix.separate(X + 5 * walks(np.random.default_rng(seed), len(X)))
    assert quality(result, A, S) > 0.95


@pytest.mark.parametrize("kind", DRIFTS)
@settings(max_examples=4)
@given(seeds)
def test_drift_is_filtered_from_under_sources_that_come_in_bursts(kind, seed):
    rng, t = np.random.default_rng(seed), np.arange(8000)
    loudness = [np.interp(t, t[::200], rng.random(40) ** 2) for _ in range(4)]
    S, A = standardised(rng.normal(size=(len(t), 4)) * np.transpose(loudness)), mixing(rng, 4, 4)
    assert quality(unmix.separate(S @ A.T + DRIFTS[kind](rng, len(t))), A, S) > 0.97


@pytest.mark.parametrize("kind", ["a label", "a jittery clock"])
def test_a_rising_side_channel_does_not_make_a_recording_a_sorted_table(kind):
    rng, (X, A, S) = np.random.default_rng(0), mixture(n_samples=8000)
    side = np.arange(len(X)) > 5000 if kind == "a label" else rng.uniform(1, 2, len(X)).cumsum()
    result = unmix.separate(np.column_stack([X + 8 * walks(rng, len(X)), side]))
    assert matched_correlation(S @ (result.unmixing[:, :4] @ A).T, S).min() > 0.97


@pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")  # two events may coincide
@few
@given(seeds, st.sampled_from([2, 4]), st.sampled_from([0.005, 0.02]))
def test_sparse_counts_are_not_glitches(seed, k, rate):
    rng = np.random.default_rng(seed)
    S, A = rng.poisson(rate, (5000, k)).astype(float), mixing(rng, k, k)
    result = unmix.separate(S @ A.T)
    assert "glitches" not in codes(result)
    assert quality(result, A, S) > 0.95


@few
@given(seeds, st.sampled_from([1, 2]))
def test_slow_sources_are_not_drift(seed, n_slow):
    _, A, S = mixture(seed, n_samples=2000)
    t = np.linspace(0, 1, len(S))
    S[:, :n_slow] = standardised(np.column_stack([np.sin(19 * t), np.sign(np.sin(47 * t))]))[
        :, :n_slow
    ]
    result = unmix.separate(S @ A.T)
    assert not codes(result)
    assert quality(result, A, S) > 0.99


@few
@given(seeds)
def test_slow_gaussian_sources_are_not_drift(seed):
    rng = np.random.default_rng(seed)
    S, A = autoregressive(rng, 10_000, [0.99, 0.8, 0]), mixing(rng, 3, 3)
    result = unmix.separate(S @ A.T)
    assert not codes(result)
    assert quality(result, A, S) > 0.98


@few
@given(seeds, st.sampled_from([[0, 0, 1, 0], [0, -1, 0, 0], [1, 1, 1, 1]]))
def test_sorting_a_table_changes_nothing(seed, key):
    X = mixture(seed)[0]
    plain, result = unmix.separate(X), unmix.separate(X[np.argsort(X @ key)])
    assert not codes(result)
    assert matched_correlation(result.transform(X), plain.transform(X)).min() > 0.999
    assert_allclose(
        *(sorted(c.leakage_db for c in fit.components) for fit in (plain, result)), atol=4
    )


@pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")
@few
@given(seeds)
def test_a_table_sorted_by_something_that_it_only_reflects_is_not_filtered(seed):
    rng = np.random.default_rng(seed)
    X, A, S = mixture(seed)
    result = unmix.separate(X[np.argsort(S @ rng.normal(size=4) + rng.normal(size=len(X)))])
    assert "drift" not in codes(result)
    assert quality(result, A, S) > 0.99


@pytest.mark.parametrize("rows", [np.s_[4500:], np.s_[:2000], np.s_[1000:1400]])
@pytest.mark.parametrize("offset", [0, 100])
def test_padding_and_a_stuck_recorder_are_left_out(rows, offset):
    X, A, S = mixture(k=8)
    X += offset
    X[rows] = 0
    result = unmix.separate(X)
    assert finding(result, "stuck").samples == tuple(range(len(X))[rows])
    assert quality(result, A, S) > 0.99


def test_sources_that_stand_still_by_nature_are_not_stuck():
    t = np.linspace(0, 1, 3000)
    S, A = np.sign(np.sin(t[:, None] * [31, 83])), mixture(k=2)[1]
    result = unmix.separate(S @ A.T)
    assert not codes(result)
    assert quality(result, A, S) > 0.99


@pytest.mark.parametrize("value", [1e9, 9.97e36])
def test_a_fill_value_that_swamps_the_rank_is_a_glitch(value):
    X, A, S = mixture()
    X[77] = value
    result = unmix.separate(X)
    assert codes(result) == {"glitches"}
    assert quality(result, A, S) > 0.99


@few
@given(seeds)
def test_drift_is_filtered_across_scattered_gaps(seed):
    rng = np.random.default_rng(seed)
    X, A, S = mixture(seed, n_samples=8000)
    X += 8 * walks(rng, len(X))
    X[rng.random(X.shape) < 0.07] = np.nan
    assert quality(unmix.separate(X), A, S) > 0.97


@few
@given(seeds, st.sampled_from([2000, 20_000]))
def test_noisy_waves_are_not_drift(seed, n_samples):
    rng, t = np.random.default_rng(seed), np.linspace(0, 8, n_samples)
    S = np.column_stack([np.sin(2 * t), np.sign(np.sin(3 * t)), 2 * (t % 1)])
    S, A = S + 0.2 * rng.standard_normal(S.shape), mixing(rng, 3, 3)
    result = unmix.separate(S @ A.T)
    assert not codes(result)
    assert quality(result, A, S) > 0.98


@pytest.mark.filterwarnings("ignore::unmix.SeparationWarning")
def test_random_walks_are_seldom_called_reliable():
    fits = [unmix.separate(walks(np.random.default_rng(seed), 4000)) for seed in range(15)]
    assert np.mean([c.verdict == "reliable" for fit in fits for c in fit.components]) < 0.1


@few
@given(seeds, st.sampled_from(["step", "fade"]), st.sampled_from(["auto", "fastica"]))
def test_a_gain_that_all_sources_share_is_evened_out(seed, kind, method):
    X, A, S = mixture(seed)
    t = np.linspace(0, 1, len(X))[:, None]
    X = X * (1 + 2 * (t > 0.4) if kind == "step" else 8**t)
    result = unmix.separate(X, method=method)
    assert codes(result) == {"gain"}
    assert quality(result, A, S) > (0.99 if method == "auto" else 0.97)
    assert_allclose(result.transform(X).std(axis=0), 1)
