"""The inputs that the benchmarks run on, each as float64 (n_samples, n_channels)."""

from functools import partial
from pathlib import Path

import mne
import numpy as np
from PIL import Image

DATA = Path(__file__).parents[2] / "shared" / "data"


def synthetic(n_channels, n_samples, seed=0):
    """Laplace, uniform and Student t(6) sources in turn, under a Gaussian mixing matrix."""
    rng = np.random.default_rng(seed)
    draws = [rng.laplace, partial(rng.uniform, -1, 1), partial(rng.standard_t, 6)]
    sources = np.column_stack([draws[i % 3](size=n_samples) for i in range(n_channels)])
    return sources / sources.std(axis=0) @ rng.standard_normal((n_channels, n_channels)).T


def eeg(name):
    """An EEG in microvolts, high-passed at 1 Hz."""
    raw = mne.io.read_raw(DATA / "eeg" / name, preload=True, verbose="error")
    return np.ascontiguousarray(raw.filter(1, None, verbose="error").get_data().T * 1e6)


def foetal_ecg():
    return np.ascontiguousarray(np.loadtxt(DATA / "ecg" / "foetal_ecg.dat")[:, 1:])


def patches(n_patches=100_000, side=8, seed=0):
    """Square patches from random places in the pictures."""
    rng = np.random.default_rng(seed)
    pictures = np.stack([Image.open(path) for path in sorted((DATA / "images").glob("*.png"))])
    windows = np.lib.stride_tricks.sliding_window_view(pictures, (side, side), axis=(1, 2))
    places = tuple(rng.integers(size, size=n_patches) for size in windows.shape[:3])
    return windows[places].reshape(n_patches, -1).astype(np.float64)


SMALL = {
    "2 x 500": partial(synthetic, 2, 500),
    "4 x 10,000": partial(synthetic, 4, 10_000),
    "foetal ECG": foetal_ecg,
}
LARGE = {
    f"{k} x {n:,}": partial(synthetic, k, n)
    for k, n in [(8, 1_000_000), (32, 300_000), (64, 300_000), (128, 200_000)]
}
REAL = {
    "EEGLAB EEG": partial(eeg, "eeglab_data.set"),
    "PhysioNet EEG": partial(eeg, "S088R10.edf"),
    "image patches": patches,
}
