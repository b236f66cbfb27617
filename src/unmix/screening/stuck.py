"""Stretches in which every channel stands still: padding, or a recorder that has stuck."""

from dataclasses import replace

import numpy as np

from unmix.blocks import Array, Blocks
from unmix.findings import Finding, name_rows
from unmix.screening.rows import Rows

# A stretch counts if it has this many samples and this share of them all. Shorter ones do no harm,
# or else stand out as glitches.
MIN_LENGTH, MIN_SHARE = 32, 1 / 64


def unstuck(rows: Rows) -> Rows:
    """Leave those stretches out, unless standing still is the way of these sources."""
    if not rows.repeat:
        return rows
    samples = rows.blocks
    repeats = _repeats(samples).above(0)[0]
    runs = np.cumsum(np.diff(repeats, prepend=0) != 1)
    stuck = repeats[np.bincount(runs)[runs] >= max(MIN_LENGTH, MIN_SHARE * samples.n_samples)]
    n_moving = samples.n_samples - len(repeats)
    if not len(stuck) or n_moving < max(MIN_LENGTH, len(repeats) - len(stuck)):
        return rows
    numbers = rows.numbers(np.union1d(stuck - 1, stuck))
    message = f"Left out of the fit because no channel moves: {name_rows(numbers.tolist())}."
    return rows.without(numbers).noting(Finding("stuck", message, (), tuple(numbers.tolist())))


def _repeats(samples: Blocks) -> Blocks:
    """One channel, which is 1 where a sample equals the one before."""
    xp = samples.xp

    def read(start: int, stop: int) -> Array:
        x = samples.read(max(start - 1, 0), stop)
        same = xp.astype(
            xp.all((x[:, 1:] == x[:, :-1]) & xp.isfinite(x[:, 1:]), axis=0, keepdims=True), x.dtype
        )
        return same if start else xp.concat([xp.zeros_like(x[:1, :1]), same], axis=1)

    return replace(samples, read=read, overlap=samples.overlap + 1)
