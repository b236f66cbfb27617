"""Maximum likelihood over all invertible matrices, for given densities of the sources.

With Fᵢ the negative log-density of source i, and ψᵢ = Fᵢ' its score, the loss is

    L(W) = Σ E[Fᵢ(yᵢ)] - log |det W|,    y = W v,

and its relative gradient is E[ψ(y) yᵀ] - I. Leaving out the terms that vanish for independent
outputs, the Hessian couples entry (i, j) with entry (j, i) alone, through the block

    | hᵢⱼ   1  |
    |  1   hⱼᵢ |,    hᵢⱼ = E[ψᵢ'(yᵢ) yⱼ²].

Outputs are not held uncorrelated. Sources never are exactly, in a finite sample, and forcing it
leaves at least 1 / 4N of each in every other.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from unmix.blocks import Array, Blocks, Floats
from unmix.solvers.contrasts import Contrast
from unmix.solvers.descent import Point

# Takes tiles of outputs to ψ(y), the sum of F(y) over the samples, and a function that gives ψ'(y).
Densities: TypeAlias = Callable[[Array], tuple[Array, Array, Callable[[], Array]]]

# The block of two Gaussian outputs is singular. Its smaller eigenvalue is raised to this.
MIN_CURVATURE = 0.04
# It is raised further to keep a pair's step this short, so that no one pair holds back the rest.
MAX_PAIR_STEP = 0.15
# The h matrix costs a third product in a pass, and changes slowly: it is renewed after so many.
REFRESH = 6


def as_score(densities: Densities) -> Contrast:
    """The densities' ψ and ψ'."""

    def score(y: Array) -> tuple[Array, Array]:
        psi, _, slope = densities(y)
        return psi, slope()

    return score


class Likelihood:
    """The loss on some samples, as an objective. A point's `found` is h, where it was measured.

    Densities that were fitted to the outputs have their scale already, so steps may keep it.
    """

    def __init__(self, blocks: Blocks, densities: Densities, keep_scale: bool = False) -> None:
        self.blocks, self.densities, self.keep_scale = blocks, densities, keep_scale
        self.hessian: Floats = np.empty(0)
        self.measured, self.age = self.hessian, 0

    def start(self, matrix: Floats) -> Point[Floats | None]:
        return self.adapt(self._measure(matrix, with_hessian=True))

    def move(self, point: Point[Floats | None], step: Floats) -> Point[Floats | None]:
        return self._measure(point.matrix + step @ point.matrix, self.age >= REFRESH)

    def adapt(self, point: Point[Floats | None]) -> Point[Floats | None]:
        self.age += 1
        if point.found is not None:
            self.measured, self.age = np.abs(point.found), 1
        h, gradient = self.measured, point.gradient
        least = (h + h.T - np.hypot(h - h.T, 2)) / 2
        floor = np.maximum(MIN_CURVATURE, np.hypot(gradient, gradient.T) / MAX_PAIR_STEP)
        self.hessian = h + np.maximum(floor - least, 0)
        return point

    def precondition(self, gradient: Floats) -> Floats:
        h = self.hessian  # on the diagonal, this comes to gradient / (h + 1), as it should
        return (h.T * gradient - gradient.T) / (h * h.T - 1)

    def _measure(self, matrix: Floats, with_hessian: bool) -> Point[Floats | None]:
        def kernel(v: Array, rows: Array) -> list[Array]:
            y = rows @ v
            score, loss, slope = self.densities(y)
            return [loss, score @ y.mT] + ([slope() @ (y * y).mT] if with_hessian else [])

        losses, products, *hessian = self.blocks.mean(kernel, matrix)
        loss = float(losses.sum() - np.linalg.slogdet(matrix).logabsdet)
        if self.keep_scale:
            np.fill_diagonal(products, 1)
        return Point(matrix, products - np.eye(len(matrix)), hessian[0] if hessian else None, loss)
