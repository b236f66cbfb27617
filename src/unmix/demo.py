"""The demonstration's two examples. In both, rows are samples: ``X = S @ matrix``."""

from dataclasses import dataclass

import numpy as np

from unmix.blocks import Floats, Indices
from unmix.curve import kurtosis_curve
from unmix.metrics import match
from unmix.mixtures import level
from unmix.pipeline import separate
from unmix.whitening import whiten

TOY_MATRIX = np.array([[0.8, 0.5], [0.1, 0.4]])
TOY_SAMPLES, TOY_CYCLES = 500, 3

SOUND_MATRIX = np.array([[0.3, 0.7], [0.8, 0.2]])
RATE = 22_050
NAMES = ("melody", "siren")
MELODY_SECONDS, SIREN_SECONDS = 6, 4
TUNE = (0, 4, 7, 12, 9, 7, 4, 7, 5, 9, 12, 9, 7, 4, 2, 0)  # Semitones above middle C.
MIDDLE_C = 261.63


@dataclass(frozen=True, eq=False)
class Example:
    """Known sources, and the matrix that was found from their mixtures alone.

    The estimated sources are ``(mixtures - their mean) @ unmixing``.
    """

    sources: Floats
    matrix: Floats
    unmixing: Floats

    @property
    def mixtures(self) -> Floats:
        return self.sources @ self.matrix

    @property
    def estimates(self) -> Floats:
        return np.asarray((self.mixtures - self.mixtures.mean(axis=0)) @ self.unmixing)

    @property
    def order(self) -> Indices:
        """For each true source, the number of its estimate."""
        return match(self.estimates, self.sources)

    @property
    def correlations(self) -> Floats:
        """Of each true source with its estimate, with their signs."""
        return np.asarray(np.mean(self.sources * self.estimates[:, self.order], axis=0))

    @property
    def estimated_matrix(self) -> Floats:
        """The inverse of `unmixing`, with its rows in the true order and sign."""
        signs = np.sign(self.correlations)[:, None]
        return np.asarray(signs * np.linalg.inv(self.unmixing)[self.order])


def toy(seed: int = 0) -> Example:
    """A sine and uniform noise, separated by sphering and a search for the best angle."""
    sine = np.sin(2 * np.pi * TOY_CYCLES * np.arange(TOY_SAMPLES) / TOY_SAMPLES)
    noise = np.random.default_rng(seed).uniform(size=TOY_SAMPLES)
    sources = np.column_stack([level(sine), level(noise)])
    mixtures = sources @ TOY_MATRIX
    sphering = whiten(mixtures, "zca")
    angle = best_angle(sphering.transform(mixtures))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return Example(sources, TOY_MATRIX, sphering.matrix.T @ rotation)


def best_angle(V: Floats) -> float:
    """Where the kurtosis criterion of two sphered channels is greatest, in radians."""
    angles, criterion = kurtosis_curve(V)
    return float(angles[criterion.argmax()])


def sounds() -> Example:
    """A plucked melody and a shorter siren, separated by the default method."""
    melody, siren = _melody(), _siren()
    sources = np.column_stack([level(melody), level(np.pad(siren, (0, len(melody) - len(siren))))])
    return Example(sources, SOUND_MATRIX, separate(sources @ SOUND_MATRIX, rate=RATE).unmixing.T)


def _melody() -> Floats:
    note, age = np.divmod(np.arange(MELODY_SECONDS * RATE) / RATE, MELODY_SECONDS / len(TUNE))
    phase = 2 * np.pi * MIDDLE_C * 2 ** (np.take(TUNE, note.astype(int)) / 12) * age
    tone = np.sin(phase) + np.sin(2 * phase) / 2 + np.sin(3 * phase) / 4
    return np.asarray(tone * np.exp(-12 * age) * (1 - np.exp(-400 * age)))


def _siren() -> Floats:
    time = np.arange(SIREN_SECONDS * RATE) / RATE
    pitch = 1400 + 250 * np.sin(2 * np.pi * 0.5 * time)
    fade = np.minimum(1, 20 * np.minimum(time, SIREN_SECONDS - time))
    return np.asarray(fade * np.sin(2 * np.pi * np.cumsum(pitch) / RATE))
