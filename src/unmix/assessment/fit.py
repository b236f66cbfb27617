"""A solution with the data that it was found on. What is asked of it is worked out once."""

from functools import cached_property

import numpy as np

from unmix.assessment.evidence import Evidence, examine
from unmix.assessment.order import arrange
from unmix.assessment.verdicts import Verdicts
from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.gaussianity import departure
from unmix.screening import Prepared
from unmix.separation import Component, Separation
from unmix.solvers import Solution
from unmix.solvers.tangles import mean_entanglement

# Fits are compared with one another on this many samples.
SAMPLES = 1 << 14


class Fit:
    """Its `rotation` and `mixing` have the components' final order and signs."""

    def __init__(self, data: Prepared, solution: Solution) -> None:
        self.data, self.solution = data, solution
        self.rotation, self.mixing, self.order = arrange(
            solution.rotation, data.kept, data.full.units
        )

    @cached_property
    def evidence(self) -> Evidence:
        return examine(self.data.sphered, self.solution, self.data.ordered)

    @cached_property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.evidence, self.solution, self.order, self.data.sphered.n_samples)

    @cached_property
    def tangle(self) -> float:
        return mean_entanglement(self._some.fetch(self.rotation))

    @property
    def tangle_of_steps(self) -> float:
        return mean_entanglement(self._some.fetch(self.rotation), in_steps=True)

    @cached_property
    def departure(self) -> Floats:
        """How far each output is from Gaussian, in the solver's order."""
        return departure(self._some, self.solution.rotation)

    def result(self, method: str, rate: float | None) -> Separation:
        data, solution, verdicts = self.data, self.solution, self.verdicts
        columns = self._shares(), self._excess_kurtosis(), verdicts.leakage_db, verdicts.words
        return Separation(
            mean=data.mean,
            sphering=data.kept.matrix,
            rotation=self.rotation,
            mixing=self.mixing,
            eigenvalues=data.eigenvalues,
            method=method,
            converged=solution.converged,
            n_iter=solution.n_iter,
            history=solution.history,
            n_samples=data.rows.everything.n_samples,
            components=tuple(map(Component, *(column.tolist() for column in columns))),
            findings=(*data.findings, *verdicts.findings),
            channels=data.rows.names,
            rate=rate,
            cutoff=data.cutoff,
        )

    @property
    def _some(self) -> Blocks:
        return self.data.sphered.subsample(SAMPLES)

    def _shares(self) -> Floats:
        """Of the variance. Outputs may be slightly correlated, so these are scaled to add up."""
        units = self.data.full.units
        shares = np.sum((self.mixing.T / units) ** 2, axis=1)
        kept, total = (
            np.sum((part.deviation / units) ** 2) for part in (self.data.kept, self.data.full)
        )
        return np.asarray(shares * (kept / total / shares.sum()))

    def _excess_kurtosis(self) -> Floats:
        def kernel(v: Array, rows: Array) -> tuple[Array]:
            y = rows @ v
            y *= y
            return (namespace(y).vecdot(y, y),)

        return self.data.sphered.mean(kernel, self.rotation)[0] - 3
