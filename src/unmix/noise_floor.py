"""The directions that hold only the sensors' noise.

If a filter G spheres the channels and their noise has variances Ψ, the eigenvalues of G Ψ Gᵀ are
the shares of noise in its principal directions: all near 1 on the floor, and less where there is a
source. The eigenvectors with the least are the filters that weight each channel by its noise.

Equal eigenvalues are no proof of noise, so a floor is dropped only if it is flat, lies well below
the rest, is Gaussian, and has no direction with a spectrum of its own. Otherwise all is kept.
"""

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace, row_lengths, unit_rows
from unmix.gaussianity import correlation_time
from unmix.mapping import project
from unmix.sphering import Whitening

# Sources have at least this many times the floor's variance. A small floor can be flat by chance,
# and must be deeper by 1 + CHANCE / (spare degrees of freedom)², and more under FEW_SAMPLES.
GAP, CHANCE, FEW_SAMPLES = 2, 100, 2000
# Before the noise is fitted or its memory known, a floor may be this much more uneven.
ROUGHNESS = 5
# Up to this share of the directions under the gap may prove to be faint sources, and are kept.
FAINT_SHARE = 0.25
# The eigenvalues of an m × m matrix of unit noise stay within 2 (√m + MARGIN), 999 times in 1000.
MARGIN = 1.5
# Limits in standard deviations are this wide, since the statistics have long tails.
SIGMAS = 4.5
# The noise levels settle in a few of Newton's steps, if there is a floor.
MAX_STEPS, SETTLED = 10, 1e-3
# Memory is estimated on this many directions. White noise shows under WHITE_MEMORY.
MEMORY_DIRECTIONS, WHITE_MEMORY = 8, 1.4
# Spectra are compared at these lags, on this many samples, with errors from so many segments.
LAGS, LAG_SAMPLES, N_SEGMENTS = (1, 2, 3, 5, 8, 16), 1 << 15, 32
# Rounding errors are uniform. Only a floor this far down is taken for them.
UNIFORM_KURTOSIS, ROUNDING_GAP = -1.2, 1e3
# No channel of wide data is trusted to have less noise than this share of its deviation.
LEAST_NOISE = 1e-3
# Until their channels are weighted, only directions this far above the floor are surely sources.
PLAIN_GAP = 10


def above_floor(samples: Blocks, full: Whitening, ordered: bool) -> Whitening:
    """The principal directions, less those of the noise floor if there is one."""
    n, p, rank = samples.n_samples, int(np.count_nonzero(full.deviation)), len(full.matrix)
    if p >= n and 2 * rank > n:
        return _above_wide_floor(full, p).principal(full.units)
    pca = full.principal(full.units)
    if rank < 3 or p >= n:
        return pca
    # Re-referencing projects the noise with the signal, so the filters must do the same.
    filters = pca.matrix if rank == p else pca.inverse.T / full.units**2 / pca.eigenvalues[:, None]
    filters = (filters * full.units)[:, full.deviation > 0]
    for n_levels in (1, p):
        if n_levels == 1:
            shares: Floats = 1 / pca.eigenvalues[::-1]
        else:  # what the others cannot predict of a channel is a first guess at its noise
            filters = unit_rows(filters.T).T
            shares = np.linalg.eigvalsh(filters @ filters.T)[::-1]
        for size in _candidates(shares, n, n_levels):
            sphered = samples.map(project, pca.mean, pca.matrix)
            kept = _sources(sphered, filters, size, n_levels, ordered)
            if kept is not None:
                return pca.turned(kept).principal(full.units)
    return pca


