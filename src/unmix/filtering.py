"""High-passing. One filter on every channel leaves the mixing as it is, so a fit may use it."""

from dataclasses import replace

import numpy as np

from unmix.blocks import Array, Blocks

# Two moving averages of L samples pass half the amplitude at this many cycles per L.
HALF_AMPLITUDE = 0.443
# Shrinking windows pass little near the ends, so only stretches of this many half-windows get them.
ROOM = 20


def high_pass(samples: Blocks, cutoff: float) -> Blocks:
    """Lazily take a triangular moving average from each channel, never across a break.

    The amplitude is halved at `cutoff`, in cycles a sample. The filter has no delay, and takes
    out offsets and straight trends entirely.
    """
    xp, n = samples.xp, samples.n_samples
    half = min(max(1, round((HALF_AMPLITUDE / cutoff - 1) / 2)), n)
    bounds = np.concatenate([[0], samples.breaks, [n]])

    def read(start: int, stop: int) -> Array:
        first, last = max(start - 2 * half, 0), min(stop + 2 * half, n)
        times = np.arange(first, last)
        stretch = np.searchsorted(bounds, times, side="right")
        opens, closes = bounds[stretch - 1], bounds[stretch]
        # Near an end the window shrinks on both sides, to stay blind to trends, if there is room.
        centred = np.minimum(half, np.minimum(times - opens, closes - 1 - times))
        reach = np.where(closes - opens > ROOM * half, centred, half)
        begin = np.maximum(times - reach, np.maximum(opens, first)) - first
        end = np.minimum(times + reach + 1, np.minimum(closes, last)) - first
        weight = samples.operand(1 / (end - begin))
        windows = [xp.asarray(edge, device=samples.like.device) for edge in (begin, end)]

        x = samples.read(first, last)
        smooth = x = x - x[:, :1]  # so that a flat channel stays exactly flat
        for _ in range(2):
            sums = xp.cumulative_sum(smooth, axis=1, include_initial=True)
            smooth = xp.take(sums, windows[1], axis=1)
            smooth -= xp.take(sums, windows[0], axis=1)
            smooth *= weight
        return (x - smooth)[:, start - first : stop - first]

    return replace(samples, read=read, overlap=4 * half)
