"""A room: within frames that outlast its echoes, each frequency is a mix with its own matrix."""

from functools import partial

import numpy as np

from unmix.audio.filters import Responses
from unmix.audio.iva import Products, descend
from unmix.audio.spectra import Complexes, hann, say, stft
from unmix.blocks import Floats

# Long frames are few, and half this overlap loses about 1 dB.
OVERLAP = 4
# The recording's ends are faded over this share of a frame.
FADE = 0.05
# The bins within a band this wide have one variance. No stage below needs finer detail.
BAND_HZ = 16
# Steps to take, with a source's variance averaged over so many hertz, and this much of it over all
# frequencies. The first stage sorts the bins into sources, and the later ones follow harmonics.
STAGES = ((20, 0, 1.0), (5, 300, 0.2), (8, 48, 0.02))
# No variance is below this share of the mean: what is left there is echo that outlasts the frame.
QUIETEST = 1e-3
# A direction this far below its bin, or a bin below the mean, holds only float32's rounding.
EMPTY_DIRECTION, EMPTY_BIN = 1e-6, 1e-12


def fit_room(x: Floats, rate: float, k: int, frame: int) -> Responses:
    """Find k outputs in the microphones `x`, of (p, samples) in float32."""
    spectra = stft(_faded(x, int(frame * FADE)), frame, OVERLAP)
    n_bins, bins_per_hertz = len(spectra), frame / rate
    width = max(1, round(BAND_HZ * bins_per_hertz))
    spectra = np.pad(spectra, [(0, -n_bins % width), (0, 0), (0, 0)], "edge")
    sphering, inverse, levels = _sphere(spectra, k)
    spectra = sphering.astype(np.complex64) @ spectra
    products = Products.of(spectra, len(spectra) // width)
    weights = say(levels.reshape(-1, width).mean(axis=1))

    W: Complexes = np.repeat(np.eye(k, dtype=np.complex64)[:, :, None], len(spectra), axis=2)
    for n_steps, hertz, overall in STAGES:
        span = 1 + 2 * int(hertz * bins_per_hertz / width / 2)
        W = descend(products, W, partial(_variances, weights, span, overall), n_steps)

    rotation = W.transpose(2, 0, 1).astype(np.complex128)
    unmixing, mixing = rotation @ sphering, inverse @ np.linalg.inv(rotation)
    return Responses.whole(unmixing[:n_bins].transpose(1, 2, 0), mixing[:n_bins].transpose(1, 2, 0))


def _faded(x: Floats, length: int) -> Floats:
    """A recording starts and stops at once in all microphones, as no sound in the room can."""
    ramp, x = hann(2 * length)[:length], x.copy()
    x[:, :length] *= ramp
    x[:, x.shape[1] - length :] *= ramp[::-1]
    return x


def _sphere(spectra: Complexes, k: int) -> tuple[Complexes, Complexes, Floats]:
    """In each bin: the map to k white principal components, its inverse, and the total power."""
    covariance = (spectra @ spectra.conj().mT).astype(np.complex128) / spectra.shape[-1]
    variances, directions = np.linalg.eigh(covariance)
    levels = variances.sum(axis=1)
    floor = EMPTY_DIRECTION * levels + EMPTY_BIN * levels.mean()
    spread = np.sqrt(np.maximum(variances, floor[:, None]))[:, None, -k:]
    return (directions[..., -k:] / spread).conj().mT, directions[..., -k:] * spread, levels


def _variances(weights: Floats, span: int, overall: float, powers: Floats) -> Floats:
    variances = np.tensordot(weights, powers, 1)[None]
    if overall < 1:
        nearby = _moving_mean(_moving_mean(powers, span), span)
        variances = overall * variances + (1 - overall) * nearby
    return np.asarray(variances + QUIETEST)


def _moving_mean(powers: Floats, span: int) -> Floats:
    """Over an odd number of neighbouring bands."""
    padded = np.pad(powers, [(span // 2 + 1, span // 2), (0, 0), (0, 0)], "symmetric")
    sums = np.cumsum(padded, axis=0)
    return (sums[span:] - sums[:-span]) / span
