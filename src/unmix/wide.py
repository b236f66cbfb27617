"""Algebra for more channels than samples, over blocks of channels.

The products of the samples with one another have the same spectrum as the covariance, and are the
smaller matrix. Nothing here is larger than the data.
"""

import numpy as np

from unmix.blocks import Blocks, Floats, row_lengths, to_host
from unmix.blocks.threads import run_all

# Enough channels for the BLAS to run at full speed, and few enough for a copy not to matter.
CHANNEL_BLOCK = 2048
# Blocks are dealt out in this many hands at most, each of which holds a sum of products.
N_HANDS = 4
# Samples are read so many at a time, since reading may copy them.
SAMPLE_BLOCK = 32


def channel_blocks(n_channels: int) -> list[slice]:
    return [slice(first, first + CHANNEL_BLOCK) for first in range(0, n_channels, CHANNEL_BLOCK)]


def centre(samples: Blocks) -> tuple[Floats, Floats, Floats]:
    """The channels' means and variances, and a centred copy of shape (n_channels, n_samples)."""
    n = samples.n_samples
    centred = np.empty((n, samples.n_channels)).T
    # Differences from a sample lose nothing to an offset, and are zero for a flat channel.
    origin = to_host(samples.read(n // 2, n // 2 + 1))
    for start in range(0, n, SAMPLE_BLOCK):
        stop = min(start + SAMPLE_BLOCK, n)
        np.subtract(to_host(samples.read(start, stop)), origin, out=centred[:, start:stop])
    shift = centred.mean(axis=1)
    centred -= shift[:, None]
    return origin[:, 0] + shift, np.einsum("ij,ij->i", centred, centred) / n, centred


def gram_spectrum(factor: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of Fᵀ diag(scale²) F, largest first, and its eigenvectors as rows."""

    def add(hand: list[slice]) -> Floats:
        total = np.zeros((factor.shape[1],) * 2)
        for rows in hand:
            block = factor[rows] * scale[rows, None]
            total += block.T @ block
        return total

    blocks = channel_blocks(len(factor))
    hands = [blocks[first::N_HANDS] for first in range(min(N_HANDS, len(blocks)))]
    variances, vectors = np.linalg.eigh(np.sum(run_all(add, hands), axis=0))
    return variances[::-1], np.ascontiguousarray(vectors.T[::-1])


def directions_in_place(centred: Floats, scale: Floats, scores: Floats) -> Floats:
    """The unit direction among scaled channels for each row of scores. Overwrites `centred`."""
    directions = centred[:, : len(scores)]

    def fill(rows: slice) -> None:
        directions[rows] = centred[rows] @ scores.T * scale[rows, None]

    run_all(fill, channel_blocks(len(centred)))
    directions /= row_lengths(directions.T)
    return directions
