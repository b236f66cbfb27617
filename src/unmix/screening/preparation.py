"""Sphering what is fit to be sphered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmix.blocks import Blocks, Floats, namespace
from unmix.dimension import reduce
from unmix.findings import Finding, name_rows
from unmix.mapping import project
from unmix.screening.drift import slow_directions
from unmix.screening.glitches import find_glitches
from unmix.screening.missing import complete
from unmix.screening.rank import rank_findings
from unmix.screening.rows import Rows
from unmix.screening.stuck import unstuck
from unmix.sphering import NotFinite, Whitening, sphere

# Huge glitches hide smaller ones, so the search is repeated without them, this often at most.
MAX_SEARCHES = 4


@dataclass(frozen=True, eq=False)
class Prepared:
    """Samples ready for a solver, and how they were made.

    `full` spheres every real direction, and `kept` those that are in `sphered`. If the samples
    were filtered at a `cutoff`, `mean` is still that of the input.
    """

    rows: Rows
    sphered: Blocks
    full: Whitening
    kept: Whitening
    mean: Floats
    ordered: bool
    cutoff: float | None
    findings: tuple[Finding, ...]

    @cached_property
    def slow(self) -> Floats:
        return slow_directions(self.sphered)

    @property
    def eigenvalues(self) -> Floats:
        """The variance along every principal axis, kept or not."""
        if len(self.kept.matrix) == len(self.full.matrix):
            return self.kept.eigenvalues
        return self.full.spectrum(self.full.units)


def prepare(
    rows: Rows, n_components: int | float | str | None, ordered: bool, cutoff: float | None = None
) -> Prepared:
    """Sphere the complete rows that are not stuck or glitches, high-passed at any `cutoff`."""
    rows = unstuck(rows)
    if cutoff:  # a filter would spread each glitch along its own line, like an event
        rows = sphere_clean(rows, n_components, ordered).rows
    return sphere_clean(rows, n_components, ordered, cutoff)


def sphere_clean(
    rows: Rows, n_components: int | float | str | None, ordered: bool, cutoff: float | None = None
) -> Prepared:
    """Sphere the rows, leaving out any more that prove to be incomplete or glitches."""
    for _ in range(MAX_SEARCHES):
        data = _prepared(rows, n_components, ordered, cutoff)
        if len(data.kept.matrix) == 1 < len(data.full.matrix):
            return data  # in one direction, a glitch and an event look alike
        places = find_glitches(data.sphered, data.kept.matrix * data.full.deviation, data.rows)
        if not len(places):
            return data
        rows = data.rows
        del data  # makes room for the next
        numbers = np.union1d(rows.numbers(places), rows.noted("glitches").samples).astype(int)
        message = f"Left out of the fit as glitches: {name_rows(numbers.tolist())}."
        rows = rows.without(numbers).noting(
            Finding("glitches", message, (), tuple(numbers.tolist()))
        )
    return _prepared(rows, n_components, ordered, cutoff)


def _prepared(
    rows: Rows, n_components: int | float | str | None, ordered: bool, cutoff: float | None
) -> Prepared:
    try:
        samples, full = _sphere(rows, cutoff)
    except NotFinite:
        samples, full = _sphere(rows := complete(rows), cutoff)
    kept, reduction = reduce(samples, full, n_components, ordered)
    sphered = samples.map(project, kept.mean, kept.matrix).cache()
    mean = rows.blocks.mean(lambda x: (namespace(x).sum(x, axis=-1),))[0] if cutoff else full.mean
    rank = rank_findings(full, samples.n_samples, rows.names, rows.noted("missing").channels)
    findings = (*rows.findings, *rank, *reduction)
    return Prepared(rows, sphered, full, kept, mean, ordered, cutoff, findings)


def _sphere(rows: Rows, cutoff: float | None) -> tuple[Blocks, Whitening]:
    samples = rows.high_passed(cutoff) if cutoff else rows.blocks
    return samples, sphere(samples, rows.blocks)
