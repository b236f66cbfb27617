"""How much outputs have in common, measured on the same short frames whatever model made them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmix.audio.spectra import Complexes, contours, frame_length, say, stft
from unmix.blocks import Floats

FRAME_SECONDS = 0.032
# These measures should follow what is heard, so loud bins have more say here than in a fit.
SAY_ROOT = 2
# An output this far below the others in a bin, or below its own mean in a frame, counts as silent.
SILENT = 1e-3


@dataclass(frozen=True, eq=False)
class Dependence:
    """The measures of k outputs, from their spectra of (bins, k, frames)."""

    spectra: Complexes

    @classmethod
    def of(cls, y: Floats, rate: float, most_frames: float = math.inf) -> "Dependence":
        return cls(stft(y, frame_length(FRAME_SECONDS, rate), 2, most_frames))

    @property
    def n_frames(self) -> int:
        return int(self.spectra.shape[-1])

    @cached_property
    def coherence(self) -> float:
        """How much of some output is a delayed copy of another.

        Only the imaginary part counts. No plain mix has any, however noisy it is.
        """
        cross = self.spectra @ self.spectra.conj().mT
        own = cross.diagonal(axis1=1, axis2=2).real
        total = own.sum(axis=1)
        own = own + SILENT * (total[:, None] + SILENT * total.mean())
        return float(self._over_bins(cross.imag**2 / own[:, None] / own[..., None]).max())

    @cached_property
    def overlap(self) -> float:
        """The mean log cosine of two outputs' amplitudes in a bin: 0 if they sound together."""
        logs = self._over_bins(np.log(_cosines(np.sqrt(self._contours[0] + SILENT**2))))
        return float(logs.sum() / (logs.size - len(logs)))

    @cached_property
    def likeness(self) -> Floats:
        """The correlation between each two outputs' levels in a bin, in decibels, as (k, k)."""
        levels = np.log(self._contours[0] + SILENT)
        return self._over_bins(_cosines(levels - levels.mean(axis=2, keepdims=True)))

    @property
    def sounding(self) -> float:
        """The share of the frames in which some output is not silent."""
        powers, levels = self._contours
        return float(np.mean(np.tensordot(say(levels, SAY_ROOT), powers, 1).max(axis=0) > SILENT))

    @cached_property
    def _contours(self) -> tuple[Floats, Floats]:
        return contours(self.spectra)

    def _over_bins(self, pairs: Floats) -> Floats:
        """The weighted mean of (bins, k, k), with zeros on its diagonal."""
        mean = np.tensordot(say(self._contours[1], SAY_ROOT), pairs, 1)
        return np.asarray(mean * (1 - np.eye(len(mean))))


def _cosines(rows: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(rows, rows)) + SILENT
    return np.asarray(rows @ rows.mT / lengths[:, None] / lengths[..., None])
