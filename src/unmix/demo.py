"""Two made-up sounds for the demonstration, and how well they came back."""

import numpy as np
from numpy.typing import NDArray

from unmix.mixtures import level

RATE = 22_050
SECONDS = 6
MATRIX = np.array([[0.3, 0.7], [0.8, 0.2]])
NAMES = ("melody", "siren")
TUNE = (0, 4, 7, 12, 9, 7, 4, 7, 5, 9, 12, 9, 7, 4, 2, 0)  # Semitones above middle C.
MIDDLE_C = 261.63


def sounds() -> NDArray[np.float64]:
    """A plucked melody and a siren, as two columns of unit variance."""
    time = np.arange(SECONDS * RATE) / RATE
    return np.column_stack([level(_melody(time)), level(_siren(time))])


def _melody(time: NDArray[np.float64]) -> NDArray[np.float64]:
    note, age = np.divmod(time, SECONDS / len(TUNE))
    phase = 2 * np.pi * MIDDLE_C * 2 ** (np.take(TUNE, note.astype(int)) / 12) * age
    tone = np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 4
    return np.asarray(tone * np.exp(-12 * age) * (1 - np.exp(-400 * age)))


def _siren(time: NDArray[np.float64]) -> NDArray[np.float64]:
    pitch = 1400 + 250 * np.sin(2 * np.pi * 0.5 * time)
    fade = np.minimum(1, 20 * np.minimum(time, SECONDS - time))
    return np.asarray(fade * np.sin(2 * np.pi * np.cumsum(pitch) / RATE))


def line_up(
    truth: NDArray[np.float64], estimate: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each true source, the estimate that follows it best, and their signed correlation."""
    count = truth.shape[1]
    correlation = np.corrcoef(truth, estimate, rowvar=False)[:count, count:]
    order = np.abs(correlation).argmax(axis=1)
    return order, correlation[np.arange(count), order]
