"""Preconditioned L-BFGS on a group of matrices.

A step D moves the matrix W to about (I + D) W, and gradients are taken with respect to D at
D = 0. These relative gradients depend on the outputs only, so those from different points can be
compared as they are. The objective supplies a cheap Hessian that treats each pair of outputs by
itself. It is exact for independent outputs, where a step is then Newton's; on real data, the
memory of earlier steps learns what it misses.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from unmix.blocks import Floats, row_lengths

# More than this many remembered steps saved no passes on the real recordings.
MEMORY = 10
# No output turns further than this in one step, in radians. A contrast has a period of π/2 in
# each pair, so the slopes at the two ends of such a step describe what lies between.
MAX_TURN = 0.4
# A step must gain this share of what its first slope promised (Armijo's condition). Much less
# would let steps hop to and fro across the V-shaped valleys of very heavy tails.
SUFFICIENT_GAIN = 0.2
# Smaller changes of the loss drown in float32 rounding.
LOSS_RESOLUTION = 1e-5
MAX_BACKTRACKS = 8


Found = TypeVar("Found")


@dataclass(frozen=True)
class Point(Generic[Found]):
    """A matrix and what one pass found there. Not every objective can compute its loss."""

    matrix: Floats
    gradient: Floats
    found: Found
    loss: float | None = None

    @property
    def size(self) -> float:
        """The largest entry of the gradient, which `tol` bounds."""
        return float(np.abs(self.gradient).max())


class Objective(Protocol[Found]):
    """A function to minimise, which may adapt itself to the outputs between steps."""

    def move(self, point: Point[Found], step: Floats) -> Point[Found]:
        """Take the step, and make a pass."""

    def adapt(self, point: Point[Found]) -> Point[Found]:
        """Take note of an accepted point, and restate it if the function changes."""

    def precondition(self, gradient: Floats) -> Floats:
        """Divide by a positive definite approximation to the Hessian."""


def within(tol: float) -> Callable[[Point[Found]], bool]:
    """The usual test for `descend`."""
    return lambda point: point.size <= tol


def descend(
    objective: Objective[Found],
    point: Point[Found],
    done: Callable[[Point[Found]], bool],
    max_iter: int,
    history: list[float],
) -> tuple[Point[Found], bool, int]:
    """Go downhill until `done`. Return the last point, whether it is done, and the steps taken.

    The size of the gradient after each step is added to the `history`.
    """
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for n_iter in range(max_iter):
        if done(point):
            return point, True, n_iter
        found = _line_search(objective, point, _direction(objective, point.gradient, memory))
        if found is None:
            if not memory:
                return point, False, n_iter
            memory.clear()
            continue
        step, reached = found
        change = reached.gradient - point.gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            memory.append((step, change, curvature))
        point = objective.adapt(reached)
        history.append(point.size)
    return point, done(point), max_iter


def _direction(
    objective: Objective[Found], gradient: Floats, memory: deque[tuple[Floats, Floats, float]]
) -> Floats:
    """The two-loop recursion of L-BFGS."""
    direction = -gradient
    weights = []
    for step, change, curvature in reversed(memory):
        weights.append(np.vdot(step, direction) / curvature)
        direction -= weights[-1] * change
    direction = objective.precondition(direction)
    if memory:  # where the last step met more curvature than foretold, this one is shorter
        _, change, curvature = memory[-1]
        direction *= min(1, curvature / np.vdot(change, objective.precondition(change)))
    for (step, change, curvature), weight in zip(memory, reversed(weights), strict=True):
        direction += (weight - np.vdot(change, direction) / curvature) * step
    return direction


def _line_search(
    objective: Objective[Found], point: Point[Found], step: Floats
) -> tuple[Floats, Point[Found]] | None:
    """Shorten the step until it gains enough, or give up."""
    turn = row_lengths(step).max()
    if turn > MAX_TURN:
        step = step * (MAX_TURN / turn)
    for _ in range(MAX_BACKTRACKS):
        reached = objective.move(point, step)
        promised = -np.vdot(point.gradient, step)
        if point.loss is None or reached.loss is None or promised < LOSS_RESOLUTION:
            gain = (promised - np.vdot(reached.gradient, step)) / 2  # the trapezoid rule
        else:
            gain = point.loss - reached.loss
        if gain >= SUFFICIENT_GAIN * promised:
            return step, reached
        step = step * max(0.1, promised / (2 * (promised - gain)))  # the foot of the parabola
    return None
