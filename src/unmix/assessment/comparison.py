"""Whether a fit has failed, and whether a fit of filtered samples does better.

A filter leaves the mixing as it is. So if the plain fit is right, as it is for a slow source, each
of its outputs holds one source of the filtered fit, however faintly. Drift shows as a disagreement,
in which the filtered outputs are independent.
"""

import numpy as np

from unmix.assessment.fit import Fit
from unmix.blocks import Floats
from unmix.solvers.rotations import count_pairs

# Independent outputs have an entanglement of about 1, whatever the order of their samples.
TANGLED = 1.1
# Chance adds up to the first figure to that, and the second over the root of the number of pairs.
CHANCE, SCATTER = 0.3, 2
# Filtering helps most real recordings a little. To be done unasked, it must leave no more than
# chance does, or divide the excess by this.
CURE = 8
# A right plain fit leaks no more than this share of a source's power into another output.
PLAIN_ERROR = 0.03
# Nor does the filtered fit leak more than the first figure, and so many times its estimate besides.
FILTERED_ERROR, ESTIMATES = 0.02, 4
# An output that departs from a Gaussian by less than this may be the noise that a slow source
# leaves behind. Noise has no one direction, so it may leak the second figure more.
FAINT, NOISE_ERROR = 0.04, 0.3
# A rough sorting leaves each output more than this share of its power after the filter. With less,
# a true source is excused the blur that cuts its departure to the second figure.
ALL_SLOW, BLUR = 0.07, 0.8


def has_failed(fit: Fit) -> bool:
    """Whether an output wanders, more than one is Gaussian, or they are tangled."""
    evidence = fit.evidence
    return bool(evidence.wandering.any() or evidence.gaussian.sum() > 1 or fit.tangle > TANGLED)


def improves(filtered: Fit, plain: Fit) -> bool:
    """Whether the filtered fit finds other sources than the plain one, and has the better claim."""
    n_wandering, doubt = plain.evidence.wandering.sum(), plain.verdicts.doubt
    if len(plain.rotation) - len(filtered.rotation) > n_wandering and not doubt:
        return False  # the filter has taken sources away
    unmixing = plain.solution.rotation @ plain.data.kept.matrix
    mixing = filtered.data.kept.inverse @ np.linalg.inv(filtered.solution.rotation)
    powers = (unmixing @ mixing) ** 2  # of each filtered source in each plain output
    if not _disagree(filtered, plain, powers):
        return False
    if n_wandering > 1 and doubt:
        return True  # there is nothing to lose
    stands = n_wandering <= 1 and plain.tangle < _by_chance(plain)
    if stands and not _sharpens(filtered, plain, powers):
        return False
    return _is_independent(filtered, plain) and not filtered.verdicts.doubt


def untangles(other: Fit, fit: Fit) -> bool:
    """Whether another fit's outputs are far more independent."""
    return other.tangle - 1 < (fit.tangle - 1) / 2 and not other.verdicts.doubt


def _by_chance(fit: Fit) -> float:
    """The most entanglement that independent outputs show."""
    return float(1 + CHANCE + SCATTER / count_pairs(len(fit.rotation)) ** 0.5)


def _is_independent(filtered: Fit, plain: Fit) -> bool:
    chance, cured = _by_chance(filtered), 1 + (plain.tangle - 1) / CURE
    return filtered.tangle < max(chance, cured) or filtered.tangle_of_steps < chance


def _sharpens(filtered: Fit, plain: Fit, powers: Floats) -> bool:
    """Whether some output is further from Gaussian for the filter.

    Rows in a rough order of merit look like drift, but a filter only blurs their sources.
    """
    bar = BLUR if powers.sum(axis=1).min() < ALL_SLOW else 1
    sharper = filtered.departure[powers.argmax(axis=1)] > bar * plain.departure
    return bool(sharper[~plain.evidence.wandering].any())


def _disagree(filtered: Fit, plain: Fit, powers: Floats) -> bool:
    """Whether a plain output holds two filtered sources, or two hold one, beyond their errors."""
    evidence = filtered.evidence
    errors = FILTERED_ERROR + ESTIMATES * np.where(evidence.inseparable, 1, evidence.leakage)
    if not plain.evidence.wandering.any():
        faint = filtered.departure < FAINT
        errors += NOISE_ERROR * (faint | faint[:, None])
    np.fill_diagonal(errors, 0)
    by_filtered = errors[powers.argmax(axis=1)] * powers.max(axis=1, keepdims=True)
    held = powers > PLAIN_ERROR * powers.max(axis=0) + by_filtered
    return bool(held.sum(axis=0).max() > 1 or held.sum(axis=1).max() > 1)
