"""The directions that hold only the sensors' noise.

If a filter G spheres the channels and their noise has variances Ψ, the eigenvalues of G Ψ Gᵀ are
the shares of noise in its principal directions: all near 1 on the floor, and less where there is a
source. The eigenvectors with the least are the filters that weight each channel by its noise.

Equal eigenvalues are no proof of noise, so a floor is dropped only if it is flat, lies well below
the rest, and shows no trace of a source. Otherwise all is kept.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmix.blocks import Blocks, Floats, namespace, row_lengths, unit_rows
from unmix.mapping import project
from unmix.noise import MARGIN, by_channel, has_shape, has_spectrum, memory
from unmix.sphering import Whitening

# Sources have at least this many times the floor's variance. A small floor can be flat by chance,
# and must be deeper by 1 + CHANCE / (spare degrees of freedom)², and more under FEW_SAMPLES.
GAP, CHANCE, FEW_SAMPLES = 2, 100, 2000
# Before the noise is fitted or its memory known, a floor may be this much more uneven.
ROUGHNESS = 5
# Up to this share of the directions under the gap may prove to be faint sources, and are kept.
FAINT_SHARE = 0.25
# The noise levels settle in a few of Newton's steps, if there is a floor.
MAX_STEPS, SETTLED = 10, 1e-3
# Only a floor this far down may be taken for rounding errors, which are not Gaussian.
ROUNDING_GAP = 1e3
# No channel of wide data is trusted to have less noise than this share of its deviation.
LEAST_NOISE = 1e-3
# Until their channels are weighted, only directions this far above the floor are surely sources.
PLAIN_GAP = 10


@dataclass(frozen=True, eq=False)
class _Floor:
    """A model of the noise, in which the `size` directions with most of it hold nothing else.

    The noise has one level or, if `n_levels` is more, one for each channel. `filters` are G √Ψ. The
    eigenvalues of G Ψ Gᵀ are `shares`, largest first, and `axes` has their directions as rows.
    """

    size: int
    n_levels: int
    filters: Floats
    shares: Floats
    axes: Floats

    @classmethod
    def fitted(cls, size: int, filters: Floats, n_levels: int) -> "_Floor":
        """Flatten the floor by scaling each channel's noise, unless there is one level for all."""
        for _ in range(MAX_STEPS):
            shares, vectors = np.linalg.eigh(filters @ filters.T)
            shares = np.maximum(shares, np.finfo(float).eps * shares[-1])
            floor = cls(size, n_levels, filters, shares[::-1], vectors.T[::-1])
            if n_levels == 1:
                break
            loadings = floor.loadings
            step = by_channel(loadings, np.diag(floor.variances - 1))
            if np.abs(step * np.sum(loadings**2, axis=0)).max() < SETTLED:
                break
            filters = filters * np.sqrt(np.clip(1 + step, 1 / ROUGHNESS, ROUGHNESS))
        return floor

    @property
    def rows(self) -> Floats:
        return self.axes[: self.size]

    @property
    def gap(self) -> float:
        """How many times the floor's variance the next direction has."""
        return float(self.shares[self.size - 1] / self.shares[self.size])

    @property
    def variances(self) -> Floats:
        """Along each of the floor's rows, as a multiple of their mean. They rise."""
        variances = 1 / self.shares[: self.size]
        return variances / float(variances.mean())

    @property
    def loadings(self) -> Floats:
        """A column for each channel, with the weight of its noise in each of the floor's rows."""
        return self.rows @ self.filters / np.sqrt(self.shares[: self.size, None])


def above_floor(samples: Blocks, full: Whitening, ordered: bool) -> Whitening:
    """The principal directions, less those of the noise floor if there is one."""
    n, p, rank = samples.n_samples, int(np.count_nonzero(full.deviation)), len(full.matrix)
    if p >= n and 2 * rank > n:
        return _above_wide_floor(full, p).principal(full.units)
    pca = full.principal(full.units)
    if p >= n:
        return pca
    for n_levels in (1, p):
        for rough in _rough_floors(pca, full, n, n_levels):
            floor = _flat(rough, samples, pca, ordered)
            if floor and not _holds_source(floor, rough.gap, samples, pca, ordered):
                return pca.turned(floor.axes[floor.size :]).principal(full.units)
    return pca


