"""Telling glitches from rare events.

Both lie far outside the cloud of ordinary samples. But a source, however rare, puts all its events
along one line, so a blink or a heartbeat has other large samples in line with it. A glitch has
none, unless it strikes one channel alone or repeats one value, which no source does.
"""

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, Indices, namespace, row_lengths, to_host

# A sample is worth a look if its squared distance is this many times the mean, or if it holds this
# share of some direction's whole variance. Glitches inflate that variance, so the bar is low.
STANDS_OUT, LEVERAGE = 12, 0.25
# At most this share of the samples are looked at, and this many of them serve as witnesses.
MAX_SHARE, MAX_WITNESSES = 0.05, 1000
# With fewer samples for each direction, every one of them has a direction to itself.
MIN_SAMPLES = 10
# The ordinary cloud is measured on this many samples, or on more for each direction.
CLOUD_SAMPLES, CLOUD_PER_DIRECTION = 2048, 20
# A glitch is this many times as far out as the cloud's 95th percentile, or more for heavy tails.
FAR = 5
# Samples are in line to within the cloud's radius, or this share of their distance.
ANGLE = 0.02
# A source has at least this many samples in line, and this many times what chance would add.
MIN_SUPPORT, CHANCE_FACTOR = 3, 2
# A pop on one channel lasts this many samples at most, with the second figure of calm around it.
MAX_POP, POP_CLEARANCE = 2, 8
# A direction that only glitches occupy is given this variance, so that it can be sphered.
EMPTY = 1e-13


def find_glitches(sphered: Blocks, channel_axes: Floats) -> Indices:
    """The places of the glitches. A column of `channel_axes` is where a lone channel points."""
    suspects = _suspects(sphered)
    if not len(suspects):
        return suspects
    sphering, centre, radius, reach = _cloud(sphered, suspects)
    chosen = sphered.select(suspects, suspects + 1)
    points = (to_host(chosen.collect(chosen.like.dtype)).T - centre) @ sphering.T
    sizes = row_lengths(points)
    far = sizes > reach
    if not far.any():
        return suspects[:0]

    events = np.cumsum(np.diff(suspects, prepend=0) > POP_CLEARANCE)
    brief = np.bincount(events)[events] <= MAX_POP
    pops = _in_line((sphering @ channel_axes).T, points[far], radius).any(axis=0) & brief[far]

    distinct = np.unique(points[sizes > 2 * radius], axis=0)
    witnesses = distinct[np.argsort(-row_lengths(distinct))[:MAX_WITNESSES]]
    support = _in_line(points[far], witnesses, radius).sum(axis=1)
    # In few dimensions, some witnesses are in line by chance.
    widths = np.minimum(radius / row_lengths(witnesses) + ANGLE, 1)
    chance = np.sum(widths ** (sphered.n_channels - 1)) / np.sqrt(sphered.n_channels)
    return suspects[far].compress(pops | (support < MIN_SUPPORT + CHANCE_FACTOR * chance))


def _suspects(sphered: Blocks) -> Indices:
    """The samples that stand out under the plain covariance."""

    def square(v: Array) -> Array:
        return namespace(v).ones_like(v[:, :1]).mT @ (v * v)

    k, n = sphered.n_channels, sphered.n_samples
    if k < 2 or n < MIN_SAMPLES * k:
        return np.empty(0, np.intp)
    bar = min(STANDS_OUT * k, LEVERAGE * n)
    places, squares = sphered.map(square).above(bar)
    return np.sort(places[np.argsort(-squares)[: int(MAX_SHARE * n) + 1]])


def _cloud(sphered: Blocks, suspects: Indices) -> tuple[Floats, Floats, float, float]:
    """The other samples' sphering and centre, their radius, and the reach of their tails."""
    others = sphered.select(np.r_[0, suspects + 1], np.r_[suspects, sphered.n_samples])
    some = others.subsample(max(CLOUD_SAMPLES, CLOUD_PER_DIRECTION * sphered.n_channels))
    points = to_host(some.collect(some.like.dtype)).T.astype(float)
    centre = points.mean(axis=0)
    points -= centre
    covariance = points.T @ points / len(points) + EMPTY * np.eye(len(centre))
    sphering = np.linalg.inv(np.linalg.cholesky(covariance))
    sizes = np.sort(row_lengths(points @ sphering.T))
    median, edge = sizes[len(sizes) // 2] + 1e-3, sizes[len(sizes) * 19 // 20] + 1e-3
    return sphering, centre, edge * max(edge / median, 1.5), edge * max(FAR, (edge / median) ** 2)


def _in_line(lines: Floats, points: Floats, radius: float) -> NDArray[np.bool]:
    """For each line through the origin and each point, whether the point is on it."""
    along = lines / (row_lengths(lines)[:, None] + 1e-300) @ points.T
    squares = np.vecdot(points, points)
    return np.asarray(squares - along**2 < radius**2 + ANGLE**2 * squares)
