"""What every solver takes and gives: ``solve(sphered: Blocks, options: Options) -> Solution``."""

from collections.abc import Callable
from dataclasses import dataclass

from unmix.blocks import Floats
from unmix.solvers.contrasts import Contrast, logcosh


def silent(status: str) -> None:
    """Report progress to nobody."""


@dataclass(frozen=True)
class Options:
    """The user's choices, already checked. `None` leaves one to the method."""

    contrast: Contrast = logcosh
    deflation: bool = False
    start: Floats | None = None
    tol: float | None = None
    max_iter: int = 1000
    progress: Callable[[str], None] = silent


@dataclass(frozen=True)
class Solution:
    """A matrix whose rows, of unit length, take sphered samples to sources."""

    rotation: Floats
    converged: bool
    n_iter: int
