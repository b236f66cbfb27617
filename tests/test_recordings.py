"""The library on real recordings."""

import mne
import numpy as np
import pandas
import pytest
from scipy.signal import find_peaks
from signals import codes, finding

import unmix


def read_eeg(path):
    return mne.io.read_raw(path, preload=True, verbose="error")


def count_beats(source):
    size = np.abs(source)
    return len(find_peaks(size, height=size.max() / 2, distance=50)[0])


@pytest.mark.parametrize("method", ["auto", "fastica"])
def test_both_hearts_are_found(shared_data, method):
    X = np.loadtxt(shared_data / "ecg" / "foetal_ecg.dat")[:, 1:]
    assert {14, 22} <= set(map(count_beats, unmix.separate(X, method=method).transform(X).T))


@pytest.mark.parametrize("method", ["auto", "fastica"])
def test_the_blink_is_found(shared_data, method):
    X = read_eeg(shared_data / "eeg" / "eeglab_data.set").filter(1, None, verbose="error")
    X = X.get_data().T
    result = unmix.separate(X, method=method)
    likeness = np.abs(np.corrcoef(X[:, 0], result.transform(X).T)[0, 1:])
    blink = likeness.argmax()
    assert likeness[blink] > 0.75
    assert result.mixing[:, blink].argmax() == 0
    assert result.components[blink].excess_kurtosis > 20


def test_an_eeg_with_only_mild_drift_is_not_filtered(shared_data):
    X = read_eeg(shared_data / "eeg" / "eeglab_data.set").get_data().T
    result = unmix.separate(X)
    assert result.cutoff is None
    assert np.abs(np.corrcoef(X[:, 0], result.transform(X).T)[0, 1:]).max() > 0.8


def test_the_glitches_of_a_headset_are_found(shared_data):
    X = np.loadtxt(shared_data / "eeg" / "eeg-eye-state.csv", delimiter=",", skiprows=1)[:, :14]
    for highpass in (None, 1):
        result = unmix.separate(X, rate=128, highpass=highpass)
        assert finding(result, "glitches").samples == (898, 10386, 11509, 13179)


def test_the_published_gene_modules_are_found_in_any_order(shared_data):
    X, modules = (
        pandas.read_csv(shared_data / "genes" / name, index_col=0)
        for name in ("X.csv.gz", "M.csv.gz")
    )
    for rows in (X, X.sample(frac=1, random_state=0)):
        result = unmix.separate(rows, 100)
        likeness = unmix.metrics.matched_correlation(result.transform(X), modules.loc[X.index])
        assert np.sum(likeness > 0.7) >= 64
        assert "glitches" not in codes(result)
