"""How finely the samples were stored, which sets the faintest direction that can be real.

The array's type is no guide: float64 arrays are often converter counts, printed decimals or
float32 in disguise. So the values themselves are examined.
"""

import numpy as np

from unmix.blocks import Blocks, Floats, to_host

# Among this many samples two are a single step apart, unless a deviation spans 100,000 steps.
PROBE_SAMPLES = 1024
# A channel with fewer levels than this is discrete by nature, not a rounded signal.
MIN_LEVELS = 16
# Samples may have been rounded a few times, and floating-point arithmetic rounds at every step.
GRID_ROUNDINGS, FLOAT_ROUNDINGS = 3, 30
# Rescaled float32 cannot be recognised, so it is assumed, but not for offsets beyond this many
# deviations: there its steps show as a grid, and true float64 must keep its precision.
MAX_ASSUMED_OFFSET = 100
# Significant digits with which text files are commonly written, and float32 is not coarser.
PRINTED_DIGITS = (3, 4, 5, 6)


def rounding_noise(samples: Blocks, deviation: Floats) -> Floats:
    """A bound on the standard deviation of each channel's rounding error."""
    probe = samples.subsample(PROBE_SAMPLES)
    values = np.sort(to_host(probe.read(0, probe.n_samples)), axis=1)
    some = values[:, :: -(-values.shape[1] // (2 * MIN_LEVELS))]

    size = np.hypot(values[:, values.shape[1] // 2], deviation)
    with np.errstate(over="ignore"):
        single = (some.astype(np.float32) == some).all(axis=1) & (some % 1).any(axis=1)
    size = np.where(single, size, np.minimum(size, MAX_ASSUMED_OFFSET * deviation))
    floating = FLOAT_ROUNDINGS * (float(np.finfo(np.float32).eps) * size) ** 2

    gaps = np.diff(values, axis=1)
    many_levels = np.count_nonzero(gaps, axis=1) >= MIN_LEVELS
    steps = np.maximum(_grid_step(gaps) ** 2, _floating_step(some) ** 2)
    variance: Floats = np.maximum(floating, GRID_ROUNDINGS * steps * many_levels) / 12
    return np.sqrt(variance)


def _grid_step(gaps: Floats) -> Floats:
    """The step of which all gaps between a channel's values are multiples, or zero."""
    step = np.min(gaps, axis=1, where=gaps > 0, initial=np.finfo(float).max)
    multiples = gaps / step[:, None]
    short = (multiples > 0) & (multiples < 20.5)  # the step's own error adds up in longer gaps
    on_grid = np.max(np.abs(multiples - np.round(multiples)), axis=1, where=short, initial=0) < 0.1
    return np.where(on_grid & (short.sum(axis=1) >= MIN_LEVELS), step, 0)


def _floating_step(values: Floats) -> Floats:
    """The typical step of values printed to a few digits or kept as float16, or zero."""
    decades = 10 ** np.floor(np.log10(np.maximum(np.abs(values), np.finfo(float).tiny * 1e9)))
    with np.errstate(over="ignore", invalid="ignore"):
        half = values.astype(np.float16)
        candidates = [np.where(half == values, np.abs(np.spacing(half)), 0).astype(float)]
    for digits in PRINTED_DIGITS:
        steps = decades / 10 ** (digits - 1)
        candidates.append(
            np.where(np.abs(values / steps - np.round(values / steps)) < 1e-3, steps, 0)
        )
    steps = np.array(candidates)
    return np.asarray(np.max(np.sqrt(np.mean(steps**2, axis=2)) * steps.all(axis=2), axis=0))
