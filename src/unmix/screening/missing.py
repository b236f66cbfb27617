"""Missing values: NaN, or infinite."""

from dataclasses import replace

import numpy as np

from unmix.blocks import Array, Blocks, namespace
from unmix.errors import InputError
from unmix.findings import Finding, name_channels, name_rows
from unmix.screening.rows import Rows


def complete(rows: Rows) -> Rows:
    """Leave out the channels that are mostly missing, and then the rows that have a gap."""

    def tally(x: Array) -> tuple[Array, Array, Array]:
        xp = namespace(x)
        present = xp.isfinite(x)
        counts = xp.astype(present, x.dtype)
        values = xp.where(present, x, xp.zeros_like(x))
        return (
            xp.sum(counts, axis=-1),
            xp.sum(values, axis=-1),
            xp.sum(xp.max(counts, axis=1, keepdims=True), axis=-1),
        )

    present, totals, recorded = rows.blocks.mean(tally)
    absent = present < recorded / 2  # rows with nothing in them count against no channel
    notes, channels = [], tuple(np.flatnonzero(absent).tolist())
    if channels:
        if np.sum(~absent) < 2:
            raise InputError(
                f"Most values are missing in {name_channels(channels, rows.names)}, which leaves "
                "fewer than two channels to separate."
            )
        notes.append(f"Left out because mostly missing: {name_channels(channels, rows.names)}.")
        levelled = rows.everything.map(
            _level, absent.astype(float), totals / np.maximum(present, 1e-300)
        )
        rows = replace(rows, everything=levelled)

    gaps = rows.numbers(rows.blocks.map(_has_gap).above(0)[0])
    if rows.blocks.n_samples - len(gaps) < 2:
        worst = name_channels([int(np.where(absent, 1, present).argmin())], rows.names)
        raise InputError(
            "Fewer than two rows are complete. Leave out the channels with the most gaps, "
            f"starting with {worst}."
        )
    if len(gaps):
        notes.append(
            f"Left out of the fit for missing values: {name_rows(gaps.tolist())}. "
            "Their sources are NaN, and removing components leaves them unchanged."
        )
    if not notes:
        return rows
    finding = Finding("missing", " ".join(notes), channels, tuple(gaps.tolist()))
    return rows.without(gaps).noting(finding)


def without_missing(samples: Blocks) -> tuple[Blocks, tuple[Finding, ...]]:
    """`complete`, for samples of which no rows are set aside yet."""
    rows = complete(Rows(samples))
    return rows.blocks, rows.findings


def _level(x: Array, absent: Array, means: Array) -> Array:
    return namespace(x).where(absent[:, None] > 0, means[:, None], x)


def _has_gap(x: Array) -> Array:
    return ~namespace(x).all(namespace(x).isfinite(x), axis=0, keepdims=True)
