"""Separating by their spectra the outputs that their densities cannot separate."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, Floats
from unmix.gaussianity import MEMORY_SAMPLES, correlation_time, looks_gaussian
from unmix.solvers import sobi
from unmix.solvers.interface import Options, Solution
from unmix.solvers.rotations import nearest_rotation

# A learnt score with more information than a Gaussian's, by this much and by more than the second
# figure over the number of independent samples, has found structure that a smooth test may miss.
FAINT, CHANCE = 0.15, 400
# Outputs that correlate more than this cannot both be sources.
CORRELATED = 0.25


def separate_gaussians(
    sphered: Blocks, solution: Solution, information: Floats, options: Options
) -> Solution:
    """Hand the outputs that look Gaussian to SOBI, if their spectra differ by more than chance."""
    gaussian = looks_gaussian(sphered, solution.rotation, ordered=True)
    if gaussian.sum() > 1:
        chance = CHANCE * correlation_time(sphered, solution.rotation, 3) / sphered.n_samples
        gaussian &= information - 1 < np.maximum(FAINT, chance)
    gaussian |= _mixed_tones(sphered, solution.rotation)
    if gaussian.sum() < 2:
        return solution
    basis = nearest_rotation(solution.rotation[gaussian])
    lags = sobi.Lags.measure(sphered.through(basis))
    inner = lags.diagonalise(options)
    if not lags.distinct(inner.rotation).any():
        return solution
    rotation = solution.rotation.copy()
    rotation[gaussian] = inner.rotation @ basis
    equations = replace(solution.equations, lagged=tuple(gaussian.nonzero()[0].tolist()))
    return replace(solution, rotation=rotation, equations=equations)


def _mixed_tones(sphered: Blocks, rotation: Floats) -> NDArray[np.bool]:
    """The steady tones, if correlated: a sum of harmonics can have less entropy than one."""
    correlated = np.triu(np.abs(rotation @ rotation.T) > CORRELATED, 1)
    if not correlated.any():
        return np.zeros(len(rotation), bool)
    tones = correlation_time(sphered, rotation, 2) > min(sphered.n_samples, MEMORY_SAMPLES) / 16
    return tones & correlated[np.ix_(tones, tones)].any()
