"""The methods. Each takes sphered blocks and options, and returns a `Solution`."""

from collections.abc import Callable

from unmix.blocks import Blocks
from unmix.solvers import fastica
from unmix.solvers.interface import Options, Solution

SOLVERS: dict[str, Callable[[Blocks, Options], Solution]] = {
    "auto": fastica.solve,
    "fastica": fastica.solve,
}

__all__ = ["SOLVERS", "Options", "Solution"]
