"""Naming the channels that add nothing to the rank."""

from collections.abc import Collection, Sequence

import numpy as np

from unmix.findings import Finding, name_channels
from unmix.sphering import Whitening

# A channel is named as tied to others if it is at least this involved, beside the most involved.
DEPENDENT_SHARE = 1e-3


def rank_findings(
    full: Whitening, n_samples: int, names: Sequence[str] | None, absent: Collection[int] = ()
) -> list[Finding]:
    """Findings on flat and dependent channels, other than those known to be `absent`."""
    findings, live = [], full.deviation > 0
    flat = tuple(column for column in np.flatnonzero(~live).tolist() if column not in absent)
    if flat:
        message = f"Left out because they never vary: {name_channels(flat, names)}."
        findings.append(Finding("flat_channel", message, flat))
    rank = len(full.matrix)
    if rank < min(live.sum(), n_samples - 1):
        outside = (1 - np.vecdot(full.inverse, full.matrix.T)) * live
        tied = tuple(np.flatnonzero(outside > DEPENDENT_SHARE * outside.max()).tolist())
        message = (
            f"The {live.sum()} channels span only {rank} directions, as after re-referencing, "
            f"copying or interpolation. Tied to one another: {name_channels(tied, names)}."
        )
        findings.append(Finding("rank_reduced", message, tied))
    return findings
