"""What every solver takes and gives: ``solve(sphered: Blocks, options: Options) -> Solution``."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix.blocks import Floats, unit_rows
from unmix.errors import InputError
from unmix.inputs import as_samples, check_choice, check_count, check_positive
from unmix.solvers.contrasts import Contrast, find_contrast, logcosh
from unmix.solvers.lags import Lags

# Gradients from float32 passes are good to about 1e-8, so a tighter tolerance cannot be met.
MIN_TOL = 1e-7


def silent(status: str) -> None:
    """Report progress to nobody."""


@dataclass(frozen=True)
class Options:
    """The user's choices. `None` leaves one to the method."""

    contrast: Contrast = logcosh
    deflation: bool = False
    start: Floats | None = None
    tol: float | None = None
    max_iter: int = 1000
    ordered: bool = True
    progress: Callable[[str], None] = silent
    history: list[float] = field(default_factory=list)  # solvers add each step's largest gradient

    @classmethod
    def checked(
        cls,
        contrast: str | Contrast | None,
        algorithm: str | None,
        start: ArrayLike | None,
        tol: float | None,
        max_iter: int,
        ordered: bool,
        progress: Callable[[str], None] | None,
    ) -> "Options":
        """The options for these arguments of `separate`."""
        if algorithm is not None:
            check_choice(algorithm, "algorithm", ("symmetric", "deflation"))
        check_count(max_iter, "max_iter")
        if not callable(progress or silent):
            raise InputError("progress must be a function that takes a string.")
        if tol is not None:
            check_positive(tol, "tol")
        return cls(
            logcosh if contrast is None else find_contrast(contrast),
            algorithm == "deflation",
            None if start is None else as_samples(start, "start").astype(np.float64),
            None if tol is None else max(float(tol), MIN_TOL),
            int(max_iter),
            bool(ordered),
            progress or silent,
        )

    def first_guess(self, k: int) -> Floats:
        """The user's starting matrix with rows of unit length, or the identity."""
        if self.start is None:
            return np.eye(k)
        if self.start.shape != (k, k):
            raise InputError(
                f"start must have shape ({k}, {k}), to rotate the {k} sphered directions, "
                f"not {self.start.shape}."
            )
        if not np.isfinite(self.start).all() or np.linalg.matrix_rank(self.start) < k:
            raise InputError("start must be finite, and its rows independent.")
        return unit_rows(self.start / np.abs(self.start).max())


# Whether outputs are free, or held uncorrelated. If so, the two contrasts in a pair count equally,
# in proportion to how far from Gaussian each output is, or only for the output that came first.
Coupling: TypeAlias = Literal["free", "equal", "proportional", "in turn"]


@dataclass(frozen=True)
class Equations:
    """What a method has solved, from which the size of its errors follows.

    `score` takes the outputs, in NumPy, to ψ and ψ', the latter summed unless they are free. Those
    in `lagged` were separated from one another by their covariances in `lags`.
    """

    score: Contrast | None = None
    coupling: Coupling = "free"
    lagged: tuple[int, ...] = ()
    lags: Lags | None = None
    optimism: float = 1  # by how much a score learnt from the same samples understates the errors


@dataclass(frozen=True)
class Solution:
    """A matrix whose rows, of unit length, take sphered samples to sources."""

    rotation: Floats
    converged: bool
    n_iter: int
    equations: Equations = Equations()
    history: tuple[float, ...] = ()
    gaussian: NDArray[np.bool] | None = None  # the outputs that look so, if the method had to know
