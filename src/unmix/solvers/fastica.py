"""FastICA: the rotation at which every output's contrast is at an extreme.

With outputs y = W v and g the derivative of the contrast, one pass gives M = E[g(y) yᵀ] and
E[g'(y)]. The excess δ = E[g'(y)] - diag(M) is zero for a Gaussian output, and its sign s tells on
which side of a Gaussian the output lies. FastICA's fixed points are the stationary points of
Σ sᵢ E[G(yᵢ)] over rotations, whose relative gradient is the antisymmetric part of diag(s) M.

The fixed-point rule, W ← orthogonalise((M - diag E[g']) W), takes long strides and makes the best
start, but it crawls or cycles where sources are not quite independent. So a descent finishes the
job. Its Hessian for turning outputs i and j is (|δᵢ| + |δⱼ|) / 2 if they are independent, and
exactly the symmetric part of sᵢ (E[g'(yᵢ) yⱼ²] - Mᵢᵢ), which also exposes a saddle.

Deflation is the same problem with only the first output in the sum. The other rows of W span the
directions that are left.
"""

from dataclasses import dataclass, replace

import numpy as np

from unmix.blocks import Array, Blocks, Floats, row_lengths
from unmix.errors import InputError
from unmix.solvers.contrasts import Contrast
from unmix.solvers.descent import Point, descend, within
from unmix.solvers.interface import Equations, Options, Solution
from unmix.solvers.rotations import best_pairs, cayley, nearest_rotation, turn_pairs
from unmix.solvers.stages import Stage, stages

DEFAULT_TOL = 1e-4
# The fixed-point rule hands over when no output turns by this many radians, or when a stride
# raises the summed |δ| by less than this factor.
SHORT_STRIDE, STRIDE_GAIN = 0.15, 1.02
# The exact curvature costs a pass. Independent sources are done in fewer steps than this.
REFRESH = 8
# Flatter pairs are nearly Gaussian, and Newton's step would fling them about.
MIN_CURVATURE = 0.01
# A pair with a curvature below this is on a ridge. Gaussian pairs may always seem to be.
RIDGE, MAX_ESCAPES = -2e-3, 3
# A nearly Gaussian output can change sides for ever, so its sign is fixed after so many changes.
MAX_FLIPS = 6
# The half-width of the difference that gives g' for each sample, far above float32's rounding.
NUDGE = 2.0**-7


@dataclass(frozen=True)
class _Moments:
    """M and δ at a matrix W, with zeros for the rows that are not outputs."""

    matrix: Floats
    products: Floats
    excess: Floats


def solve(sphered: Blocks, options: Options) -> Solution:
    """Find all outputs at once, or one after another."""
    k = sphered.n_channels
    start, ladder = options.first_guess(k), stages(sphered)
    if not options.deflation:
        solution = _extract(ladder, nearest_rotation(start), k, options)
        return replace(solution, equations=Equations(options.contrast, "equal"))

    rotation, parts = np.eye(k), []
    for i in range(k - 1):
        basis = _complete(start[i : i + 1] @ rotation[i:].T) @ rotation[i:]
        parts.append(_extract(ladder, basis, 1, options))
        rotation[i:] = parts[-1].rotation
    n_iter = max((part.n_iter for part in parts), default=0)
    return Solution(
        rotation,
        all(part.converged for part in parts),
        n_iter,
        Equations(options.contrast, "in turn"),
    )


