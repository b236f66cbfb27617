"""The filters that take the microphones to a source as one of them hears it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy import fft

from unmix.audio.spectra import Complexes, hann, power, quick_size, rfft
from unmix.blocks import Blocks, Floats, Indices

# Convolution runs on transforms of about this many filter lengths, but no fewer samples than this.
FILTERS_PER_TRANSFORM, SHORTEST_TRANSFORM = 5, 1 << 12


@dataclass(frozen=True)
class Responses:
    """A model of p microphones and k sources, as frequency responses on the last axis.

    `unmixing` (k, p) takes the microphones to k outputs, and `mixing` (p, k) takes each back.
    Source n owns ``shares[n, j]`` of output j. A plain mix has one bin, and a frame of one sample.
    """

    unmixing: Complexes
    mixing: Complexes
    shares: Floats

    @classmethod
    def whole(cls, unmixing: Complexes, mixing: Complexes) -> "Responses":
        """Each source owns one output."""
        k, _, n_bins = unmixing.shape
        return cls(unmixing, mixing, np.repeat(np.eye(k)[:, :, None], n_bins, axis=2))

    @property
    def frame(self) -> int:
        return max(1, 2 * self.unmixing.shape[-1] - 2)

    def between(self, before: Floats, after: Floats) -> "Responses":
        """For other channels, which `before` takes to these microphones and `after` takes back."""
        unmixing, mixing = before.T @ self.unmixing, np.tensordot(after, self.mixing, 1)
        return replace(self, unmixing=unmixing, mixing=mixing)

    def realigned(self, order: Indices) -> "Responses":
        """With the outputs in another order in each bin, given as (k, bins)."""
        unmixing = np.take_along_axis(self.unmixing, order[:, None], axis=0)
        return Responses.whole(unmixing, np.take_along_axis(self.mixing, order[None], axis=1))

    def ordered(self, order: Indices) -> "Responses":
        """With the sources, and their outputs, in this order."""
        return Responses(self.unmixing[order], self.mixing[:, order], self.shares[order][:, order])

    def heard(self, x: Floats) -> Floats:
        """The sources in (p, samples), as the first microphone hears them."""
        return filtered(self.taps(self.shares, [0] * len(self.shares)), x)

    def taps(self, shares: Floats, microphones: Iterable[int]) -> Floats:
        """Filters to these microphones, as (microphones, p, lags about zero).

        `shares` of the outputs are (k, bins), or have a first axis with a row for each microphone.

        Multiplying windowed frames by a response is, averaged over where the frames fall, this
        filter: the periodic impulse response, tapered by the window's autocorrelation.
        """
        gains = shares * self.mixing[list(microphones)]
        periodic = fft.irfft(np.einsum("njf,jpf->npf", gains, self.unmixing), self.frame)
        taper = fft.irfft(power(fft.rfft(hann(self.frame), 2 * self.frame)))
        lags = np.arange(1 - self.frame, self.frame)
        return np.asarray(periodic[..., lags] * (taper[lags] / taper[0]))


def convolve(taps: Floats, samples: Blocks) -> Blocks:
    """Lazily filter the samples, with no delay, as if silence came before and after them."""
    reach, dtype = taps.shape[-1] // 2, samples.like.dtype
    if not reach:
        return samples.map(lambda x, matrix: matrix @ x, taps[..., 0])
    useful = np.clip(samples.n_samples + 2 * reach, 4 * reach, FILTERS_PER_TRANSFORM * 2 * reach)
    size = quick_size(max(useful, SHORTEST_TRANSFORM))
    step, response = size - 2 * reach, rfft(taps.astype(dtype), size) * size**0.5

    def read(start: int, stop: int) -> Floats:
        first, last = max(start - reach, 0), min(stop + reach, samples.n_samples)
        x = np.pad(samples.read(first, last), [(0, 0), (first - start + reach, 0)])
        y = np.empty((len(taps), stop - start), dtype)
        for at in range(0, stop - start, step):
            spectrum = (response * rfft(x[:, at : at + size], size)).sum(axis=1)
            whole = fft.irfft(spectrum, size, norm="ortho")[:, 2 * reach :]
            y[:, at : at + step] = whole[:, : stop - start - at]
        return y

    like = np.empty((len(taps), 0), dtype)
    return replace(samples, read=read, like=like, overlap=samples.overlap + 2 * reach)


def filtered(taps: Floats, x: Floats) -> Floats:
    """Filter the whole of (p, samples), in its own precision."""
    samples = Blocks(lambda start, stop: x[:, start:stop], x[:, :0], x.shape[1])
    return np.asarray(convolve(taps, samples).read(0, samples.n_samples))
