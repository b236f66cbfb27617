"""SOBI: joint diagonalisation of the covariances between samples some lags apart.

Uncorrelated sources have diagonal covariances at every lag, so any two whose spectra differ can be
told apart, Gaussian or not.
"""

from dataclasses import replace

from unmix.blocks import Blocks
from unmix.errors import InputError
from unmix.solvers.diagonaliser import diagonalise
from unmix.solvers.interface import Equations, Options, Solution
from unmix.solvers.lags import Lags


def solve(sphered: Blocks, options: Options) -> Solution:
    if not options.ordered:
        raise InputError(
            "sobi separates by time lags, but the rows are said to be in no order. "
            "Use the method auto or, if they are a time series, leave them ordered."
        )
    options.progress("Measuring lagged covariances")
    lags = Lags.measure(sphered)
    solution = diagonalise(lags.weights[:, None, None] * lags.covariances, options)
    outputs = tuple(range(sphered.n_channels))
    return replace(
        solution, equations=Equations(lagged=outputs, lags=lags.turned(solution.rotation))
    )
