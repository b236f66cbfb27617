"""High-passing. One filter on every channel leaves the mixing as it is, so a fit may use it."""

from dataclasses import replace

import numpy as np

from unmix.blocks import Array, Blocks, Indices, namespace

# Two moving averages of L samples pass half the amplitude at this many cycles per L.
HALF_AMPLITUDE = 0.443
# Shrinking windows pass little near the ends, so only stretches of this many half-windows get them.
ROOM = 20
# Sums within runs of this many samples are a matrix product, three times as fast as adding in turn.
RUN = 16


def high_pass(samples: Blocks, cutoff: float) -> Blocks:
    """Lazily take a triangular moving average from each channel, never across a break.

    The amplitude is halved at `cutoff`, in cycles a sample. The filter has no delay, and takes
    out offsets and straight trends entirely.
    """
    xp, n = samples.xp, samples.n_samples
    half = min(max(1, round((HALF_AMPLITUDE / cutoff - 1) / 2)), n)
    bounds = np.concatenate([[0], samples.breaks, [n]])
    triangle = samples.operand(np.tri(RUN).T.copy())

    def read(start: int, stop: int) -> Array:
        first, last = max(start - 2 * half, 0), min(stop + 2 * half, n)
        # A zero goes before the samples, and more after them to fill the last run.
        length = last - first
        windows = np.zeros((2, length + RUN - length % RUN), np.intp)
        windows[:, 1 : length + 1] = _windows(first, last, bounds, half)
        weight = samples.operand(1 / np.maximum(windows[1] - windows[0], 1))
        begin, end = (xp.asarray(edge, device=weight.device) for edge in windows)

        x = samples.read(first, last)
        smooth = xp.zeros((x.shape[0], windows.shape[1]), dtype=x.dtype, device=x.device)
        smooth[:, 1 : length + 1] = x - x[:, :1]  # so that a flat channel stays exactly flat
        wanted = slice(start - first + 1, stop - first + 1)
        fast = xp.asarray(smooth[:, wanted], copy=True)
        for _ in range(2):
            sums = _running_sums(smooth, triangle)
            smooth = xp.take(sums, end, axis=1)
            smooth -= xp.take(sums, begin, axis=1)
            smooth *= weight
        fast -= smooth[:, wanted]
        return fast

    return replace(samples, read=read, overlap=4 * half)


def _windows(first: int, last: int, bounds: Indices, half: int) -> tuple[Indices, Indices]:
    """Where the window of each of these samples begins and ends, counted from the first."""
    low, high = bounds.searchsorted([first, last - 1], "right")
    near, times = bounds[low - 1 : high + 1] - first, np.arange(last - first)
    counts = np.diff(near.clip(0, len(times)))
    opens, closes = near[:-1].repeat(counts), near[1:].repeat(counts)
    # Near an end the window shrinks on both sides, to stay blind to trends, if there is room.
    centred = np.minimum(half, np.minimum(times - opens, closes - 1 - times))
    reach = np.where(closes - opens > ROOM * half, centred, half)
    begin, end = np.maximum(times - reach, opens), np.minimum(times + reach + 1, closes)
    return begin.clip(0), end.clip(max=len(times))


def _running_sums(x: Array, triangle: Array) -> Array:
    """Cumulative sums along the rows, which are overwritten."""
    xp = namespace(x)
    runs = xp.reshape(x, (x.shape[0], -1, RUN))
    runs[:, 1:, 0] += xp.cumulative_sum(runs @ triangle[:, -1], axis=1)[:, :-1]
    return xp.reshape(runs @ triangle, x.shape)
