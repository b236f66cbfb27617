"""The outputs in equal segments, whose differences show what chance can do."""

from dataclasses import dataclass

import numpy as np

from unmix.blocks import Blocks, Floats
from unmix.blocks.passes import Kernel
from unmix.blocks.threads import run_all

# Enough segments to know a variance within 1 dB, yet long enough to be nearly independent.
N_SEGMENTS = 32
# Long recordings are judged by runs with this many values in all, within these bounds on samples.
MAX_VALUES, SAMPLE_BOUNDS = 1 << 19, (1 << 13, 1 << 16)
# A kernel takes about this many values at a time.
BATCH_VALUES = 1 << 17


@dataclass(frozen=True, eq=False)
class Segments:
    """Outputs as (n_segments, k, length), and the share of the recording that they are."""

    outputs: Floats
    share: float

    @classmethod
    def of(cls, sphered: Blocks, rotation: Floats, ordered: bool) -> "Segments":
        """Segments are fixed by sample number. Rows in no order are dealt out at random."""
        size = min(max(MAX_VALUES // len(rotation), SAMPLE_BOUNDS[0]), SAMPLE_BOUNDS[1])
        y = sphered.subsample(size, N_SEGMENTS).fetch(rotation)
        if not ordered:
            y = y.take(np.random.default_rng(0).permutation(y.shape[1]), axis=1)
        count = min(N_SEGMENTS, y.shape[1])
        y = y[:, : y.shape[1] // count * count]
        return cls(y.reshape(len(y), count, -1).swapaxes(0, 1), y.shape[1] / sphered.n_samples)

    def means(self, kernel: Kernel, *matrices: Floats) -> list[Floats]:
        """The average of ``kernel(segments, *matrices)`` in each segment."""
        operands = [matrix.astype(self.outputs.dtype) for matrix in matrices]
        size = -(-BATCH_VALUES // self.outputs[0].size)
        batches = [self.outputs[i : i + size] for i in range(0, len(self.outputs), size)]
        sums = run_all(lambda batch: kernel(batch, *operands), batches)
        return [np.concatenate(parts) / self.outputs.shape[2] for parts in zip(*sums, strict=True)]
