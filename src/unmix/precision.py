"""How finely the samples were stored, which sets the faintest direction that can be real.

The array's type is no guide: float64 arrays are often converter counts, printed decimals or
float32 in disguise. So the values themselves are examined.
"""

import numpy as np

from unmix.blocks import Blocks, Floats, to_host
from unmix.wide import channel_blocks

# Among this many samples, many are a step or two apart unless a deviation spans 100,000 steps.
PROBE_SAMPLES = 1024
# This many values, or gaps between them, do not all fall on a grid by chance.
WITNESSES = 16
# Finer grids are known by their step: 24-bit sound, whole numbers and fixed decimals.
FINE_STEPS = (2.0**-23, *(10.0**-decimals for decimals in range(8)))
# Significant digits with which text files are written, where that is coarser than float64.
PRINTED_DIGITS = range(3, 10)
# A channel whose deviation is fewer steps than this is discrete by nature, not a rounded signal.
MIN_STEPS = 2.5
# Samples may have been rounded more than once. On a coarse grid, real sources are near the size
# of one rounding, so the allowance grows with the deviation, between these bounds.
GRID_ROUNDINGS, STEPS_PER_ROUNDING = (1.4, 4), 20
# Floating-point arithmetic rounds at every operation.
FLOAT_ROUNDINGS = 30
# Rescaled float32 cannot be recognised, so it is assumed, but not for offsets beyond this many
# deviations: there its steps show as a grid, and true float64 must keep its precision.
MAX_ASSUMED_OFFSET = 100
# Among more channels, this many are looked at first, to see whether rounding can matter at all.
FEW_CHANNELS = 512
SINGLE = float(np.finfo(np.float32).eps)


def rounding_noise(samples: Blocks, deviation: Floats, negligible: float) -> Floats:
    """A bound on the standard deviation of each channel's rounding error.

    It may be given as zero if its share of the variance is `negligible`.
    """
    probe = samples.subsample(PROBE_SAMPLES)
    values = to_host(probe.read(0, probe.n_samples))
    if len(values) > FEW_CHANNELS:
        some = slice(None, None, len(values) // FEW_CHANNELS)
        if np.all(
            _bound(np.sort(values[some]), deviation[some]) ** 2 <= negligible * deviation[some] ** 2
        ):
            return np.zeros_like(deviation)
    blocks = channel_blocks(len(values))
    return np.concatenate([_bound(np.sort(values[rows]), deviation[rows]) for rows in blocks])


def _bound(values: Floats, deviation: Floats) -> Floats:
    """The same, from some of each channel's values in rising order."""
    some = values[:, :: -(-values.shape[1] // WITNESSES)]

    with np.errstate(all="ignore"):
        single = (some.astype(np.float32) == some).all(axis=1) & (some % 1).any(axis=1)
        step = np.maximum(_grid_step(np.diff(values, axis=1)), _known_step(some, single))
        span = np.where(step > 0, deviation / step, 0)
    roundings = np.clip(span / STEPS_PER_ROUNDING, *GRID_ROUNDINGS) * (span >= MIN_STEPS)

    size = np.hypot(values[:, values.shape[1] // 2], deviation)
    size = np.where(single, size, np.minimum(size, MAX_ASSUMED_OFFSET * deviation))
    squares: Floats = np.maximum(FLOAT_ROUNDINGS * (SINGLE * size) ** 2, roundings * step**2)
    return np.sqrt(squares / 12)


def _grid_step(gaps: Floats) -> Floats:
    """The step of which the short gaps between a channel's values are all multiples, or zero."""
    apart = gaps > 0
    one_step = apart & (gaps < 1.5 * np.where(apart, gaps, np.inf).min(axis=1, keepdims=True))
    step = np.vecdot(gaps, one_step) / one_step.sum(axis=1)
    multiples = gaps / step[:, None]
    short = apart & (multiples < 4.5)  # the step's own error adds up in longer gaps
    astray = short & (np.abs(multiples - np.rint(multiples)) >= 0.2)
    return np.where(~astray.any(axis=1) & (short.sum(axis=1) >= WITNESSES), step, 0)


def _known_step(values: Floats, single: Floats) -> Floats:
    """The typical step of the coarsest common format that holds each channel's values, or zero."""
    decades = 10 ** np.floor(np.log10(np.abs(values) + 1e-290))
    steps = np.array(
        [np.full_like(values, step) for step in FINE_STEPS]
        + [decades / 10 ** (digits - 1) for digits in PRINTED_DIGITS]
        + [np.abs(np.spacing(values.astype(np.float16)))]
    )
    counts = values / steps
    slack = np.minimum(np.abs(counts) * np.where(single, SINGLE, 1e-12)[:, None], 0.1)
    fits = np.all(np.abs(counts - np.round(counts)) <= slack, axis=2)
    return np.asarray(np.max(np.sqrt(np.mean(steps**2, axis=2)), axis=0, where=fits, initial=0))
