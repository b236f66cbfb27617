"""How much outputs have in common, measured on the same short frames whatever model made them."""

import numpy as np

from unmix.audio.spectra import contours, frame_length, say, stft
from unmix.blocks import Floats

FRAME_SECONDS = 0.032
# These measures should follow what is heard, so loud bins have more say here than in a fit.
SAY_ROOT = 2
# An output this far below the others in a bin, or below its own mean in a frame, counts as silent.
SILENT = 1e-3
# Plain mixes reach a tenth of this coherence, and rooms start at four times it.
PLAIN_COHERENCE = 0.02
# By chance, independent outputs have a coherence of up to this much over the number of frames.
CHANCE_COHERENCE = 2


def are_coherent(y: Floats, rate: float) -> bool:
    """Whether some output holds a delayed copy of another.

    Only the imaginary part of their coherence counts. No plain mix has any, however noisy it is.
    """
    spectra = stft(y, frame_length(FRAME_SECONDS, rate), 2)
    cross = spectra @ spectra.conj().mT
    own = cross.diagonal(axis1=1, axis2=2).real
    total = own.sum(axis=1)
    own = own + SILENT * (total[:, None] + SILENT * total.mean())
    coherence = np.tensordot(say(total, SAY_ROOT), cross.imag**2 / own[:, None] / own[..., None], 1)
    chance = CHANCE_COHERENCE / spectra.shape[-1]
    return bool(np.triu(coherence, 1).max() > PLAIN_COHERENCE + chance)


def overlap(y: Floats, rate: float) -> float:
    """The mean log cosine between two outputs' amplitudes in a bin: 0 if they sound together."""
    powers, weights = _powers(y, rate)
    cosines = _cosines(np.sqrt(powers + SILENT**2))
    return float(np.tensordot(weights, np.log(cosines), 1)[np.triu_indices(len(y), 1)].mean())


def likeness(y: Floats, rate: float) -> Floats:
    """The correlation between each two outputs' levels in a bin, in decibels, as (k, k).

    The diagonal is zero.
    """
    powers, weights = _powers(y, rate)
    levels = np.log(powers + SILENT)
    correlations = _cosines(levels - levels.mean(axis=2, keepdims=True))
    return np.asarray(np.tensordot(weights, correlations, 1) * (1 - np.eye(len(y))))


def _powers(y: Floats, rate: float) -> tuple[Floats, Floats]:
    powers, levels = contours(y, frame_length(FRAME_SECONDS, rate))
    return powers, say(levels.sum(axis=1), SAY_ROOT)


def _cosines(rows: Floats) -> Floats:
    rows = rows / (np.linalg.norm(rows, axis=2, keepdims=True) + SILENT)
    return np.asarray(rows @ rows.mT)
