"""The library on real recordings."""

import mne
import numpy as np
import pytest
from scipy.signal import find_peaks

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
