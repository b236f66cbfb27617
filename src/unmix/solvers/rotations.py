"""Orthogonal matrices."""

import numpy as np

from unmix.blocks import Floats


def nearest_rotation(matrix: Floats) -> Floats:
    """The matrix with orthonormal rows that is nearest to this one."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(left @ right)


def cayley(step: Floats) -> Floats:
    """The rotation that is about I + step, for an antisymmetric step."""
    identity = np.eye(len(step))
    return np.linalg.solve(identity - step / 2, identity + step / 2)


def count_pairs(k: int) -> int:
    """The pairs among k outputs, but at least one, so that it can be divided by."""
    return max(k * (k - 1) // 2, 1)


def best_pairs(merits: Floats, least: float) -> list[list[int]]:
    """Disjoint pairs whose entries in a (k, k) matrix are above `least`, the highest first."""
    merits, pairs = merits.copy(), []
    np.fill_diagonal(merits, -np.inf)
    while merits.flat[best := merits.argmax()] > least:
        pairs.append(pair := list(divmod(int(best), len(merits))))
        merits[pair, :] = merits[:, pair] = -np.inf
    return pairs


def turn_pairs(angles: Floats, pairs: list[list[int]]) -> Floats:
    """The rotation that turns each of these disjoint pairs by its entry in a (k, k) matrix."""
    turn = np.eye(len(angles))
    for i, j in pairs:
        cos, sin = np.cos(angles[i, j]), np.sin(angles[i, j])
        turn[i, i], turn[i, j], turn[j, i], turn[j, j] = cos, sin, -sin, cos
    return turn
