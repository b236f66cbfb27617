"""Coarse to fine: most steps are taken on subsamples, and only the last few on all the data."""

from dataclasses import dataclass

import numpy as np

from unmix.blocks import Blocks, Floats
from unmix.blocks.passes import N_RUNS
from unmix.gaussianity import correlation_time

# A search from nothing needs about this many samples for each entry of the matrix.
SAMPLES_PER_ENTRY = 2.5
# A pass over fewer values than this costs less than the step that follows it.
MIN_VALUES = 1 << 15
# Each stage is this many times the one before, which halves the error. The last may be less.
GROWTH, LAST_GROWTH = 4, 2.5
# Subsamples up to this many values, 4 MB, are copied rather than gathered again for each pass.
MAX_COPIED = 1 << 20
# A subsample may miss a rare source altogether. Its direction is then left small, not blown up.
MIN_VARIANCE = 0.25
# Where so many neighbours count as one sample, a few long runs would show little, and lead to false
# optima. A subsample then has this many short ones.
MEMORY, SCATTERED_RUNS = 8, 1024


@dataclass(frozen=True)
class Stage:
    """Samples, and the matrix near the identity that makes them exactly white.

    Without it, a subsample's chance correlations swamp the faint non-Gaussianity of mixtures.
    """

    blocks: Blocks
    sphering: Floats

    @property
    def noise(self) -> float:
        """About what sampling leaves in a gradient. A subsample is solved no closer than this."""
        return float(self.blocks.n_samples**-0.5)


def stages(sphered: Blocks, growth: int = GROWTH, ordered: bool = False) -> list[Stage]:
    """Ever larger subsamples, and at last the data themselves."""
    k = sphered.n_channels
    smallest = max(int(SAMPLES_PER_ENTRY * k * k), MIN_VALUES // k)
    sizes: list[int] = []
    while (size := smallest * growth ** len(sizes)) * LAST_GROWTH <= sphered.n_samples:
        sizes.append(size)
    n_runs = SCATTERED_RUNS if sizes and ordered and _has_memory(sphered) else N_RUNS
    return [*(_stage(sphered.subsample(size, n_runs)) for size in sizes), Stage(sphered, np.eye(k))]


def _has_memory(sphered: Blocks) -> bool:
    few = np.eye(sphered.n_channels)[:: -(-sphered.n_channels // 3)]
    return bool(np.median(correlation_time(sphered, few, 3)) > MEMORY)


def _stage(subsample: Blocks) -> Stage:
    if subsample.n_samples * subsample.n_channels <= MAX_COPIED:
        subsample = subsample.cache()
    variances, axes = np.linalg.eigh(subsample.mean(lambda v: (v @ v.mT,))[0])
    return Stage(subsample, axes / np.sqrt(np.maximum(variances, MIN_VARIANCE)) @ axes.T)