def _above_wide_floor(full: Whitening, n_channels: int) -> Whitening:
    """So few samples cannot be tested, and cannot all be kept: the floor is at the median."""

    def count(spectrum: Floats, gap: float) -> int:
        level = np.median(spectrum) / (1 - len(spectrum) / n_channels / 3)  # the law's median
        return int(np.sum(spectrum > gap * level * _edges(len(spectrum), n_channels)[1]))

    rest = full.inverse[:, count(full.eigenvalues, PLAIN_GAP) :]
    noise = np.maximum(row_lengths(rest), LEAST_NOISE * full.deviation) + (full.deviation == 0)
    return full.principal(noise, max(count(full.spectrum(noise), 1), 1))


def _rough_floors(pca: Whitening, full: Whitening, n: int, n_levels: int) -> Iterator[_Floor]:
    """A model for each roughly flat floor with a gap above it, smallest first."""
    rank = len(pca.matrix)
    if _least_gap(rank - 1, n, n_levels) == math.inf:
        return
    shares: Floats = 1 / pca.eigenvalues[::-1]
    if n_levels > 1:
        filters = _filters(pca, full, n_levels)
        shares = np.linalg.eigvalsh(filters @ filters.T)[::-1]
    for size, (last, above) in enumerate(pairwise(shares.tolist()), 1):
        low, high = _edges(size, n)
        if (
            last / _least_gap(size, n, n_levels) > above
            and shares[0] * low < ROUGHNESS * last * high
        ):
            yield _Floor.fitted(size, _filters(pca, full, n_levels), n_levels)


def _filters(pca: Whitening, full: Whitening, n_levels: int) -> Floats:
    """G √Ψ for a first guess at Ψ: one level, or what the others cannot predict of a channel."""
    filters, live = pca.matrix, full.deviation > 0
    if len(filters) < live.sum():  # re-referencing projects the noise too, and so must the filters
        filters = pca.inverse.T / full.units**2 / pca.eigenvalues[:, None]
    filters = (filters * full.units)[:, live]
    return filters if n_levels == 1 else unit_rows(filters.T).T


def _flat(floor: _Floor, samples: Blocks, pca: Whitening, ordered: bool) -> _Floor | None:
    """The floor less the faint sources at its top, if that leaves it flat and deep enough."""
    n, gap, n_levels = samples.n_samples - (len(floor.axes) - floor.size), floor.gap, floor.n_levels
    independent = n / memory(samples, floor.rows @ pca.matrix, 2, ordered)
    # With one level, what stands out may be a noisy channel, and is left to the other model.
    least = floor.size * (1 - FAINT_SHARE) if n_levels > 1 else floor.size
    while gap >= _least_gap(floor.size, n, n_levels):
        low, high = _edges(floor.size, independent)
        if not (n_faint := int(np.sum(floor.variances > high))):
            return floor if floor.variances[0] >= low else None
        if (size := floor.size - max(1, n_faint // 2)) < least:
            break
        floor = _Floor.fitted(size, floor.filters, n_levels)
    return None


def _holds_source(
    floor: _Floor, gap: float, samples: Blocks, pca: Whitening, ordered: bool
) -> bool:
    outputs = samples.map(project, pca.mean, floor.rows @ pca.matrix)
    outputs = outputs.map(lambda v: namespace(v).astype(v, namespace(v).float32))  # twice as fast
    m, p = (loadings := floor.loadings).shape
    # Under one source, what looks like each channel's own noise may be the sources less their sum.
    several = len(floor.axes) - m > 1
    if ordered and has_spectrum(outputs, loadings if several and _spare(m, p) >= p else None):
        return True
    # A source weaker than the noise is most likely where there is most variance, after or before
    # the levels are fitted, or near one channel, whose level then covers it.
    suspects = np.vstack([np.eye(m)[-1], floor.rows[:, -m], loadings.T])
    return has_shape(
        outputs, suspects, loadings if several and gap > ROUNDING_GAP else None, ordered
    )


def _edges(size: int, n: float) -> tuple[float, float]:
    """The least and most that the eigenvalues of unit noise reach, after Marchenko and Pastur."""
    scatter = (math.sqrt(size) + MARGIN) / math.sqrt(n)
    return max(1 - scatter, 0) ** 2, (1 + scatter) ** 2


def _spare(size: int, n_levels: int) -> int:
    """How many entries of a floor's covariance are left to test, once its levels are fitted."""
    return size * (size + 1) // 2 - n_levels


def _least_gap(size: int, n: int, n_levels: int) -> float:
    spare, chance = _spare(size, n_levels), CHANCE * max(1, FEW_SAMPLES / n)
    return GAP * (1 + chance / spare**2) if spare > 1 else math.inf
