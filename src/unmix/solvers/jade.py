"""JADE: joint diagonalisation of the fourth-order cumulant matrices.

For each pair of sphered channels i ≤ j there is a matrix of the cumulants of (vᵢ, vⱼ, vₗ, vₘ), over
l and m. For independent sources, the rotation that separates them makes all of these diagonal.

A moment is the same in any order of its four channels, so the pass takes only those with
i ≤ j ≤ l ≤ m, about k⁴ / 24. For one j they are a single product, of the pairs that end in j with
the pairs that begin at j or later.
"""

from dataclasses import replace

import numpy as np

from unmix.blocks import Array, Blocks, Floats, Indices, namespace
from unmix.errors import InputError
from unmix.solvers.diagonaliser import diagonalise
from unmix.solvers.interface import Options, Solution
from unmix.solvers.kurtosis import EQUATIONS

# Memory grows as k⁴ and each step as k⁵. Here a fit takes about a gigabyte, and a minute or so.
MAX_COMPONENTS = 100
# A block's products of pairs take about this many bytes. More gained no speed.
PAIR_BYTES = 2 << 20
# Each segment of the pass holds its own sums, so there are only so many, this long at least.
MAX_SEGMENTS, MIN_SEGMENT = 8, 4096


def solve(sphered: Blocks, options: Options) -> Solution:
    k = sphered.n_channels
    if k > MAX_COMPONENTS:
        raise InputError(
            f"jade separates at most {MAX_COMPONENTS} components, and these data have {k}. "
            f"Ask for {MAX_COMPONENTS} or fewer, or use the method auto, which has no such limit."
        )
    options.first_guess(k)  # a bad start is refused before the long pass
    options.progress("Measuring cumulants")
    # For independent sources, its errors are to first order those of the kurtosis method.
    return replace(diagonalise(cumulant_matrices(sphered), options), equations=EQUATIONS)


def cumulant_matrices(sphered: Blocks) -> Floats:
    """A (k, k) matrix for each pair i ≤ j, weighted so that the set favours no direction."""
    k = sphered.n_channels
    rows, columns = np.triu_indices(k)
    places = _triangle_places(k)
    matrices = np.empty((len(rows), k, k))
    for j, moments in enumerate(_sorted_moments(sphered)):
        # Each way to deal i ≤ j ≤ l ≤ m into a pair that names a matrix and a pair within it.
        i, later = np.arange(j + 1)[:, None], slice(places[j, j], None)
        l, m = rows[later], columns[later]  # noqa: E741
        for one, other in (((i, j), (l, m)), ((i, l), (j, m)), ((i, m), (j, l))):
            for name, (a, b) in ((one, other), (other, one)):
                matrices[places[name], a, b] = matrices[places[name], b, a] = moments

    pairs = np.arange(len(rows))
    matrices[places.diagonal()] -= np.eye(k)
    matrices[pairs, rows, columns] -= 1
    matrices[pairs, columns, rows] -= 1
    matrices *= np.where(rows == columns, 1, np.sqrt(2))[:, None, None]
    return matrices


def _sorted_moments(sphered: Blocks) -> list[Floats]:
    """For each j, E[vᵢ vⱼ vₗ vₘ] with a row for each i ≤ j and a column for each j ≤ l ≤ m."""
    k, n = sphered.n_channels, sphered.n_samples
    firsts = _triangle_places(k).diagonal().tolist()

    def kernel(v: Array) -> list[Array]:
        pairs = namespace(v).concat([v[:, j : j + 1, :] * v[:, j:, :] for j in range(k)], axis=1)
        return [
            (v[:, : j + 1, :] * v[:, j : j + 1, :]) @ pairs[:, first:, :].mT
            for j, first in enumerate(firsts)
        ]

    small = replace(sphered, block_bytes=min(sphered.block_bytes, 2 * PAIR_BYTES // (k + 1)))
    n_segments = min(MAX_SEGMENTS, max(1, n // MIN_SEGMENT))
    edges = np.arange(n_segments + 1) * n // n_segments
    shares = np.diff(edges) / n
    return [np.tensordot(shares, means, 1) for means in small.segment_means(edges, kernel)]


def _triangle_places(k: int) -> Indices:
    """Where each entry of a symmetric (k, k) matrix stands in its upper triangle, row by row."""
    rows, columns = np.triu_indices(k)
    places = np.empty((k, k), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places
