"""Joint diagonalisation: the rotation W that makes all the matrices W C Wᵀ most nearly diagonal.

No rotation changes their total sum of squares, so it is enough to maximise that of the diagonals.
For a pair of outputs let h be the difference of the two diagonal entries, and o twice the entry
between them. Then the pair's curve has the one harmonic Σ (h + i o)² / 4, summed over the matrices.

The criterion, Σ h² and Σ h o need only W C. Σ o² takes a second product for every matrix. It has
no part in the slope, so it is seldom renewed.
"""

import numpy as np

from unmix.blocks import Floats
from unmix.blocks.passes import add_up
from unmix.blocks.threads import run_all
from unmix.solvers.interface import Options, Solution
from unmix.solvers.rotations import nearest_rotation
from unmix.solvers.sweeps import DEFAULT_TOL, Curves, climb

# Matrices are turned in batches of about this many entries, which stay in the cache.
BATCH_ENTRIES = 1 << 16
# The batches are dealt out in this many hands, whatever the cores, so that sums round alike.
HANDS = 4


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


def _measure(batches: list[Floats], matrix: Floats, in_full: bool) -> list[Floats]:
    """The sums of d dᵀ, of dᵢ (W C)ᵢ and, in full, of (W C Wᵀ)², where d is that one's diagonal."""
    sums = [np.zeros_like(matrix) for _ in range(2 + in_full)]
    for batch in batches:
        halves = (matrix @ batch).reshape(len(matrix), -1, len(matrix))
        diagonals = (halves @ matrix[:, :, None])[..., 0]
        sums[0] += diagonals @ diagonals.T
        sums[1] += (diagonals[:, None] @ halves)[:, 0]
        if in_full:
            turned = (halves.reshape(-1, len(matrix)) @ matrix.T).reshape(halves.shape)
            sums[2] += np.einsum("imj,imj->ij", turned, turned)
    return sums


class _Stack:
    """The matrices, side by side in batches, which are dealt out to the cores."""

    def __init__(self, matrices: Floats) -> None:
        m, k = matrices.shape[:2]
        size = -(-BATCH_ENTRIES // k**2)
        batches = [matrices[i : i + size].reshape(-1, k).T for i in range(0, m, size)]
        self.hands = [batches[i::HANDS] for i in range(min(HANDS, len(batches)))]
        self.off_diagonal: Floats = np.zeros((k, k))

    def measure(self, matrix: Floats, in_full: bool) -> Curves:
        parts = run_all(lambda hand: _measure(hand, matrix, in_full), self.hands)
        gram, blends, *turned = add_up(parts)
        if in_full:
            self.off_diagonal = turned[0] - np.diag(turned[0].diagonal())
        squares, crossed = gram.diagonal(), blends @ matrix.T
        h_h, h_o = squares[:, None] + squares - 2 * gram, 2 * (crossed - crossed.T)
        first = (h_h - 4 * self.off_diagonal + 2j * h_o) / 4
        return Curves(float(squares.sum()), first, np.zeros_like(first))
