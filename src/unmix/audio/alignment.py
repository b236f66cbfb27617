"""Putting each source in the same output at every frequency.

A fit can settle with two sources swapped over a whole range of frequencies, each range true to
itself, and then no single bin gains by changing sides. Here whole ranges do: neighbouring bands are
joined, the most alike first, in the order that best matches how their outputs rise and fall.
"""

from functools import cache
from itertools import pairwise, permutations

import numpy as np

from unmix.audio.spectra import quantiles, say, syllables
from unmix.blocks import Floats, Indices

# Bands to start from, with equal say. Each must hold enough sound to show which output leads.
N_BANDS = 128
# Where all outputs are this far below their means, none leads.
QUIETEST = 1e-3


def find_order(outputs: Floats, rate: float, frame: int) -> Indices:
    """For each source, its output in each bin of `frame`, as (k, bins)."""
    powers, levels = syllables(outputs, rate, frame)
    weights = say(levels)
    leads = powers / (powers.sum(axis=1, keepdims=True) + QUIETEST)
    leads -= leads.mean(axis=1, keepdims=True)
    leads -= leads.mean(axis=2, keepdims=True)
    starts = quantiles(weights, N_BANDS)[0]
    bands = list(np.add.reduceat(leads * weights[:, None, None], starts))
    edges, order = [*starts, len(leads)], np.tile(np.arange(len(outputs)), (len(leads), 1))

    matches = [_match(*pair) for pair in pairwise(bands)]
    while matches:
        i = max(range(len(matches)), key=lambda i: matches[i][0])
        turn = matches.pop(i)[1]
        upper = slice(edges.pop(i + 1), edges[i + 1])
        order[upper] = order[upper][:, turn]
        bands[i] += bands.pop(i + 1)[turn]
        for j in {max(i - 1, 0), i} & set(range(len(matches))):
            matches[j] = _match(bands[j], bands[j + 1])
    return order[np.linspace(0, len(order) - 1, frame // 2 + 1).round().astype(np.intp)].T


def _match(lower: Floats, upper: Floats) -> tuple[float, Indices]:
    """How alike two bands of (k, frames) can be, and the order of the upper's rows for that."""
    scores = lower @ upper.T / (np.sqrt(np.vdot(lower, lower) * np.vdot(upper, upper)) or 1)
    orders = _orders(len(lower))
    totals = scores[np.arange(len(lower)), orders].sum(axis=1)
    return float(totals.max()), orders[totals.argmax()]


@cache
def _orders(k: int) -> Indices:
    return np.array(list(permutations(range(k))))
