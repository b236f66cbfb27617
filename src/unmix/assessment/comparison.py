"""Whether a fit has failed, and whether a fit of filtered samples does better.

A filter leaves the mixing as it is. So if the plain fit is right, as it is for a slow source, its
fast outputs are sources of the filtered fit too, and any other filtered source belongs to one slow
output. Drift shows as a disagreement, in which the filtered outputs are the more independent.
"""

import numpy as np
from numpy.typing import NDArray

from unmix.assessment.verdicts import SAMPLES, Assessment
from unmix.blocks import Floats, row_lengths
from unmix.gaussianity import correlation_time, departure

# Independent outputs have an entanglement of about 1, whatever the order of their samples.
TANGLED = 1.1
# Filtering helps most real recordings a little. To be done unasked, it must divide the excess by
# this, or else halve it and leave no more than the second figure, which chance can give.
CURE, NOISE = 8, 0.4
# Two outputs, or two mixing columns, agree if the cosine between them is this high.
AGREEMENT = 0.985
# A filtered source is evidence only if less than this share of power leaks to and from it.
CLEAR = 0.015
# An output that stays correlated for this many periods of the cutoff is what is left of a slow one.
REMNANT = 2
# An output that departs from a Gaussian by less than this is mostly noise.
FAINT = 0.02


def has_failed(fit: Assessment) -> bool:
    """Whether an output wanders, more than one is Gaussian, or they are tangled."""
    evidence = fit.evidence
    return bool(evidence.wandering.any() or evidence.gaussian.sum() > 1 or fit.tangle > TANGLED)


def improves(filtered: Assessment, plain: Assessment, cutoff: float) -> bool:
    """Whether the filtered fit finds clear sources that the plain one does not, and is sounder."""
    if filtered.doubt or _agree(filtered, plain, cutoff):
        return False
    wandering = plain.evidence.wandering
    gained = filtered.evidence.gaussian.sum() - plain.evidence.gaussian.sum()
    if not wandering.any() and _sharpness(filtered)[-1] < FAINT:
        return False  # the filter has taken slow sources away, and left their noise
    before, after = plain.tangle - 1, filtered.tangle - 1
    if after < max(before / CURE, min(before / 2, NOISE)):
        return True
    if plain.evidence.gaussian.mean() >= 0.5 and gained < 0:
        return after < max(before, NOISE)
    # A trend takes up one output, and leaves a source spread over the others, blunting them all.
    if wandering.all() or not wandering.any():
        return bool(wandering.all() and after < before)
    sharper = _sharpness(filtered)[: np.sum(~wandering)].sum() > _sharpness(plain, ~wandering).sum()
    return bool(sharper and after < NOISE)


def untangles(other: Assessment, fit: Assessment) -> bool:
    """Whether another fit's outputs are far more independent."""
    return not other.doubt and other.tangle - 1 < (fit.tangle - 1) / 2


def _sharpness(fit: Assessment, chosen: NDArray[np.bool] | None = None) -> Floats:
    """How far the chosen outputs are from Gaussian, the furthest first."""
    outputs = fit.data.sphered.subsample(SAMPLES)
    rows = fit.solution.rotation if chosen is None else fit.solution.rotation[chosen]
    return -np.sort(-np.log1p(departure(outputs, rows)))


def _agree(filtered: Assessment, plain: Assessment, cutoff: float) -> bool:
    rotation = filtered.solution.rotation
    # How much of each filtered source is in each plain output.
    parts = (
        plain.rotation
        @ plain.data.kept.matrix
        @ filtered.data.kept.inverse
        @ np.linalg.inv(rotation)
    )
    leakage = filtered.evidence.leakage
    clear = ~filtered.evidence.gaussian & (np.sum(leakage + leakage.T, axis=1) < CLEAR)
    fast = row_lengths(parts) ** 2 > 0.5
    twins = np.abs(parts[fast]).argmax(axis=1)
    if not _are_pure(parts[fast][clear[twins]]):
        return False
    # What is left of a slow source is too faint to be placed beside the fast ones.
    clear[twins] = False
    clear &= correlation_time(filtered.data.sphered, rotation, 2) < REMNANT / cutoff
    return bool(fast.all()) or _are_pure(parts[~fast][:, clear].T)


def _are_pure(rows: Floats) -> bool:
    return bool(np.all(np.abs(rows).max(axis=1) >= AGREEMENT * row_lengths(rows)))