def first_rotation(
    stage: Stage, options: Options, blend: dict[Contrast, float], gain: float = STRIDE_GAIN
) -> tuple[Floats, int]:
    """A start for another method, the user's or the fixed-point rule's, and the steps it took."""
    k = stage.blocks.n_channels
    if options.start is not None:
        return options.first_guess(k), 0
    return _stride(stage, blend, k, np.eye(k), options.max_iter // 2, gain)


def _stride(
    stage: Stage, blend: dict[Contrast, float], m: int, matrix: Floats, max_iter: int, gain: float
) -> tuple[Floats, int]:
    """Apply the fixed-point rule to the first m rows, while its steps are long.

    Given several contrasts and their scales, each output blends them in proportion to its δ.
    """
    sums, scales = [_Sum(stage, g, m) for g in blend], np.array([*blend.values()])[:, None]
    best = 0.0
    for n_iter in range(max_iter):
        moments = [objective.measure(matrix) for objective in sums]
        excess = scales * np.array([found.excess for found in moments])
        size = row_lengths(excess.T)
        if size.sum() < best * gain:
            return matrix, n_iter
        best, update = size.sum(), np.zeros((m, len(matrix)))
        for found, weights in zip(moments, scales * excess / (size + 1e-300), strict=True):
            rule = found.products - np.diag(found.products.diagonal() + found.excess)
            update -= weights[:m, None] * rule[:m]
        turn = nearest_rotation(update) if m > 1 else _complete(update)
        matrix = turn @ matrix
        if np.abs(turn.diagonal()[:m]).min() > np.cos(SHORT_STRIDE):
            return matrix, n_iter + 1
    return matrix, max_iter


def _extract(ladder: list[Stage], matrix: Floats, n_outputs: int, options: Options) -> Solution:
    """Turn the rows of the matrix among themselves until the first `n_outputs` are extreme."""
    tol = options.tol or DEFAULT_TOL
    sums = [_Sum(stage, options.contrast, n_outputs) for stage in ladder]
    if options.start is not None and sums[-1].start(matrix).size <= max(tol, DEFAULT_TOL):
        sums, n_iter = sums[-1:], 0  # an earlier answer: polish it, do not search again
    else:
        matrix, n_iter = _stride(
            ladder[0], {options.contrast: 1}, n_outputs, matrix, options.max_iter // 2, STRIDE_GAIN
        )

    in_basin = False
    for objective in sums:
        options.progress(f"Rotating on {objective.stage.blocks.n_samples:,} samples")
        budget = options.max_iter - n_iter
        if objective is sums[-1]:
            solution, _ = _settle(objective, matrix, tol, budget, in_basin, options.history)
        else:
            goal = max(tol, objective.stage.noise)
            solution, in_basin = _settle(
                objective, matrix, goal, budget // 2, in_basin, options.history
            )
        matrix, n_iter = solution.rotation, n_iter + solution.n_iter
    return replace(solution, n_iter=n_iter)


def _settle(
    objective: "_Sum",
    matrix: Floats,
    tol: float,
    max_iter: int,
    in_basin: bool,
    history: list[float],
) -> tuple[Solution, bool]:
    """Descend to a minimum, and say whether every pair curves up by more than chance allows.

    A short way from a start that is `in_basin` in that sense needs no new look at the curvature.
    """
    n_iter = 0
    for escapes_left in range(MAX_ESCAPES, -1, -1):
        point, converged, steps = descend(
            objective, objective.start(matrix), within(tol), max_iter - n_iter, history
        )
        n_iter += steps
        if not converged or (in_basin and n_iter < REFRESH):
            return Solution(point.matrix, converged, n_iter), converged
        curvature = objective.curvature(point.found)
        if curvature.min() >= RIDGE or not escapes_left:
            break
        turn = turn_pairs(np.full_like(curvature, np.pi / 4), best_pairs(-curvature, -RIDGE))
        matrix, in_basin = turn @ point.matrix, False
    return Solution(point.matrix, True, n_iter), bool(curvature.min() > objective.stage.noise)


class _Sum:
    """The signed sum of the first outputs' contrasts, as an objective over rotations."""

    def __init__(self, stage: Stage, contrast: Contrast, n_outputs: int) -> None:
        self.stage, self.contrast, self.n_outputs = stage, contrast, n_outputs
        self.signs = self.flips = np.empty(0)
        self.hessian: Floats = np.empty(0)
        self.steps = 0

    def start(self, matrix: Floats) -> Point[_Moments]:
        self.signs, self.flips, self.steps = np.ones(len(matrix)), np.zeros(len(matrix)), 0
        return self.adapt(self._point(self.measure(matrix)))

    def move(self, point: Point[_Moments], step: Floats) -> Point[_Moments]:
        return self._point(self.measure(cayley(step) @ point.matrix))

    def adapt(self, point: Point[_Moments]) -> Point[_Moments]:
        flipped = (self.signs * point.found.excess < 0) & (self.flips < MAX_FLIPS)
        self.signs[flipped] *= -1
        self.flips += flipped
        if self.steps < REFRESH:
            self.hessian = _symmetric(np.abs(point.found.excess)[:, None])
        elif self.steps % REFRESH == 0:
            self.hessian = np.abs(self.curvature(point.found))
        self.steps += 1
        return self._point(point.found) if flipped.any() else point

    def precondition(self, gradient: Floats) -> Floats:
        return gradient / np.maximum(self.hessian, MIN_CURVATURE)

    def curvature(self, moments: _Moments) -> Floats:
        """The exact Hessian of each pair; infinite where turning changes nothing."""
        m = self.n_outputs

        def kernel(v: Array, rows: Array) -> tuple[Array]:
            y = rows @ v
            rise = self.contrast(y[:, :m, :] + NUDGE)[0] - self.contrast(y[:, :m, :] - NUDGE)[0]
            y *= y
            return (rise @ y.mT,)

        (rises,) = self.stage.blocks.mean(kernel, moments.matrix @ self.stage.sphering)
        halves = np.zeros_like(moments.products)
        halves[:m] = rises / (2 * NUDGE) - moments.products.diagonal()[:m, None]
        curvature = _symmetric(self.signs[:, None] * halves)
        curvature[m:, m:] = np.inf
        np.fill_diagonal(curvature, np.inf)
        return curvature

    def measure(self, matrix: Floats) -> _Moments:
        m, rows = self.n_outputs, matrix @ self.stage.sphering
        every_row = m == len(matrix)

        def kernel(v: Array, outputs: Array) -> tuple[Array, Array]:
            y = outputs @ v
            g, slope = self.contrast(y)
            return g @ (y if every_row else v).mT, slope

        sums, slope = self.stage.blocks.mean(kernel, rows[:m])
        if not np.isfinite(sums.sum() + slope.sum()):
            raise InputError("The contrast is not finite on these data. Choose another.")
        products = np.zeros((len(matrix), len(matrix)))
        products[:m] = sums if every_row else sums @ rows.T
        excess = -products.diagonal()
        excess[:m] += slope
        return _Moments(matrix, products, excess)

    def _point(self, moments: _Moments) -> Point[_Moments]:
        signed = self.signs[:, None] * moments.products
        return Point(moments.matrix, (signed - signed.T) / 2, moments)


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2


def _complete(row: Floats) -> Floats:
    """An orthogonal matrix whose first row is along this one."""
    return np.linalg.qr(row.T, mode="complete")[0].T
