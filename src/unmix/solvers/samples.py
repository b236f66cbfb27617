"""The samples from which outputs' densities are judged."""

from functools import cache

import numpy as np

from unmix.blocks import Blocks, Floats

# More samples would not improve a density noticeably. Beyond 64 outputs, memory halves them.
MAX_SAMPLES, MAX_VALUES = 1 << 15, 1 << 21
# Noise of this over √n is below the error of any fit, and keeps every density finite.
MIN_BLUR = 0.3
# A sample that repeats exactly is a spike in every direction, and would pin any matrix where it
# is. If all of them repeat, as with discrete sources, the noise is this large.
TIE_BLUR, TIE_SAMPLES = 0.15, 1024


def blurred_outputs(sphered: Blocks, matrix: Floats, blur: float = 0) -> Floats:
    """A subsample of the outputs, with fixed Gaussian noise of at least this deviation."""
    k = len(matrix)
    y = sphered.subsample(MAX_SAMPLES // (1 + (k * MAX_SAMPLES > MAX_VALUES))).fetch(matrix)
    n = y.shape[1]
    marks = np.sort(np.sqrt(np.arange(2, k + 2)) @ y[:, :: -(-n // TIE_SAMPLES)])
    ties = np.count_nonzero(marks[1:] == marks[:-1]) / len(marks)
    noise = max(blur, MIN_BLUR / n**0.5, TIE_BLUR * ties**0.5) * _noise()[: n + k]
    for shift, output in enumerate(y):
        output += noise[shift : shift + n]
    return y


@cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal(2 * MAX_SAMPLES, dtype=np.float32)
