"""The rotation that takes the outputs' kurtoses furthest from a Gaussian's.

The criterion is Σ κᵢ², over the excess kurtoses. Write Cᵢⱼ for the cumulant of (yᵢ, yᵢ, yᵢ, yⱼ)
and Dᵢⱼ for that of (yᵢ, yᵢ, yⱼ, yⱼ). As a pair turns by θ,

    κᵢ + κⱼ = p + Re(q exp(-4iθ))       p = 3 (κᵢ + κⱼ + 2 Dᵢⱼ) / 4
                                        q = (κᵢ + κⱼ - 6 Dᵢⱼ) / 4 + i (Cᵢⱼ - Cⱼᵢ)
    κᵢ - κⱼ = Re(r exp(-2iθ))           r = κᵢ - κⱼ + 2i (Cᵢⱼ + Cⱼᵢ)

Half the sum of their squares is κᵢ² + κⱼ², so one pass gives the whole curve of every pair.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.solvers.contrasts import cube
from unmix.solvers.interface import Equations, Options, Solution
from unmix.solvers.rotations import nearest_rotation
from unmix.solvers.stages import Stage, stages
from unmix.solvers.sweeps import DEFAULT_TOL, Curves, climb

# Fourth powers in float32 cannot settle a nearly Gaussian pair more finely than this.
FLOAT32_TOL = 1e-5
EQUATIONS = Equations(cube, "proportional")


def solve(sphered: Blocks, options: Options) -> Solution:
    k, tol = sphered.n_channels, options.tol or DEFAULT_TOL
    matrix, n_iter = nearest_rotation(options.first_guess(k)), 0
    if tol < FLOAT32_TOL:
        sphered = sphered.map(lambda v: namespace(v).astype(v, namespace(v).float64))
    # Subsamples are for searching: two channels need no search, and a start may end it.
    ladder = stages(sphered) if k > 2 and options.start is None else [Stage(sphered, np.eye(k))]
    for stage in ladder:
        options.progress(f"Sweeping pairs on {stage.blocks.n_samples:,} samples")
        final = stage is ladder[-1]
        goal = tol if final else max(tol, stage.noise)
        budget = (options.max_iter - n_iter) // (1 if final else 2)
        solution = climb(partial(_measure, stage), matrix, goal, budget, options.history)
        matrix, n_iter = solution.rotation, n_iter + solution.n_iter
    return replace(solution, n_iter=n_iter, equations=EQUATIONS)


def curves(blocks: Blocks, sphering: Floats) -> Curves:
    """The criterion for the outputs of a sphering matrix, and its curve for each pair of them."""

    def kernel(v: Array, rows: Array) -> tuple[Array, Array]:
        y = rows @ v
        squares = y * y
        return (squares * y) @ y.mT, squares @ squares.mT

    cubes, squares = blocks.mean(kernel, sphering)
    kurtoses = squares.diagonal() - 3
    both, cross = kurtoses[:, None] + kurtoses, squares - 1
    p = 0.75 * (both + 2 * cross)
    q = (both - 6 * cross) / 4 + 1j * (cubes - cubes.T)
    r = kurtoses[:, None] - kurtoses + 2j * (cubes + cubes.T)
    pairs = 1 - np.eye(len(kurtoses))
    return Curves(float(kurtoses @ kurtoses), pairs * (p * q + r * r / 4), pairs * q * q / 4)


def _measure(stage: Stage, matrix: Floats, in_full: bool) -> Curves:
    return curves(stage.blocks, matrix @ stage.sphering)
