"""What a fit found: the components in their fixed order and sign, and the findings."""

from collections.abc import Sequence

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.findings import Finding, name_channels
from unmix.separation import Component
from unmix.solvers import Solution
from unmix.sphering import Whitening, leading_signs

# A channel is named as part of a dependence if this much of it lies outside the data's span.
DEPENDENT_SHARE = 1e-3


def arrange(rotation: Floats, principal: Whitening, units: Floats) -> tuple[Floats, Floats]:
    """The rotation and mixing, in order of variance and with each largest weight positive."""
    mixing = principal.inverse @ np.linalg.inv(rotation)
    weights = mixing / units[:, None]
    order = np.argsort(-np.sum(weights**2, axis=0), kind="stable")
    signs = leading_signs(weights)
    return (signs[:, None] * rotation)[order], (mixing * signs)[:, order]


def describe(
    sphered: Blocks, rotation: Floats, mixing: Floats, full: Whitening
) -> tuple[Component, ...]:
    def kernel(v: Array, rows: Array) -> tuple[Array]:
        y = rows @ v
        y *= y
        return (namespace(y).vecdot(y, y),)

    kurtoses = sphered.mean(kernel, rotation)[0] - 3
    weights = mixing / full.units[:, None]
    shares = np.sum(weights**2, axis=0) / np.sum((full.deviation / full.units) ** 2)
    return tuple(map(Component, shares.tolist(), kurtoses.tolist()))


def rank_findings(full: Whitening, names: Sequence[str] | None) -> list[Finding]:
    findings = []
    flat = tuple(np.flatnonzero(full.deviation == 0).tolist())
    if flat:
        message = f"Left out because they never vary: {name_channels(flat, names)}."
        findings.append(Finding("flat_channel", message, flat))
    rank, n_live = len(full.matrix), len(full.mean) - len(flat)
    if rank < n_live:
        outside = (1 - np.vecdot(full.inverse, full.matrix.T)) * (full.deviation > 0)
        tied = tuple(np.flatnonzero(outside > DEPENDENT_SHARE * outside.max()).tolist())
        message = (
            f"The {n_live} channels span only {rank} directions, as after re-referencing, copying "
            f"or interpolation. Tied to one another: {name_channels(tied, names)}."
        )
        findings.append(Finding("rank_reduced", message, tied))
    return findings


def solver_findings(solution: Solution) -> list[Finding]:
    if solution.converged:
        return []
    message = f"The solver had not converged after {solution.n_iter} steps. Raise max_iter or tol."
    return [Finding("not_converged", message)]
