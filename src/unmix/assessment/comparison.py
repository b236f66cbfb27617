"""Whether a fit has failed in the way that drift causes, and whether another does better.

Both are judged without regard to the order of the samples. A slow source, or a table sorted by
something unseen, then passes as any other data would.
"""

import numpy as np

from unmix.assessment.verdicts import Assessment
from unmix.blocks import unit_rows

# Independent outputs' sizes correlate by less than this, plus the second figure over √n.
TANGLED, CHANCE = 0.03, 3
# Fits agree if every output of one correlates this well with an output of the other.
AGREEMENT = 0.995


def has_failed(fit: Assessment) -> bool:
    """Whether its outputs are tangled, or more than one of them is Gaussian."""
    return _tangle(fit) > TANGLED or _n_gaussian(fit) > 1


def improves(other: Assessment, fit: Assessment) -> bool:
    """Whether `other` is a different answer, and plainly a better one."""
    mapped = other.rotation @ other.data.kept.matrix @ fit.data.kept.inverse
    likeness = np.abs(unit_rows(mapped) @ fit.rotation.T).max(axis=1)
    if other.doubt or (likeness.min() > AGREEMENT and len(mapped) == len(fit.rotation)):
        return False
    if _n_gaussian(other) != _n_gaussian(fit):
        return _n_gaussian(other) < _n_gaussian(fit) and _tangle(other) <= max(
            _tangle(fit), TANGLED
        )
    return _tangle(fit) > TANGLED and _tangle(other) < _tangle(fit) / 2


def _tangle(fit: Assessment) -> float:
    chance = CHANCE / np.sqrt(fit.data.sphered.n_samples)
    return float(fit.evidence.overall_dependence.max(axis=1).mean() - chance)


def _n_gaussian(fit: Assessment) -> int:
    return max(int(fit.evidence.gaussian.sum()), 1)
