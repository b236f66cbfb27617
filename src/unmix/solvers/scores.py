"""The outputs' learnt scores, as tables that a pass can look up.

A score is linear between knots, so its integral is an exact loss.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.blocks.threads import run_all
from unmix.solvers.densities import fit_scores
from unmix.solvers.likelihood import Densities
from unmix.solvers.samples import blurred_outputs

# Outputs are fitted in groups of at least the first figure, to share the work between the cores.
GROUP, MAX_GROUPS = 8, 4


@dataclass(frozen=True)
class Scores:
    """A score for each output, given at the knots ``centre + core * sinh(warped)``.

    Each array has a row for each output, and `warped` rises in equal steps along it.
    """

    centre: Floats
    core: Floats
    warped: Floats
    values: Floats
    information: Floats  # E[ψ²]: 1 for a Gaussian, and more for anything else
    negentropy: Floats  # how far each output's entropy is below a Gaussian's, roughly

    @classmethod
    def fit(cls, sphered: Blocks, matrix: Floats, blur: float = 0, caution: float = 1) -> "Scores":
        """The scores of the matrix's outputs, whose rows have unit length.

        They are smoother for noise of deviation `blur`, or for `caution` times fewer samples.
        """
        y = blurred_outputs(sphered, matrix, blur)
        size = max(GROUP, -(-len(y) // MAX_GROUPS))
        groups = [y[first : first + size] for first in range(0, len(y), size)]
        fitted = run_all(lambda group: fit_scores(group, y.shape[1] / caution), groups)
        return cls(*map(np.concatenate, zip(*fitted, strict=True)))

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, Floats]:
        """With z = (y - centre) / core, a cell's loss is core (level + intercept z + slope z² / 2).

        The levels join the cells up, from zero in the one that holds the centre.
        """
        knots = np.sinh(self.warped)
        lower, upper = knots[:, :-1], knots[:, 1:]
        slopes = (self.values[:, 1:] - self.values[:, :-1]) / (upper - lower)
        levels = np.zeros_like(slopes)
        levels[:, 1:] = ((slopes[:, 1:] - slopes[:, :-1]) * lower[:, 1:] ** 2 / 2).cumsum(axis=1)
        levels -= levels[np.arange(len(levels)), (lower[:, 1:] < 0).sum(axis=1), None]
        return levels, self.values[:, :-1] - slopes * lower, slopes

    def on(self, like: Array) -> Densities:
        """The densities, for outputs in the library, device and type of this array."""
        xp = namespace(like)
        operand = partial(xp.asarray, dtype=like.dtype, device=like.device)
        level, intercept, slope = (operand(table.ravel()) for table in self._cells)
        n_cells, width = self.warped.shape[1] - 1, self.warped[:, 1:2] - self.warped[:, :1]
        constants = self.centre, 1 / self.core, 1 / width, -self.warped[:, :1] / width
        centre, per_core, per_width, origin = map(operand, constants)
        first_cell = operand(n_cells * np.arange(len(width))[:, None])

        def find_cells(z: Array) -> Array:
            place = xp.asinh(z)
            place *= per_width
            place += origin
            place = xp.clip(place, 0.5, n_cells - 0.5)
            place += first_cell
            return xp.reshape(xp.astype(place, xp.int64), (-1,))

        def densities(y: Array) -> tuple[Array, Array, Callable[[], Array]]:
            z = y - centre
            z *= per_core
            cells = find_cells(z)

            def look_up(table: Array) -> Array:
                return xp.reshape(xp.take(table, cells), z.shape)

            loss = look_up(level) @ xp.ones_like(z[0, 0, :])
            score = look_up(slope)
            score *= z
            loss -= xp.vecdot(score, z) / 2
            score += look_up(intercept)
            loss += xp.vecdot(score, z)
            return score, loss / per_core[:, 0], lambda: look_up(slope) * per_core

        return densities
