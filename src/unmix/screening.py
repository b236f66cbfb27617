"""Choosing the samples to fit."""

import numpy as np

from unmix.blocks import Array, Blocks, namespace, to_host
from unmix.errors import InputError
from unmix.findings import Finding, listing


def without_missing(samples: Blocks) -> tuple[Blocks, list[Finding]]:
    def complete(x: Array) -> Array:
        return namespace(x).all(namespace(x).isfinite(x), axis=0, keepdims=True)

    whole = to_host(samples.map(complete).collect(samples.xp.bool))[0]
    if whole.all():
        return samples, []
    if whole.sum() < 2:
        raise InputError("No rows are complete.")
    rows = tuple(np.flatnonzero(~whole).tolist())
    message = f"Left {len(rows):,} rows with missing values out of the fit: {listing(rows)}."
    return samples.where(whole), [Finding("missing", message, samples=rows)]
