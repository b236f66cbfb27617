import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scalp import NAMES, RATE, channels, scene
from signals import seeds

import unmix

BRAIN, BLINKS, HEART = scene()
X = channels(BRAIN, BLINKS, HEART)


def fit(samples, **options):
    return unmix.separate(samples, rate=RATE, highpass=1, channels=NAMES, **options)


def carrier(result, samples, truth):
    return int(np.abs(np.corrcoef(truth, result.transform(samples).T)[0, 1:]).argmax())


@pytest.mark.parametrize("method", ["auto", "fastica"])
@pytest.mark.parametrize("n_blinks", [2, 12, 45])
def test_blinks_and_beats_are_chosen_and_nothing_else(method, n_blinks):
    brain, blinks, heart = scene(1, n_blinks)
    samples = channels(brain, blinks, heart)
    result = fit(samples, method=method)
    eye, beat = (carrier(result, samples, truth) for truth in (blinks, heart))
    found = unmix.find_artefacts(result, samples, "Fp1")
    assert found.components == (eye,)
    assert found.matches[0].events == n_blinks
    assert unmix.find_artefacts(result, samples, heart).components == (beat,)
    both = unmix.find_artefacts(result, samples, {"EOG": blinks, "ECG": -heart})
    assert set(both.components) == {eye, beat}


@settings(max_examples=5)
@given(seeds)
def test_brain_activity_stays_however_well_it_correlates(seed):
    brain = scene(seed)[0]
    result = fit(brain, method="fastica")
    found = unmix.find_artefacts(result, brain, NAMES)
    assert max(abs(match.correlation) for match in found.matches) > 0.9
    assert found.components == ()


@settings(max_examples=5)
@given(st.sampled_from([1e-6, -1e-3, 1e4]), st.floats(-1e4, 1e4))
def test_units_polarity_and_offset_do_not_matter(gain, offset):
    samples = gain * (X + offset)
    result = fit(samples, method="fastica")
    assert unmix.find_artefacts(result, samples, 0).components == (
        carrier(result, samples, BLINKS),
    )


@pytest.mark.parametrize("rows", [[3000], [900, 3000, 3500, 7000]])
@pytest.mark.parametrize("column", [0, 2, 6], ids=["followed", "another", "outside the fit"])
def test_glitches_neither_hide_blinks_nor_pass_for_them(column, rows):
    spoilt = np.column_stack([X, BLINKS + BRAIN[:, 0] + np.random.default_rng(0).random(len(X))])
    spoilt[rows, column] = 1e6 * np.arange(1, len(rows) + 1)
    result = fit(X, method="fastica")
    like = {"eye": spoilt[:, 6 if column == 6 else 0]}
    assert unmix.find_artefacts(result, spoilt[:, :6], like).components == (
        carrier(result, X, BLINKS),
    )


def test_missing_and_invalid_samples_are_no_evidence():
    result = fit(X, method="fastica")
    holed = np.where(np.arange(len(X))[:, None] % 1000 == 0, np.nan, X)
    assert unmix.find_artefacts(result, holed, "Fp1").components == (carrier(result, X, BLINKS),)
    assert unmix.find_artefacts(result, X, "Fp1", valid=BLINKS < 1).components == ()


@pytest.mark.parametrize("every", [8, 40])
def test_the_filter_bridges_short_gaps(every):
    result = fit(X, method="fastica")
    holed = np.where(np.arange(len(X))[:, None] % every == 0, np.nan, X)
    whole, found = (unmix.find_artefacts(result, x, "Fp1").matches[0] for x in (X, holed))
    assert (found.component, found.events) == (whole.component, whole.events)
    assert found.prominence == pytest.approx(whole.prominence, rel=0.2)


def test_a_channel_that_the_fit_left_out_may_be_missing():
    holed = np.where((np.arange(6) == 3) & (np.arange(len(X))[:, None] > 100), np.nan, X)
    result = fit(holed, method="fastica")
    assert unmix.find_artefacts(result, holed, "Fp1").components == (carrier(result, X, BLINKS),)


def test_gaps_in_a_channel_that_the_fit_left_out_hide_no_blinks():
    flat = np.where(np.arange(6) == 3, 0, X)
    holed = np.where((np.arange(6) == 3) & (BLINKS[:, None] > 0.1 * BLINKS.max()), np.nan, flat)
    result = fit(flat, method="fastica")
    assert unmix.find_artefacts(result, holed, "Fp1").components == (carrier(result, X, BLINKS),)


@pytest.mark.parametrize(
    ("like", "cause"),
    [
        ("Fz", "Fp1, Fp2"),
        (6, "0 to 5"),
        (BLINKS[1:], "mapping"),
        ({"EOG": BLINKS[1:]}, "7,680 samples"),
        ({"EOG": np.ones(len(X))}, "EOG never varies"),
        ({"EOG": np.full(len(X), np.nan)}, "no samples"),
    ],
)
def test_a_bad_reference_is_named(like, cause):
    with pytest.raises(unmix.InputError, match=cause):
        unmix.find_artefacts(fit(X, method="fastica"), X, like)
