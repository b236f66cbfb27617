"""Joint diagonalisation: the rotation W that makes all the matrices W C Wᵀ most nearly diagonal.

No rotation changes their total sum of squares, so it is enough to maximise that of the diagonals.
For a pair of outputs let h be the difference of the two diagonal entries, and o twice the entry
between them. Then the pair's curve has the one harmonic Σ (h + i o)² / 4, summed over the matrices.

The criterion, Σ h² and Σ h o take two large products with the matrices as they were given. Only
Σ o² needs every matrix turned. It has no part in the slope, so it is seldom renewed.
"""

import numpy as np

from unmix.blocks import Floats, Indices
from unmix.solvers.interface import Options, Solution
from unmix.solvers.rotations import nearest_rotation
from unmix.solvers.sweeps import DEFAULT_TOL, Curves, climb

# Matrices are turned in batches of about this many entries, which stay in the cache.
BATCH_ENTRIES = 1 << 16


def diagonalise(matrices: Floats, options: Options) -> Solution:
    """Diagonalise a stack of symmetric (k, k) matrices, which are statistics of sphered samples.

    Their scale matters in one way: outputs whose diagonal entries differ by much less than 0.01
    count as alike, and are not waited for.
    """
    start = nearest_rotation(options.first_guess(matrices.shape[1]))
    options.progress(f"Diagonalising {len(matrices):,} matrices")
    return climb(
        _Stack(matrices).measure,
        start,
        options.tol or DEFAULT_TOL,
        options.max_iter,
        options.history,
    )


class _Stack:
    """Symmetric matrices, each as a row that holds its upper triangle."""

    def __init__(self, matrices: Floats) -> None:
        k = matrices.shape[1]
        self.matrices = matrices
        self.rows, self.columns = np.triu_indices(k)
        self.triangles = matrices[:, self.rows, self.columns]
        self.counts = np.where(self.rows == self.columns, 1.0, 2.0)
        self.places = triangle_places(k)
        self.off_diagonal: Floats = np.zeros((k, k))

    def measure(self, matrix: Floats, in_full: bool) -> Curves:
        if in_full:
            self.off_diagonal = self._off_diagonal(matrix)
        outer = matrix[:, self.rows] * matrix[:, self.columns] * self.counts
        diagonals = outer @ self.triangles.T
        blends = (diagonals @ self.triangles)[:, self.places]  # for output i, Σ (W C Wᵀ)ᵢᵢ C
        crossed = (matrix[:, None, :] @ blends)[:, 0, :] @ matrix.T
        gram = diagonals @ diagonals.T
        squares = gram.diagonal()
        h_h, h_o = squares[:, None] + squares - 2 * gram, 2 * (crossed - crossed.T)
        first = (h_h - 4 * self.off_diagonal + 2j * h_o) / 4
        return Curves(float(squares.sum()), first, np.zeros_like(first))

    def _off_diagonal(self, matrix: Floats) -> Floats:
        total = np.zeros_like(matrix)
        size = -(-BATCH_ENTRIES // matrix.size)
        for first in range(0, len(self.matrices), size):
            turned = matrix @ self.matrices[first : first + size] @ matrix.T
            total += np.einsum("mij,mij->ij", turned, turned)
        np.fill_diagonal(total, 0)
        return total


def triangle_places(k: int) -> Indices:
    """Where each entry of a symmetric (k, k) matrix stands in its upper triangle, row by row."""
    rows, columns = np.triu_indices(k)
    places = np.empty((k, k), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places
