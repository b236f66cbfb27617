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

from dataclasses import replace

import numpy as np

from unmix.blocks import Array, Blocks, Floats
from unmix.errors import InputError
from unmix.solvers.contrasts import Contrast
from unmix.solvers.descent import Point, descend
from unmix.solvers.interface import Options, Solution
from unmix.solvers.stages import Stage, stages

DEFAULT_TOL = 1e-4
# The fixed-point rule hands over when no output turns by this many radians, or when a stride
# raises the summed |δ| by less than this factor.
SHORT_STRIDE, STRIDE_GAIN = 0.15, 1.02
# A subsample of n is solved to this over √n, about the gradient that sampling alone leaves.
STAGE_TOL = 1.0
# The exact curvature costs a pass. Independent sources are done in fewer steps than this.
REFRESH = 8
# Flatter pairs are nearly Gaussian, and Newton's step would fling them about.
MIN_CURVATURE = 0.01
# A pair whose curvature is below this, and below what the tolerance explains, is on a ridge.
RIDGE = -2e-3
# A nearly Gaussian output can change sides for ever, so its sign is fixed after so many changes.
MAX_FLIPS = 6
# The half-width of the difference that gives g' for each sample, far above float32's rounding.
NUDGE = 2.0**-7


def solve(sphered: Blocks, options: Options) -> Solution:
    """Find all outputs at once, or one after another."""
    k = sphered.n_channels
    start = options.first_guess(k)
    ladder = stages(sphered)
    if not options.deflation:
        return _extract(ladder, _orthogonalise(start), k, options)

    rotation, parts = np.eye(k), []
    for i in range(k - 1):
        guess = rotation[i:] @ start[i]
        basis = _complete(guess[None, :]) @ rotation[i:]
        parts.append(_extract(ladder, basis, 1, options))
        rotation[i:] = parts[-1].rotation
    n_iter = max((part.n_iter for part in parts), default=0)
    return Solution(rotation, all(part.converged for part in parts), n_iter)


