"""What the outputs show about each pair of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmix.assessment.dependence import changes, coherence, dependence
from unmix.assessment.leakage import density_errors, lag_errors
from unmix.assessment.levels import shared_levels
from unmix.assessment.segments import Segments
from unmix.assessment.wandering import wanders
from unmix.blocks import Blocks, Floats
from unmix.gaussianity import looks_gaussian
from unmix.solvers import Solution


@dataclass(frozen=True, eq=False)
class Evidence:
    """Matrices of (k, k) in the solver's order, and which outputs look Gaussian or wander.

    Attributes
    ----------
    leakage
        The expected power of source j in output i.
    inseparable
        Pairs that differ in nothing that the method looks at.
    dependence
        The correlation of the outputs' sizes from sample to sample.
    coherence
        The share of power that they have in common once delays are allowed for.
    change
        By how much the best matrix differs before and after some moment.
    levels
        The power in each segment, if all the outputs grow louder and softer together.
    """

    gaussian: NDArray[np.bool]
    wandering: NDArray[np.bool]
    leakage: Floats
    inseparable: NDArray[np.bool]
    dependence: Floats
    coherence: Floats
    change: Floats
    levels: Floats | None


def examine(sphered: Blocks, solution: Solution, ordered: bool) -> Evidence:
    k, equations = sphered.n_channels, solution.equations
    if (gaussian := solution.gaussian) is None:
        gaussian = looks_gaussian(sphered, solution.rotation, ordered)
    inseparable = gaussian[:, None] & gaussian if equations.score else np.ones((k, k), bool)
    segments = Segments.of(sphered, solution.rotation, ordered)
    leakage, change = 1 - np.eye(k), np.zeros((k, k))  # until some equation shows it to be less
    if equations.score:
        errors = density_errors(segments, equations.score, equations.coupling)
        leakage[:] = _variance(errors) * segments.share * equations.optimism
        change[:] = changes(errors)
    if lags := equations.lags:
        group = np.ix_(equations.lagged, equations.lagged)
        errors = lag_errors(sphered.through(solution.rotation[list(equations.lagged)]), lags)
        leakage[group], change[group] = _variance(errors), changes(errors)
        inseparable[group] &= ~lags.distinct()
    np.fill_diagonal(inseparable, False)
    ties, wandering = dependence(segments), np.zeros(k, bool)
    echoes: Floats = np.zeros((k, k))
    if ordered:
        echoes, wandering = coherence(segments), wanders(sphered, solution.rotation, segments)
    elif ties.any():
        # Where neighbours are alike, as in a picture, shuffling makes chance look real.
        ties = np.minimum(ties, dependence(Segments.of(sphered, solution.rotation, ordered=True)))
    return Evidence(
        gaussian,
        wandering,
        leakage,
        inseparable,
        ties,
        echoes,
        change * (ordered & ~inseparable),
        shared_levels(segments) if ordered else None,
    )


def _variance(errors: Floats) -> Floats:
    """The variance of the mean over segments."""
    return np.asarray(errors.var(axis=0) / (len(errors) - 1))
