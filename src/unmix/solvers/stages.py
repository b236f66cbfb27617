"""Coarse to fine: most steps are taken on subsamples, and only the last few on all the data."""

from collections.abc import Iterator

from unmix.blocks import Blocks

# With fewer samples for each source than this, a subsample's optimum is mostly noise.
SAMPLES_PER_SOURCE = 150
# A pass over fewer values than this costs less than the step that follows it.
MIN_VALUES = 1 << 15
GROWTH = 4
# A subsample this small is copied, since many passes will read it. The copy is a twentieth of
# the data at most, or too small to matter.
COPY_SHARE, COPY_VALUES = 20, 1 << 22


def stages(sphered: Blocks) -> Iterator[Blocks]:
    """Ever larger subsamples, and at last the data themselves."""
    k, n = sphered.n_channels, sphered.n_samples
    size = max(SAMPLES_PER_SOURCE * k, MIN_VALUES // k)
    while size * GROWTH <= n:
        subsample = sphered.subsample(size)
        yield subsample.cache() if size * k <= min(COPY_VALUES, max(n * k // 8, 1 << 19)) else subsample
        size *= GROWTH
    yield sphered