def _extract(ladder: list[Stage], matrix: Floats, n_outputs: int, options: Options) -> Solution:
    """Turn the rows of the matrix among themselves until the first `n_outputs` are extreme."""
    tol = options.tol or DEFAULT_TOL
    objective = _Contrasts(ladder[-1], options.contrast, n_outputs)
    if options.start is not None and _size(objective.start(matrix)) <= max(tol, DEFAULT_TOL):
        ladder, n_iter = ladder[-1:], 0  # an earlier answer: polish it, do not search again
    else:
        objective = _Contrasts(ladder[0], options.contrast, n_outputs)
        matrix, n_iter = objective.stride(matrix, options.max_iter // 2)

    for stage in ladder:
        options.progress(f"Rotating on {stage.blocks.n_samples:,} samples")
        final = stage is ladder[-1]
        goal = tol if final else max(tol, STAGE_TOL / np.sqrt(stage.blocks.n_samples))
        budget = (options.max_iter - n_iter) // (1 if final else 2)
        objective = _Contrasts(stage, options.contrast, n_outputs)
        solution = _settle(objective, matrix, goal, budget, trusted=stage is not ladder[0])
        matrix, n_iter = solution.rotation, n_iter + solution.n_iter
    return replace(solution, n_iter=n_iter)


def _settle(
    objective: "_Contrasts", matrix: Floats, tol: float, max_iter: int, *, trusted: bool
) -> Solution:
    """Descend to a minimum. A `trusted` start lies near one, so a short way meets no saddle."""
    n_iter = 0
    while True:
        point, converged, steps = descend(
            objective, objective.start(matrix), lambda p: _size(p) <= tol, max_iter - n_iter
        )
        n_iter += steps
        if not converged or (trusted and n_iter < REFRESH):
            return Solution(point.matrix, converged, n_iter)
        turn = objective.way_off_saddle(point.matrix, tol)
        if turn is None or n_iter == max_iter:
            return Solution(point.matrix, turn is None, n_iter)
        matrix, n_iter = turn @ point.matrix, n_iter + 1


class _Contrasts:
    """The signed sum of the first outputs' contrasts, as an objective over rotations."""

    def __init__(self, stage: Stage, contrast: Contrast, n_outputs: int) -> None:
        self.stage, self.contrast, self.n_outputs = stage, contrast, n_outputs

    def stride(self, matrix: Floats, max_iter: int) -> tuple[Floats, int]:
        """Apply the fixed-point rule while its steps are long."""
        best = 0.0
        for n_iter in range(max_iter):
            self._measure(matrix)
            if np.abs(self.excess).sum() < best * STRIDE_GAIN:
                return matrix, n_iter
            best = np.abs(self.excess).sum()
            update = self.moments[: self.n_outputs].copy()
            np.fill_diagonal(update, -self.excess)
            turn = _orthogonalise(update) if self.n_outputs > 1 else _complete(update)
            matrix = turn @ matrix
            if np.abs(turn.diagonal()[: self.n_outputs]).min() > np.cos(SHORT_STRIDE):
                return matrix, n_iter + 1
        return matrix, max_iter

    def start(self, matrix: Floats) -> Point:
        self._measure(matrix)
        self.signs = np.where(self.excess < 0, -1.0, 1.0)
        self.flips = np.zeros(len(matrix))
        self.steps = 0
        self.curvature = np.maximum(_symmetric(np.abs(self.excess)[:, None]), MIN_CURVATURE)
        return self._point(matrix)

    def move(self, point: Point, step: Floats) -> Point:
        identity = np.eye(len(step))
        matrix = np.linalg.solve(identity - step / 2, (identity + step / 2) @ point.matrix)
        self._measure(matrix)
        return self._point(matrix)

    def adapt(self, point: Point) -> Point:
        flipped = (self.signs * self.excess < 0) & (self.flips < MAX_FLIPS)
        self.signs[flipped] *= -1
        self.flips += flipped
        self.steps += 1
        if self.steps % REFRESH == 0:
            self.curvature = np.maximum(np.abs(self._curvature(point.matrix)), MIN_CURVATURE)
        elif self.steps < REFRESH:
            self.curvature = np.maximum(_symmetric(np.abs(self.excess)[:, None]), MIN_CURVATURE)
        return self._point(point.matrix) if flipped.any() else point

    def precondition(self, gradient: Floats) -> Floats:
        return gradient / self.curvature

    def way_off_saddle(self, matrix: Floats, tol: float) -> Floats | None:
        """Turn by 45° the pairs that sit on a ridge, if there are any."""
        curvature = self._curvature(matrix)
        np.fill_diagonal(curvature, 0)
        turn = None
        while curvature.min() < min(RIDGE, -8 * tol):
            pair = np.array(np.unravel_index(curvature.argmin(), curvature.shape))
            turn = np.eye(len(matrix)) if turn is None else turn
            turn[np.ix_(pair, pair)] = np.array([[1, 1], [-1, 1]]) / np.sqrt(2)
            curvature[pair, :] = curvature[:, pair] = 0
        return turn

    def _measure(self, matrix: Floats) -> None:
        unmixing = matrix @ self.stage.sphering
        every_row = self.n_outputs == len(matrix)

        def kernel(v: Array, outputs: Array) -> tuple[Array, Array]:
            y = outputs @ v
            g, slope = self.contrast(y)
            return g @ (y if every_row else v).mT, slope

        products, slope = self.stage.blocks.mean(kernel, unmixing[: self.n_outputs])
        if not np.isfinite(products.sum() + slope.sum()):
            raise InputError("The contrast is not finite on these data. Choose another.")
        self.moments = np.zeros((len(matrix), len(matrix)))
        self.moments[: self.n_outputs] = products if every_row else products @ unmixing.T
        self.excess = -self.moments.diagonal()
        self.excess[: self.n_outputs] += slope

    def _point(self, matrix: Floats) -> Point:
        signed = self.signs[:, None] * self.moments
        return Point(matrix, (signed - signed.T) / 2)

    def _curvature(self, matrix: Floats) -> Floats:
        def kernel(v: Array, rows: Array) -> tuple[Array]:
            y = rows @ v
            outputs = y[:, : self.n_outputs, :]
            rise = self.contrast(outputs + NUDGE)[0] - self.contrast(outputs - NUDGE)[0]
            y *= y
            return (rise @ y.mT,)

        weighted = np.zeros_like(self.moments)
        weighted[: self.n_outputs] = self.stage.blocks.mean(kernel, matrix @ self.stage.sphering)[
            0
        ] / (2 * NUDGE)
        return _symmetric(self.signs[:, None] * (weighted - self.moments.diagonal()[:, None]))


def _size(point: Point) -> float:
    return float(np.abs(point.gradient).max())


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2


def _orthogonalise(matrix: Floats) -> Floats:
    """The nearest orthogonal matrix."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def _complete(row: Floats) -> Floats:
    """An orthogonal matrix whose first row is along this one."""
    return np.linalg.qr(row.T, mode="complete")[0].T
