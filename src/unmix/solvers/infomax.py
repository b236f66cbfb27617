"""Extended Infomax: maximum likelihood with one of two fixed densities for each source.

The score is ψ(y) = y + s tanh y, where s is 1 for an output with heavier tails than a Gaussian's,
and -1 for one with lighter. The signs are held during a descent, and looked at again after it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace, row_lengths, unit_rows
from unmix.solvers.contrasts import logcosh
from unmix.solvers.descent import descend, within
from unmix.solvers.fastica import first_rotation
from unmix.solvers.interface import Equations, Options, Solution
from unmix.solvers.likelihood import Likelihood, as_score
from unmix.solvers.stages import stages

DEFAULT_TOL = 1e-4
# A nearly Gaussian output can change sides for ever, so the signs get this many looks a stage.
MAX_LOOKS = 5


def solve(sphered: Blocks, options: Options) -> Solution:
    tol, ladder = options.tol or DEFAULT_TOL, stages(sphered)
    matrix, n_iter = first_rotation(ladder[0], options, {logcosh: 1})
    signs = _signs(ladder[0].blocks, matrix)
    # A rough descent on the first stage settles most signs before any effort goes into them.
    for stage, rough in [(stage, True) for stage in ladder[:-1] or ladder] + [(ladder[-1], False)]:
        options.progress(f"Descending on {stage.blocks.n_samples:,} samples")
        goal = max(tol, stage.noise) if rough else tol
        for _ in range(MAX_LOOKS):
            densities = partial(_densities, signs=stage.blocks.operand(signs))
            likelihood = Likelihood(stage.blocks, densities)
            budget = (options.max_iter - n_iter) // (2 if rough else 1)
            point, converged, steps = descend(
                likelihood, likelihood.start(matrix), within(goal), budget, options.history
            )
            matrix, n_iter = point.matrix, n_iter + steps
            before, signs = signs, _signs(stage.blocks, matrix)
            if np.array_equal(before, signs):
                break
    scale = row_lengths(matrix).astype(np.float32)
    at_scale = as_score(partial(_densities, signs=signs.astype(np.float32)))

    def score(y: Array) -> tuple[Array, Array]:
        psi, slope = at_scale(y * scale[:, None])
        return psi, slope * scale[:, None]

    return Solution(unit_rows(matrix), converged, n_iter, Equations(score))


def _densities(y: Array, signs: Array) -> tuple[Array, Array, Callable[[], Array]]:
    xp = namespace(y)
    t = xp.tanh(y)
    log_cosh = xp.abs(y)
    log_cosh -= xp.log1p(xp.abs(t))
    loss = xp.vecdot(y, y) / 2 + signs * xp.sum(log_cosh, axis=-1)
    score = t * signs[:, None]
    score += y
    return score, loss, lambda: 1 + signs[:, None] * (1 - t * t)


def _signs(blocks: Blocks, matrix: Floats) -> Floats:
    """For each output, the sign that makes the true sources a stable optimum."""

    def kernel(v: Array, rows: Array) -> tuple[Array, Array, Array]:
        y = rows @ v
        t, slope = logcosh(y)
        return slope, namespace(y).vecdot(y, y), namespace(y).vecdot(t, y)

    slope, variance, product = blocks.mean(kernel, matrix)
    return np.where(slope * variance < product, -1.0, 1.0)
