"""Whether m sphered directions of equal variance hold only noise, or a trace of some source.

Noise is Gaussian, and has one spectrum in every direction. Where `loadings` are given, with a
column for each channel, the channels' noise may differ in the way that each test names.
"""

from statistics import median

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace, unit_rows
from unmix.gaussianity import correlation_time

# The eigenvalues of an m × m matrix of unit noise stay within 2 (√m + MARGIN), 999 times in 1000.
MARGIN = 1.5
# Limits in standard deviations are this wide, since the statistics have long tails.
SIGMAS = 4.5
# Memory is estimated on this many directions. White noise shows under WHITE_MEMORY.
MEMORY_DIRECTIONS, WHITE_MEMORY = 8, 1.4
# Spectra are compared at these lags, on this many samples, with errors from so many segments.
LAGS, LAG_SAMPLES, N_SEGMENTS = (1, 2, 3, 5, 8, 16), 1 << 15, 32
# Rounding errors are uniform. Beside other noise, they show this much more in some channels.
UNIFORM_KURTOSIS, UNEVEN_ROUNDING = -1.2, 3
# A channel with less of its noise than this in the floor has no direction there.
UNTOUCHED = 1e-8


def memory(samples: Blocks, rows: Floats, power: int, ordered: bool) -> float:
    """How many samples of the noise in these directions count as one."""
    if not ordered:
        return 1
    some = rows[:: -(-len(rows) // MEMORY_DIRECTIONS)]
    typical = median(correlation_time(samples, some, power).tolist())
    return typical if typical > WHITE_MEMORY else 1


def has_spectrum(floor: Blocks, loadings: Floats | None) -> bool:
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
            excess -= loadings * by_channel(loadings, excess) @ loadings.T
        if _stands_out(excess, error, some.n_samples):
            return True
    return False


def has_shape(floor: Blocks, suspects: Floats, loadings: Floats | None, ordered: bool) -> bool:
    """Whether there are rare events, or skew or kurtosis beyond the channels' rounding.

    For sphered Gaussian v in m dimensions E[|v|² v] is zero, and E[|v|² v vᵀ] is (m + 2) I. Each
    source adds its excess kurtosis to one eigenvalue, however the sources are mixed. But those
    sums gather the errors of all directions, so each row of `suspects` is tested by itself too.
    """

    def kernel(v: Array, rows: Array) -> tuple[Array, ...]:
        xp, y = namespace(v), rows @ v
        lengths, squares = xp.sum(v * v, axis=-2, keepdims=True), y * y
        weighted, beyond = v * lengths, xp.astype(lengths > reach, v.dtype)
        together = xp.sum(beyond, axis=-1), xp.sum(weighted, axis=-1), weighted @ v.mT
        return *together, xp.vecdot(squares, y), xp.vecdot(squares, squares)

    m, n = floor.n_channels, floor.n_samples
    # The χ² that one Gaussian recording in a thousand reaches, after Wilson and Hilferty.
    reach = float(m * (1 - 2 / (9 * m) + np.sqrt(4 * np.log(100 * n) / (9 * m))) ** 3)
    suspects = unit_rows(suspects[np.vecdot(suspects, suspects) > UNTOUCHED])
    events, skew, fourth, skews, fourths = floor.mean(kernel, suspects)
    if events.any():  # too rare, perhaps, to show in any moment
        return True
    # Sphering on the samples themselves lowers the fourth moments, the more so if they are few.
    shrinking = (n - 1) / (n + 1)
    excess, kurtoses = fourth - (m + 2) * shrinking * np.eye(m), fourths - 3 * shrinking
    if loadings is not None:
        reaching = np.sum((suspects @ loadings) ** 4, axis=1)
        rounding = np.clip(kurtoses @ reaching / (reaching @ reaching), UNIFORM_KURTOSIS, 0)
        excess -= rounding * loadings * np.sum(loadings**2, axis=0) @ loadings.T
        kurtoses -= np.clip(kurtoses, UNEVEN_ROUNDING * rounding * reaching, 0)

    error = np.sqrt(memory(floor, np.eye(m), 3, ordered) / n)
    return bool(
        np.linalg.norm(skew) > (np.sqrt(m) + SIGMAS / np.sqrt(2)) * np.sqrt(2 * (m + 2)) * error
        or abs(np.trace(excess)) > SIGMAS * np.sqrt(8 * m * (m + 2)) * error
        or _stands_out(excess, np.sqrt(2 * (m + 4)) * error, error**-2)
        or _any_departs(floor, suspects, skews, kurtoses, ordered)
    )


def _any_departs(
    floor: Blocks, rows: Floats, skews: Floats, kurtoses: Floats, ordered: bool
) -> bool:
    """Whether any one direction has more skew or kurtosis than its own memory explains."""
    drawn_in = kurtoses / (1 + kurtoses / 3)  # a sample's kurtosis has a long upper tail
    excess = floor.n_samples * np.maximum(skews**2 / 6, drawn_in**2 / 24) / SIGMAS**2
    return any(excess[i] > memory(floor, rows[[i]], 3, ordered) for i in np.flatnonzero(excess > 1))


def by_channel(loadings: Floats, matrix: Floats) -> Floats:
    """The value d for each channel that brings U diag(d) Uᵀ nearest to the matrix."""
    overlaps = (loadings.T @ loadings) ** 2
    overlaps[np.diag_indices_from(overlaps)] += UNTOUCHED
    return np.linalg.solve(overlaps, np.sum(loadings * (matrix @ loadings), axis=0))


def _stands_out(matrix: Floats, error: float, n: float) -> bool:
    """Whether eigenvalues lie further apart than errors of this size in the entries explain."""
    values = np.linalg.eigvalsh(matrix)
    # Sums of few terms reach a little beyond the edge of Wigner's semicircle.
    edge = 2 * error * (np.sqrt(len(values)) + MARGIN) * (1 + len(values) / n)
    return bool(np.abs(values - values.mean()).max() > edge)
