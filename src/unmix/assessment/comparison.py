"""Whether a fit has failed, and whether a fit of filtered samples does better.

A filter leaves the mixing as it is. So if the plain fit is right, as it is for a slow source, its
fast outputs are sources of the filtered fit too, and any other filtered source belongs to one slow
output. Drift shows as a disagreement, in which the filtered outputs are independent.
"""

import numpy as np
from numpy.typing import NDArray

from unmix.assessment.fit import SAMPLES, Fit
from unmix.blocks import Floats
from unmix.gaussianity import correlation_time, departure

# Independent outputs have an entanglement of about 1, whatever the order of their samples.
TANGLED = 1.1
# Chance adds up to the first figure to that, and the second over the root of the number of pairs.
CHANCE, SCATTER = 0.4, 2
# Filtering helps most real recordings a little. To be done unasked, it must leave no more than
# chance does, or divide the excess by this.
CURE = 8
# Two fits disagree on a source if they differ by this share of its power, and by so many times
# its leakage besides.
IMPURE, ERRORS = 0.02, 1.5
# An output that stays correlated for this many periods of the cutoff is what is left of a slow one.
REMNANT = 2
# An output that departs from a Gaussian by less than this is mostly noise.
FAINT = 0.04


def has_failed(fit: Fit) -> bool:
    """Whether an output wanders, more than one is Gaussian, or they are tangled."""
    evidence = fit.evidence
    return bool(evidence.wandering.any() or evidence.gaussian.sum() > 1 or fit.tangle > TANGLED)


def improves(filtered: Fit, plain: Fit, cutoff: float) -> bool:
    """Whether the filtered fit is sound, and finds sources that the plain one does not."""
    k, n_wandering = len(filtered.rotation), plain.evidence.wandering.sum()
    chance = CHANCE + SCATTER / max(k * (k - 1) / 2, 1) ** 0.5
    independent = filtered.tangle - 1 < max(chance, (plain.tangle - 1) / CURE)
    hopeless = n_wandering > 1 and plain.verdicts.doubt
    if not (independent or hopeless) or filtered.verdicts.doubt:
        return False
    if n_wandering > 1:  # the plain fit cannot tell these apart, whatever they are
        return True
    sphered, rotation = filtered.data.sphered, filtered.solution.rotation
    remnants = correlation_time(sphered, rotation, 2) >= REMNANT / cutoff
    faint = departure(sphered.subsample(SAMPLES), rotation) < FAINT
    if not n_wandering and np.any(remnants | faint):
        return False  # the filter has taken slow sources away, and left their traces or their noise
    return _disagree(filtered, plain, remnants)


def untangles(other: Fit, fit: Fit) -> bool:
    """Whether another fit's outputs are far more independent."""
    return other.tangle - 1 < (fit.tangle - 1) / 2 and not other.verdicts.doubt


def _disagree(filtered: Fit, plain: Fit, remnants: NDArray[np.bool]) -> bool:
    """Whether a fast plain output blends filtered sources, or slow ones share one between them."""
    rotation, evidence = filtered.solution.rotation, filtered.evidence
    unmixing = plain.rotation @ plain.data.kept.matrix
    powers = (unmixing @ filtered.data.kept.inverse @ np.linalg.inv(rotation)) ** 2
    leakage = np.where(evidence.inseparable, 1, evidence.leakage)
    allowed = IMPURE + ERRORS * np.sum(leakage + leakage.T, axis=1)
    fast = powers.sum(axis=1) > 0.5
    twins = powers[fast].argmax(axis=1)
    if np.any(_impurity(powers[fast]) > allowed[twins]):
        return True
    # What is left of a slow source is too faint to be placed beside the fast ones.
    others = ~remnants
    others[twins] = False
    return not fast.all() and bool(np.any((_impurity(powers[~fast].T) > allowed)[others]))


def _impurity(powers: Floats) -> Floats:
    """The share of each row's power that is not in its largest entry."""
    return np.asarray(1 - powers.max(axis=1) / (powers.sum(axis=1) + 1e-300))
