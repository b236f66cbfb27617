"""Two ways in which the model fails: outputs still depend on each other, or the mixing changes."""

import numpy as np

from unmix.assessment.segments import Segments
from unmix.blocks import Floats, row_lengths

# Loudness is compared within windows of this many samples. Independent sources are often loud
# together for a while by chance, but they do not rise and fall together from sample to sample.
WINDOW = 64
# Evidence counts at this many standard errors, which chance does not reach among thousands of pairs.
SIGNIFICANT = 6


def dependence(segments: Segments) -> tuple[Floats, Floats]:
    """For each pair, the correlation of their sizes: within windows if significant, and overall."""
    window = min(WINDOW, segments.outputs.shape[2])

    def kernel(y: Floats) -> tuple[Floats, Floats, Floats]:
        size = np.tanh(y[..., : y.shape[-1] // window * window])
        size *= size
        levels = size.reshape(*y.shape[:2], -1, window) @ np.ones(window, y.dtype)
        return size @ size.mT, levels @ levels.mT / window, levels.sum(axis=-1)

    products, between, means = segments.means(kernel)
    mean = means.mean(axis=0)
    covariance = products.mean(axis=0) - mean[:, None] * mean
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-4))
    scale = (1 - np.eye(len(mean))) / (spread[:, None] * spread)
    products -= between
    local, noise = np.abs(products.mean(axis=0)), products.std(axis=0) / np.sqrt(len(products) - 1)
    return scale * local * (local > SIGNIFICANT * noise), scale * np.abs(covariance)


def changes(errors: Floats) -> Floats:
    """For each pair, the largest significant step in its segments' errors from before to after."""
    n = len(errors)
    noise = np.sqrt(np.mean(np.diff(errors, axis=0) ** 2, axis=0) / 2)
    splits = np.arange(1, n, dtype=errors.dtype)[3::4, None]
    contrasts = np.where(np.arange(n) < splits, 1 / splits, -1 / (n - splits))
    steps = np.abs(contrasts @ errors.reshape(n, -1))
    steps *= steps > SIGNIFICANT * row_lengths(contrasts)[:, None] * noise.ravel()
    largest = steps.max(axis=0, initial=0).reshape(noise.shape)
    return np.asarray(np.maximum(largest, largest.T))
