from dataclasses import replace

import array_api_strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from signals import mixture, seeds

import unmix
from unmix.blocks import Blocks, to_host
from unmix.filtering import high_pass


def filtered(X, cutoff, **layout):
    blocks = high_pass(replace(Blocks.of(X), **layout), cutoff)
    return to_host(blocks.collect(blocks.like.dtype)).T


def test_the_amplitude_is_halved_at_the_cutoff():
    waves = np.sin(2 * np.pi * np.arange(20_000)[:, None] * [0.0005, 0.005, 0.05])
    gains = filtered(waves, 0.005)[2000:-2000].std(axis=0) / waves.std(axis=0)
    assert_allclose(gains, [0, 0.5, 1], atol=0.015)


@given(seeds, st.integers(1000, 100_000), st.sampled_from([np, array_api_strict]))
def test_each_stretch_is_filtered_by_itself_however_blocks_fall(seed, block_bytes, xp):
    X, breaks = mixture(seed)[0], np.array([1, 700, 720, 3000])
    expected = np.vstack([filtered(part, 0.02) for part in np.split(X, breaks)])
    found = filtered(xp.asarray(X), 0.02, breaks=breaks, block_bytes=block_bytes)
    assert_allclose(found, expected, atol=1e-10)


def test_the_fit_is_filtered_but_the_transform_is_not():
    X, A, _ = mixture()
    X = X + np.linspace(0, 1, len(X))[:, None] ** [1, 2, 3, 4] * 100
    result = unmix.separate(X, highpass=1, rate=100)
    assert unmix.metrics.amari_error(result.unmixing, A) < 0.1
    assert_allclose(result.transform(X), (X - X.mean(axis=0)) @ result.unmixing.T, atol=1e-9)


def test_rows_marked_invalid_have_no_say():
    X = mixture()[0]
    valid = np.random.default_rng(0).random(len(X)) > 0.2
    spoilt = np.where(valid[:, None], X, 1e6)
    expected = unmix.separate(X[valid], method="fastica").mixing
    assert_allclose(
        unmix.separate(spoilt, method="fastica", valid=valid).mixing, expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"highpass": 1}, "rate"),
        ({"highpass": 60, "rate": 100}, "50 Hz"),
        ({"highpass": 1, "rate": 100, "ordered": False}, "not in order"),
        ({"valid": [1, 2]}, "booleans"),
        ({"valid": np.zeros(5000, bool)}, "nothing to fit"),
        ({"breaks": [0.5]}, "row numbers"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(unmix.InputError, match=cause):
        unmix.separate(mixture()[0], **options)