def memory(sphered: Blocks, rows: Floats, power: int, ordered: bool) -> float:
    """How many samples of the noise in these directions count as one."""
    if not ordered:
        return 1
    some = rows[:: -(-len(rows) // MEMORY_DIRECTIONS)]
    typical = float(np.median(correlation_time(sphered, some, power)))
    return typical if typical > WHITE_MEMORY else 1


def _above_wide_floor(full: Whitening, n_channels: int) -> Whitening:
    """So few samples cannot be tested, and cannot all be kept: the floor is at the median."""

    def count(spectrum: Floats, gap: float) -> int:
        level = np.median(spectrum) / (1 - len(spectrum) / n_channels / 3)  # the law's median
        edge = level * (1 + _scatter(len(spectrum), n_channels)) ** 2
        return int(np.sum(spectrum > gap * edge))

    rest = full.inverse[:, count(full.eigenvalues, PLAIN_GAP) :]
    noise = np.maximum(row_lengths(rest), LEAST_NOISE * full.deviation) + (full.deviation == 0)
    return full.principal(noise, max(count(full.spectrum(noise), 1), 1))


def _scatter(size: Floats | int, n: float) -> Floats:
    """The s for which the eigenvalues of white noise lie within (1 ± s)², after Marchenko and
    Pastur."""
    return np.asarray((np.sqrt(size) + MARGIN) / np.sqrt(n))


def _spare(size: Floats | int, n_levels: int) -> Floats:
    """How many entries of a floor's covariance are left to test, once its levels are fitted."""
    return np.asarray(size * (size + 1) / 2 - n_levels)


def _least_gap(size: Floats | int, n: int, n_levels: int) -> Floats:
    spare, chance = _spare(size, n_levels), CHANCE * max(1, FEW_SAMPLES / n)
    return np.where(spare > 1, GAP * (1 + chance / np.maximum(spare, 1) ** 2), np.inf)


def _candidates(shares: Floats, n: int, n_levels: int) -> list[int]:
    """The sizes, smallest first, of roughly flat floors with a gap above them."""
    sizes = np.arange(1.0, len(shares))
    s = np.minimum(_scatter(sizes, n), 1)
    flat = shares[0] * (1 - s) ** 2 < ROUGHNESS * shares[:-1] * (1 + s) ** 2
    deep = shares[:-1] / _least_gap(sizes, n, n_levels) > shares[1:]
    return (np.flatnonzero(flat & deep) + 1).tolist()


def _sources(
    sphered: Blocks, filters: Floats, size: int, n_levels: int, ordered: bool
) -> Floats | None:
    """The directions to keep, as rows, if about `size` others are a floor of noise."""
    n = sphered.n_samples - (len(filters) - size)
    least = size * (1 - FAINT_SHARE) if n_levels > 1 else size  # else the levels may be at fault
    shares, rows, filters = _fit_levels(filters, size, n_levels)
    gap = shares[size - 1] / shares[size]
    independent = n / memory(sphered, rows[:size], 2, ordered)
    while True:
        if size < least or gap < _least_gap(size, n, n_levels):
            return None
        variances, s = 1 / shares[:size], _scatter(size, independent)
        variances /= variances.mean()
        if variances[-1] <= (1 + s) ** 2:
            break
        size -= max(1, int(np.sum(variances > (1 + s) ** 2)) // 2)
        shares, rows, filters = _fit_levels(filters, size, n_levels)
    if variances[0] < np.maximum(1 - s, 0) ** 2:
        return None

    floor = sphered.map(lambda v, matrix: matrix @ v, rows[:size])
    loadings = rows[:size] @ filters / np.sqrt(shares[:size, None])
    # Under one source, what looks like each channel's own noise may be the sources less their sum.
    several = len(filters) - size > 1
    own_spectra = several and _spare(size, filters.shape[1]) >= filters.shape[1]
    if ordered and _has_spectrum(floor, loadings if own_spectra else None):
        return None
    if _has_shape(floor, loadings if several and gap > ROUNDING_GAP else None, ordered):
        return None
    return rows[size:]


def _fit_levels(filters: Floats, size: int, n_levels: int) -> tuple[Floats, Floats, Floats]:
    """Scale the channels' noise to flatten the floor. Gives the shares of noise, largest first,
    their directions as rows, and the scaled filters."""
    for remaining in reversed(range(MAX_STEPS)):
        shares, vectors = np.linalg.eigh(filters @ filters.T)
        shares, rows = np.maximum(shares[::-1], np.finfo(float).eps * shares[-1]), vectors.T[::-1]
        if n_levels == 1 or not remaining:
            break
        floor = shares[:size]
        loadings = rows[:size] @ filters / np.sqrt(floor[:, None])
        step = _by_channel(loadings, np.diag(np.mean(1 / floor) ** -1 / floor - 1))
        if np.abs(step * np.sum(loadings**2, axis=0)).max() < SETTLED:
            break
        filters = filters * np.sqrt(np.clip(1 + step, 1 / ROUGHNESS, ROUGHNESS))
    return shares, rows, filters


def _by_channel(loadings: Floats, matrix: Floats) -> Floats:
    """The value d for each channel that brings U diag(d) Uᵀ nearest to the matrix."""
    overlaps = (loadings.T @ loadings) ** 2
    overlaps[np.diag_indices_from(overlaps)] += 1e-8  # for channels that the floor barely touches
    return np.linalg.solve(overlaps, np.sum(loadings * (matrix @ loadings), axis=0))


def _stands_out(matrix: Floats, error: float, n: float) -> bool:
    """Whether eigenvalues lie further apart than errors of this size in the entries explain."""
    values = np.linalg.eigvalsh(matrix)
    # Sums of few terms reach a little beyond the edge of Wigner's semicircle.
    edge = 2 * error * (np.sqrt(len(values)) + MARGIN) * (1 + len(values) / n)
    return bool(np.abs(values - values.mean()).max() > edge)


def _has_spectrum(floor: Blocks, loadings: Floats | None) -> bool:
    """Whether directions differ in autocorrelation, beyond what channels with these loadings do."""

    def kernel(v: Array, later: list[Array]) -> list[Array]:
        return [v @ w.mT for w in (v, *later)]

    some = floor.subsample(LAG_SAMPLES, N_SEGMENTS)
    size, n_segments = some.n_channels, min(N_SEGMENTS, some.n_samples)
    edges = np.linspace(0, some.n_samples, n_segments + 1).astype(np.intp)
    now, *lagged = some.segment_means(edges, kernel, lags=LAGS)
    for products in lagged:
        common = np.einsum("sii", products) / np.einsum("sii", now)
        excess = (products + products.mT) / 2 - common[:, None, None] * now
        error = np.sqrt(excess.var(axis=0, ddof=1).sum() / (size * (size + 1) * n_segments))
        excess = excess.mean(axis=0)
        if loadings is not None:
            excess -= loadings * _by_channel(loadings, excess) @ loadings.T
        if _stands_out(excess, error, some.n_samples):
            return True
    return False


def _has_shape(floor: Blocks, loadings: Floats | None, ordered: bool) -> bool:
    """Whether the floor has rare events, or skew or kurtosis in any direction, beyond the
    rounding of channels with these loadings.

    For sphered Gaussian v in m dimensions E[|v|² v] is zero, and E[|v|² v vᵀ] is (m + 2) I. Each
    source adds its excess kurtosis to one eigenvalue, however the sources are mixed.
    """

    def kernel(v: Array) -> tuple[Array, Array, Array]:
        xp = namespace(v)
        squares = xp.sum(v * v, axis=-2, keepdims=True)
        weighted, beyond = v * squares, xp.astype(squares > reach, v.dtype)
        return xp.sum(weighted, axis=-1), weighted @ v.mT, xp.sum(beyond, axis=-1)

    m, n = floor.n_channels, floor.n_samples
    # The χ² that one Gaussian recording in a thousand reaches, after Wilson and Hilferty.
    reach = float(m * (1 - 2 / (9 * m) + np.sqrt(4 * np.log(100 * n) / (9 * m))) ** 3)
    skew, fourth, events = floor.mean(kernel)
    if events.any():  # too rare, perhaps, to show in any moment
        return True
    independent = n / memory(floor, np.eye(m), 3, ordered)
    # Sphering on the samples themselves lowers the fourth moments, the more so if they are few.
    excess = fourth - (m + 2) * (n - 1) / (n + 1) * np.eye(m)
    if loadings is not None:
        excess -= _rounding_kurtosis(floor, loadings)
    return bool(
        np.linalg.norm(skew)
        > (np.sqrt(m) + SIGMAS / np.sqrt(2)) * np.sqrt(2 * (m + 2) / independent)
        or abs(np.trace(excess)) > SIGMAS * np.sqrt(8 * m * (m + 2) / independent)
        or _stands_out(excess, np.sqrt(2 * (m + 4) / independent), independent)
    )


def _rounding_kurtosis(floor: Blocks, loadings: Floats) -> Floats:
    """The part of E[|v|² v vᵀ] that is due to errors in each channel as flat as rounding's."""

    def kernel(v: Array, rows: Array) -> tuple[Array]:
        squares = (rows @ v) ** 2
        return (namespace(v).vecdot(squares, squares),)

    overlaps = loadings.T @ loadings
    found = np.sum(floor.mean(kernel, loadings.T)[0] - 3 * overlaps.diagonal() ** 2)
    kurtosis = np.clip(found / np.sum(overlaps**4), UNIFORM_KURTOSIS, 0)
    return np.asarray(kurtosis * loadings * overlaps.diagonal() @ loadings.T)
