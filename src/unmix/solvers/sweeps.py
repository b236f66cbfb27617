"""The rotation that maximises a sum of squares, one for each output, by sweeps over pairs.

Turning outputs i and j by θ, to yᵢ cos θ + yⱼ sin θ and yⱼ cos θ - yᵢ sin θ, changes only their
own terms. For the criteria here, these then follow a curve known in closed form,

    constant + Re(c₁ exp(-4iθ) + c₂ exp(-8iθ)),

and one measurement gives the harmonics c₁ and c₂ of every pair. A sweep turns disjoint pairs to
the highest peaks of their curves. That solves two outputs at once, and leaves any saddle. But k
outputs would need k sweeps for every pair to meet once, so between sweeps a descent turns all pairs
together, along the slopes of the same curves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Floats
from unmix.solvers.descent import Point, descend
from unmix.solvers.interface import Solution
from unmix.solvers.rotations import best_pairs, cayley, turn_pairs

Harmonics: TypeAlias = NDArray[np.inexact[Any]]

DEFAULT_TOL = 1e-4
# Flatter pairs can hardly be told apart. Their slopes are judged against this curvature instead of
# their own, so that they are neither flung about nor waited for.
MIN_CURVATURE = 0.01
# The descent takes at most this many steps between sweeps.
SWEEP_INTERVAL = 50
# Where a curve is costly to know in full, it is brought up to date once in this many steps.
REFRESH = 10
# Newton's method finds a peak in a few steps, and in this many at worst, when the top is flat.
MAX_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Curves:
    """The criterion, and the (k, k) harmonics c₁ and c₂ of its change as each pair turns."""

    value: float
    first: Harmonics
    second: Harmonics

    @cached_property
    def slope(self) -> Floats:
        return np.asarray(4 * self.first.imag + 8 * self.second.imag)

    @cached_property
    def curvature(self) -> Floats:
        """The most that each curve can bend, as it does at the peak for independent sources."""
        bend: Floats = 16 * np.abs(self.first) + 64 * np.abs(self.second)
        return np.maximum(bend, MIN_CURVATURE)

    def gain(self, angles: Floats) -> Floats:
        """What turning each pair by these angles adds to the criterion."""
        phase = np.exp(-4j * angles)
        return np.asarray(self.first * (phase - 1) + self.second * (phase * phase - 1)).real

    def peaks(self) -> Floats:
        """The angle of each curve's highest peak, within 45° of zero.

        With 4θ = ψ + arg(c₂) / 2, the curve is a cos ψ + b sin ψ + |c₂| cos 2ψ. Its top lies in
        the quadrant of (a, b), where t = |tan ψ| solves |a| t + 4 |c₂| t / √(1 + t²) = |b|. The
        left side rises and is concave, so Newton's method from zero cannot miss.
        """
        shift = np.exp(0.5j * np.angle(self.second))
        aligned = self.first / shift
        a = np.maximum(np.abs(aligned.real), np.finfo(float).eps * self.curvature)
        b, c = np.abs(aligned.imag), 4 * np.abs(self.second)
        t = np.zeros_like(a)
        for _ in range(MAX_NEWTON_STEPS):
            cos = 1 / np.hypot(1, t)
            step = (b - (a + c * cos) * t) / (a + c * cos**3)
            t += step
            if np.max(step * cos**2) < np.sqrt(np.finfo(float).eps):
                break
        top = np.copysign(1, aligned.real) + 1j * np.copysign(t, aligned.imag)
        return np.asarray(np.angle(top * shift) / 4)


# Takes a rotation, and whether the curves must be right in full, not just in value and slope.
Measure: TypeAlias = Callable[[Floats, bool], Curves]


def climb(
    measure: Measure, matrix: Floats, tol: float, max_iter: int, history: list[float]
) -> Solution:
    """Turn the rows until no pair's slope, or gain from a sweep, is `tol` of its curvature."""

    def level(point: Point[Curves]) -> bool:
        return not np.triu(np.abs(point.found.slope) > tol * point.found.curvature).any()

    objective, n_iter = _Ascent(measure), 0
    while (turn := _sweep(measure(matrix, True), tol)) is not None and n_iter < max_iter:
        budget = min(SWEEP_INTERVAL, max_iter - n_iter - 1)
        point, _, steps = descend(objective, objective.start(turn @ matrix), level, budget, history)
        matrix, n_iter = point.matrix, n_iter + 1 + steps
    return Solution(matrix, turn is None, n_iter)


def _sweep(curves: Curves, tol: float) -> Floats | None:
    """Turn disjoint pairs to their peaks, the most rewarding first, if any are not there yet."""
    angles = curves.peaks()
    gains = curves.gain(angles)
    waiting = np.triu(np.maximum(np.abs(curves.slope), gains) > tol * curves.curvature, 1)
    if not waiting.any():
        return None
    return turn_pairs(angles, best_pairs(np.where(waiting, gains, -np.inf), -np.inf))


class _Ascent:
    """Minus the logarithm of the criterion, whose rounding error does not depend on its size."""

    def __init__(self, measure: Measure) -> None:
        self.measure, self.n_moves = measure, 0

    def start(self, matrix: Floats) -> Point[Curves]:
        return self.adapt(self._point(matrix, in_full=False))

    def move(self, point: Point[Curves], step: Floats) -> Point[Curves]:
        self.n_moves += 1
        return self._point(cayley(step) @ point.matrix, in_full=self.n_moves % REFRESH == 0)

    def adapt(self, point: Point[Curves]) -> Point[Curves]:
        self.curvature = point.found.curvature / (2 * (point.found.value + MIN_CURVATURE))
        return point

    def precondition(self, gradient: Floats) -> Floats:
        return gradient / self.curvature

    def _point(self, matrix: Floats, *, in_full: bool) -> Point[Curves]:
        curves = self.measure(matrix, in_full)
        size = curves.value + MIN_CURVATURE  # never zero
        return Point(matrix, (curves.slope.T - curves.slope) / (4 * size), curves, -np.log(size))
