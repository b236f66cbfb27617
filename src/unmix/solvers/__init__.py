"""The methods. Each takes sphered blocks and options, and returns a `Solution`."""

from collections.abc import Callable
from dataclasses import replace

from unmix.blocks import Blocks
from unmix.errors import InputError
from unmix.inputs import check_choice
from unmix.solvers import adaptive, fastica, infomax, jade, kurtosis, sobi
from unmix.solvers.interface import Options, Solution

SOLVERS: dict[str, Callable[[Blocks, Options], Solution]] = {
    "auto": adaptive.solve,
    "fastica": fastica.solve,
    "infomax": infomax.solve,
    "kurtosis": kurtosis.solve,
    "jade": jade.solve,
    "sobi": sobi.solve,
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
    solution = SOLVERS[method](sphered, replace(options, history=history))
    return replace(solution, history=tuple(history))


__all__ = ["SOLVERS", "Options", "Solution", "choose_method", "solve"]
