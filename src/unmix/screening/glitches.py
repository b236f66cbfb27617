"""Telling glitches from rare events.

Both lie far outside the cloud of ordinary samples. But a source, however rare, puts all its events
along one line, so a blink or a heartbeat has other large samples in line with it. A glitch has
none, unless it strikes one channel alone or repeats one value, which no source does.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, Indices, namespace, row_lengths
from unmix.mapping import project
from unmix.screening.rows import Rows

# A sample is worth a look if its squared distance is this many times the mean, or if it holds this
# share of some direction's whole variance. Glitches inflate that variance, so the bar is low.
STANDS_OUT, LEVERAGE = 12, 0.25
# At most this share and number of the samples are looked at, and so many serve as witnesses.
MAX_SHARE, MAX_SUSPECTS, MAX_WITNESSES = 0.05, 20_000, 500
# With fewer samples for each direction, every one of them has a direction to itself.
MIN_SAMPLES = 10
# The ordinary cloud is measured on this many samples, or on more for each direction.
CLOUD_SAMPLES, CLOUD_PER_DIRECTION = 2048, 20
# A glitch is this many times as far out as the cloud's 95th percentile, or more for heavy tails.
FAR = 5
# Float32 places a sample to within this share of its distance.
ROUNDING = 3e-7
# A source has at least this many samples in line, and this many times what chance would add.
MIN_SUPPORT, CHANCE_FACTOR = 3, 2
# A pop on one channel lasts this many samples at most, with the second figure of calm around it.
MAX_POP, POP_CLEARANCE = 2, 8
# It is at least this many of the channel's deviations high, which the pops themselves inflate.
POP_HEIGHT = 4
# One event of a source may fall on a channel's axis by chance, so this share of its like must too.
POP_SHARE = 0.8
# A direction that only glitches occupy is given this variance, so that it can be sphered.
EMPTY = 1e-10
# Sparse counts have no ordinary cloud: this share of their samples are the same, or most are and
# the rest leave a direction empty. Whatever stands out from such a silence is an event.
SILENT = 0.9


@dataclass(frozen=True)
class _Cloud:
    """The ordinary samples' centre and sphering and, once sphered, their radius and reach."""

    centre: Floats
    sphering: Floats
    radius: float
    reach: float
    silent: bool

    @classmethod
    def without(cls, sphered: Blocks, suspects: Indices) -> "_Cloud":
        others = sphered.select(np.append(0, suspects + 1), np.append(suspects, sphered.n_samples))
        size = max(CLOUD_SAMPLES, CLOUD_PER_DIRECTION * sphered.n_channels)
        points = others.subsample(size).fetch().T.astype(float)
        points -= (centre := points.mean(axis=0))
        covariance = points.T @ points / len(points) + EMPTY * np.eye(len(centre))
        sphering = np.linalg.inv(np.linalg.cholesky(covariance))
        sizes = np.sort(row_lengths(points @ sphering.T)) + ROUNDING
        edge = sizes[len(sizes) * 19 // 20]
        tail = edge / (usual := sizes[len(sizes) // 2])
        same = np.mean(sizes == usual)
        silent = same > SILENT or (same > 0.5 and np.linalg.eigvalsh(covariance)[0] < 2 * EMPTY)
        return cls(centre, sphering, edge * max(tail, 2), edge * max(FAR, tail**3 / 2), silent)

    def locate(self, sphered: Blocks, places: Indices) -> Floats:
        return (sphered.select(places, places + 1).fetch().T - self.centre) @ self.sphering.T

    def in_line(self, lines: Floats, points: Floats) -> NDArray[np.bool]:
        """For each line from the centre and each point, whether they are in line."""
        lengths, squares = row_lengths(lines)[:, None] + 1e-300, np.vecdot(points, points)
        along = lines / lengths @ points.T
        return np.asarray(squares - along**2 < self.radius**2 + ROUNDING**2 * squares)


def find_glitches(sphered: Blocks, channel_axes: Floats, rows: Rows) -> Indices:
    """The places of the glitches. A column of `channel_axes` is one deviation of one channel.

    Unless the input's `rows` repeat, samples are the same only by rounding beside a huge glitch.
    """
    k, n = sphered.n_channels, sphered.n_samples
    none = np.empty(0, np.intp)
    if n < MIN_SAMPLES * k:
        return none
    if not len(suspects := _beyond(sphered, min(STANDS_OUT * k, LEVERAGE * n))):
        return none
    cloud = _Cloud.without(sphered, suspects)
    if cloud.silent and rows.repeat:
        return none
    if row_lengths(cloud.locate(sphered, suspects)).max() < cloud.reach:
        return none

    places = _beyond(sphered.map(project, cloud.centre, cloud.sphering), (2 * cloud.radius) ** 2)
    if not len(places):
        return none
    points = cloud.locate(sphered, places)
    if not (far := row_lengths(points) > cloud.reach).any():
        return none
    distinct = np.unique(points, axis=0)
    witnesses = distinct[np.argsort(-row_lengths(distinct))[:MAX_WITNESSES]]
    points = points[far]
    in_line = cloud.in_line(points, witnesses) | cloud.in_line(witnesses, points).T
    support = in_line.sum(axis=1)
    # In few dimensions, some witnesses are in line by chance.
    widths = cloud.radius / np.minimum(row_lengths(witnesses), row_lengths(points)[:, None])
    lonely = support < MIN_SUPPORT + CHANCE_FACTOR * np.sum(widths ** (k - 1), axis=1) / np.sqrt(k)

    axes = (cloud.sphering @ channel_axes).T
    tall = row_lengths(points) > POP_HEIGHT * row_lengths(axes)[:, None]
    pops = np.any(cloud.in_line(axes, points) & tall, axis=0)
    events = np.cumsum(np.diff(places, prepend=0) > POP_CLEARANCE)
    pops &= (np.bincount(events)[events] <= MAX_POP)[far]
    fellows = cloud.in_line(points, points[:MAX_WITNESSES])
    pops &= np.sum(fellows & pops[:MAX_WITNESSES], axis=1) >= POP_SHARE * fellows.sum(axis=1)
    return places[far].compress(lonely | pops)


def _beyond(samples: Blocks, square: float) -> Indices:
    """The places of the largest samples whose squared length is over this."""

    def squares(v: Array) -> Array:
        return namespace(v).sum(v * v, axis=0, keepdims=True)

    places, sizes = samples.map(squares).above(square)
    return np.sort(
        places[np.argsort(-sizes)[: min(int(MAX_SHARE * samples.n_samples) + 1, MAX_SUSPECTS)]]
    )
