"""A room: within frames that outlast its echoes, each frequency is a mix with its own matrix."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmix.audio.filters import Responses
from unmix.audio.iva import Products, descend, identity, sweep
from unmix.audio.spectra import Complexes, hann, quantiles, say, stft
from unmix.blocks import Floats

# Long frames are few, and half this overlap loses about 1 dB.
OVERLAP = 4
# The recording's ends are faded over this share of a frame.
FADE = 0.05
# The bins within a band this wide have one variance. No stage below needs finer detail.
BAND_HZ = 16
# At first a source has one variance for all frequencies, which sorts the bins into sources. It is
# found in so many steps from so many bands, and the others follow in so many sweeps.
SORTING_STEPS, SORTING_BANDS, SWEEPS = 20, 160, 12
# Then it follows harmonics. Steps to take, with the variance averaged over so many hertz, and this
# much of it over all frequencies.
STAGES = ((5, 300, 0.2), (8, 48, 0.02))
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

    W = _sort(products, weights, width)
    for n_steps, hertz, overall in STAGES:
        reach = 2 * int(hertz * bins_per_hertz / width / 2)
        W = descend(products, W, partial(_variances, weights, reach, overall), n_steps)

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


def _sort(products: Products, weights: Floats, width: int) -> Complexes:
    """W for variances that all bands share, which have `width` bins and these weights."""
    bands, counts = quantiles(weights, SORTING_BANDS)
    k, some = products.k, Products(products.values[bands], products.k)
    shared = partial(_shared, counts.astype(np.float32) / SORTING_BANDS)
    W = descend(some, identity(k, len(bands) * width, np.complex64), shared, SORTING_STEPS)
    V = products.covariances(shared(some.powers(W)))
    W = identity(k, len(weights) * width, np.complex64)
    for _ in range(SWEEPS if k > 2 else 1):  # One sweep solves a single pair exactly.
        W = sweep(W, V)
    return W


def _shared(weights: Floats, powers: Floats) -> Floats:
    return np.tensordot(weights, powers, 1)[None] + QUIETEST


def _variances(weights: Floats, reach: int, overall: float, powers: Floats) -> Floats:
    """Partly shared, and else a triangular mean over the bands within `reach`."""
    triangle = np.bartlett(2 * reach + 3)[1:-1].astype(np.float32) * ((1 - overall) / (reach + 1))
    padded = powers[np.pad(np.arange(len(powers)), reach, "symmetric")]
    near = sliding_window_view(padded.reshape(len(padded), -1), len(triangle), axis=0) @ triangle
    return np.asarray(
        near.reshape(powers.shape) + overall * _shared(weights, powers) + (1 - overall) * QUIETEST
    )
