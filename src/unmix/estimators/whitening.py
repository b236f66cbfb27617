"""Whitening on scikit-learn's terms: every row counts, and so does every direction, however faint.

`separate` leaves out what it judges to be noise. Code written for scikit-learn counts on the shape
of the result, so here a direction goes only if floating point cannot tell it from nothing.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks
from unmix.mapping import project
from unmix.sphering import Whitening, sphere

# A covariance whose eigenvalues span more than this leaves errors above 1e-9 in the outputs'.
WELL_CONDITIONED = 1e6


def principal_axes(X: NDArray[Any], n_components: int) -> Whitening:
    """Sphere the strongest axes, at most so many, each signed so that feature 0 is positive."""
    n, p = X.shape
    full = _sphere(X)
    principal = full.principal(np.ones(p), n_components)
    if len(full.matrix) < p <= n and (full.units == 1).all():
        # At short rank there are many left inverses, and `mixing_` is the pseudo-inverse of one.
        principal = replace(principal, matrix=np.linalg.pinv(principal.inverse))
    if full.eigenvalues[0] > WELL_CONDITIONED * full.eigenvalues[-1]:
        principal = _sphered_again(Blocks.of(X), principal)
    return principal.turned(np.diag(np.where(principal.inverse[0] < 0, -1.0, 1.0)))


def _sphere(X: NDArray[Any]) -> Whitening:
    full = sphere(Blocks.of(X), rounded=False)
    rounding = np.finfo(X.dtype).eps ** 2 * (full.mean**2 + full.deviation**2)
    rank = max(1, np.sum(full.matrix**2 @ rounding < 1))  # outputs that rounding cannot explain
    return type(full)(
        full.mean, full.matrix[:rank], full.inverse[:, :rank], full.eigenvalues[:rank]
    )


def _sphered_again(samples: Blocks, whitening: Whitening) -> Whitening:
    """Correct each output by those before it, so that the axes keep their order."""
    outputs = samples.map(project, whitening.mean, whitening.matrix)
    factor = np.linalg.cholesky(outputs.mean(lambda v: (v @ v.mT,))[0])
    matrix = np.linalg.solve(factor, whitening.matrix)
    return replace(whitening, matrix=matrix, inverse=whitening.inverse @ factor)
