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


# The Gaussian mixtures among Bach and Jordan's (2002) densities: weights, means and deviations.
GAUSSIAN_MIXTURES = {
    "g": ([1, 1], [-0.5, 0.5], 0.15),
    "h": ([1, 1], [-0.5, 0.5], 0.4),
    "i": ([1, 1], [-0.5, 0.5], 0.5),
    "j": ([1, 3], [-0.5, 0.5], 0.15),
    "k": ([1, 2], [-0.7, 0.5], 0.4),
    "l": ([1, 2], [-0.7, 0.5], 0.5),
    "m": ([1, 2, 2, 1], [-1, -0.33, 0.33, 1], 0.16),
    "n": ([1, 2, 2, 1], [-1, -0.2, 0.2, 1], [0.2, 0.3, 0.3, 0.2]),
    "o": ([1, 2, 2, 1], [-0.7, -0.2, 0.2, 0.7], [0.2, 0.3, 0.3, 0.2]),
    "p": ([1, 1, 2, 1], [-1, 0.3, -0.3, 1.1], 0.2),
    "q": ([1, 3, 2, 0.5], [-1, -0.2, 0.3, 1], [0.2, 0.3, 0.2, 0.2]),
    "r": ([1, 2, 2, 1], [-0.8, -0.2, 0.2, 0.5], [0.22, 0.3, 0.3, 0.2]),
}


def gaussian_mixture(weights, means, deviations, rng, n):
    part = rng.choice(len(weights), n, p=np.divide(weights, sum(weights)))
    return rng.normal(np.take(means, part), np.broadcast_to(deviations, len(means))[part])


DENSITIES = {
    "a": lambda rng, n: rng.standard_t(3, n),
    "b": lambda rng, n: rng.laplace(size=n),
    "c": lambda rng, n: rng.uniform(size=n),
    "d": lambda rng, n: rng.standard_t(5, n),
    "e": lambda rng, n: rng.exponential(size=n),
    "f": lambda rng, n: rng.laplace(rng.choice([-1, 1], n), 0.5 / np.sqrt(2)),
} | {name: partial(gaussian_mixture, *shape) for name, shape in GAUSSIAN_MIXTURES.items()}


def bach_jordan(k, n_samples, seed):
    """Channels and their mixing matrix, for standardised sources of densities drawn at random."""
    rng = np.random.default_rng([seed, k, n_samples])
    names = rng.choice(list(DENSITIES), k)
    sources = np.column_stack([DENSITIES[name](rng, n_samples) for name in names])
    mixing = rng.standard_normal((k, k))
    return sources / sources.std(axis=0) @ mixing.T, mixing


def recording(p, n, dtype=np.float64, order="C", k=None):
    """Skewed, two-peaked and heavy-tailed sources of several colours; noise on spare channels."""
    rng, k = np.random.default_rng(p), k or p
    sources = np.column_stack([DENSITIES["efbk"[i % 4]](rng, n) for i in range(k)])
    sources += np.linspace(-0.5, 0.5, k) * np.roll(sources, 1, axis=0)
    X = sources @ rng.standard_normal((k, p)) + (k < p) * 0.3 * rng.standard_normal((n, p))
    return np.asarray(X + 5, dtype, order)
