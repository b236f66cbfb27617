"""Applying a fitted map to users' arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, own_cores
from unmix.inputs import as_samples


def project(x: Array, mean: Array, matrix: Array) -> Array:
    """From a block of channels to components."""
    return matrix @ (x - mean[:, None])


def restore(s: Array, mean: Array, matrix: Array) -> Array:
    """From a block of components back to channels."""
    return matrix @ s + mean[:, None]


def apply(
    function: Callable[..., Array], X: object, name: str, n_columns: int, *matrices: Floats
) -> NDArray[Any]:
    """Map each row in float64. The result is float32 if `X` is, and float64 otherwise."""
    samples = as_samples(X, name, n_columns)
    single = samples.dtype.kind == "f" and samples.dtype.itemsize == 4
    with own_cores(), np.errstate(invalid="ignore"):
        mapped = Blocks.of(samples).map(function, *matrices)
        return np.asarray(mapped.collect(np.float32 if single else np.float64)).T
