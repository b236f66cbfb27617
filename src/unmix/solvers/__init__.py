"""The methods. Each takes sphered blocks and options, and returns a `Solution`."""

from dataclasses import replace
from importlib import import_module

from unmix.blocks import Blocks
from unmix.errors import InputError
from unmix.inputs import check_choice
from unmix.solvers.interface import Options, Solution

# Each method, and the module here that has its `solve`.
SOLVERS = {
    "auto": "adaptive",
    "fastica": "fastica",
    "infomax": "infomax",
    "kurtosis": "kurtosis",
    "jade": "jade",
    "sobi": "sobi",
}


def choose_method(method: str, *, tuned: bool) -> str:
    """The method to run. A fit that is `tuned` by a contrast or an algorithm is FastICA."""
    check_choice(method, "method", SOLVERS)
    if tuned and method not in ("auto", "fastica"):
        raise InputError(f"contrast and algorithm belong to fastica, not {method}. Leave them out.")
    return "fastica" if tuned else method


def solve(method: str, sphered: Blocks, options: Options) -> Solution:
    """Run a method, and keep the history of its descent with the solution."""
    history: list[float] = []
    module = import_module(f"{__name__}.{SOLVERS[method]}")
    solution: Solution = module.solve(sphered, replace(options, history=history))
    return replace(solution, history=tuple(history))


__all__ = ["SOLVERS", "Options", "Solution", "choose_method", "solve"]
