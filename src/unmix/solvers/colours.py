"""Separating by their spectra the outputs that their densities cannot separate."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, Floats
from unmix.gaussianity import MEMORY_SAMPLES, correlation_time, looks_gaussian
from unmix.solvers import sobi
from unmix.solvers.interface import Options, Solution
from unmix.solvers.lags import Lags
from unmix.solvers.rotations import nearest_rotation
from unmix.solvers.tangles import mean_entanglement

# A learnt score with more information than a Gaussian's, by this much and by more than the second
# figure over the number of independent samples, has found structure that a smooth test may miss.
FAINT, CHANCE = 0.15, 400
# An output may hold tones if so large a share of its samples count as one, as a blend of ten does.
STEADY = 0.01
# Outputs share a tone if they correlate this much at a typical lag, among so many samples.
SHARED, TONE_SAMPLES = 0.08, 1 << 15
# SOBI divides that by more than this, unless it is chance or the sources are truly dependent.
CURE = 5
# Each of its outputs must then swing to this negative correlation. A hum or a trend that rides on
# other sources is shared too, but lags would only part it from a blend of them.
SWING = 0.15
# Nor may they be this many times as entangled. Sweeps that cross share a pitch, and are not mixed.
ENTANGLING = 3


def separate_gaussians(
    sphered: Blocks, solution: Solution, information: Floats, options: Options
) -> Solution:
    """Hand the outputs that look Gaussian to SOBI, if their spectra differ by more than chance."""
    gaussian = looks_gaussian(sphered, solution.rotation, ordered=True)
    solution, group = replace(solution, gaussian=gaussian), gaussian.copy()
    if group.sum() > 1:
        chance = CHANCE * correlation_time(sphered, solution.rotation, 3) / sphered.n_samples
        group &= information - 1 < np.maximum(FAINT, chance)
    tones = _mixed_tones(sphered, solution.rotation, options)
    group |= tones
    if group.sum() < 2:
        return solution
    basis = nearest_rotation(solution.rotation[group])
    inner = sobi.solve(sphered.through(basis), options)
    if not (lags := inner.equations.lags) or not (tones.any() or lags.distinct().any()):
        return solution
    rotation = solution.rotation.copy()
    rotation[group] = inner.rotation @ basis
    equations = replace(solution.equations, lagged=tuple(group.nonzero()[0].tolist()), lags=lags)
    return replace(solution, rotation=rotation, equations=equations, gaussian=None)


def _mixed_tones(sphered: Blocks, rotation: Floats, options: Options) -> NDArray[np.bool]:
    """The outputs that share steady tones, if lags undo that.

    Harmonics are not independent, and a sum of them can have less entropy than one.
    """
    none = np.zeros(len(rotation), bool)
    tones = correlation_time(sphered, rotation, 2) > STEADY * min(sphered.n_samples, MEMORY_SAMPLES)
    if tones.sum() < 2:
        return none
    some = sphered.subsample(TONE_SAMPLES, n_runs=2)
    shared = Lags.measure(some.through(rotation[tones])).crosstalk
    tones[tones] = shared > SHARED
    if tones.sum() < 2:
        return none
    basis = nearest_rotation(rotation[tones])
    apart = sobi.solve(some.through(basis), options)
    lags = apart.equations.lags
    if not lags or lags.crosstalk.max() > shared.max() / CURE:
        return none
    if not np.all(lags.autocorrelations.min(axis=0) < -SWING):
        return none
    before, after = (
        mean_entanglement(some.fetch(rows), in_steps=True)
        for rows in (rotation[tones], apart.rotation @ basis)
    )
    return tones if after < ENTANGLING * max(before, 1) else none
