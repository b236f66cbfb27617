"""Applying a fitted map to users' arrays."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, namespace, own_cores
from unmix.errors import InputError
from unmix.inputs import as_samples


def project(x: Array, mean: Array, matrix: Array) -> Array:
    """From a block of channels to components."""
    return matrix @ (x - mean[:, None])


def project_used(x: Array, mean: Array, matrix: Array) -> Array:
    """As `project`, whatever the channels with no weight hold."""
    xp = namespace(x)
    return project(xp.where(xp.any(matrix != 0, axis=0)[:, None], x, mean[:, None]), mean, matrix)


def restore(s: Array, mean: Array, matrix: Array) -> Array:
    """From a block of components back to channels."""
    return matrix @ s + mean[:, None]


def apply(
    function: Callable[..., Array],
    X: object,
    name: str,
    n_columns: int,
    *matrices: Floats,
    channels: Sequence[str] | None = None,
) -> NDArray[Any]:
    """Map each row in float64. The result is float32 if `X` is, and float64 otherwise."""
    samples = as_samples(X, name, n_columns, channels)
    with own_cores(), np.errstate(invalid="ignore"):
        mapped = Blocks.of(samples).map(function, *matrices)
        return np.asarray(mapped.collect(output_type(samples))).T


def output_type(samples: NDArray[Any]) -> type[np.floating[Any]]:
    return np.float32 if samples.dtype.kind == "f" and samples.dtype.itemsize == 4 else np.float64


def as_numbers(chosen: int | Iterable[int], count: int, noun: str = "component") -> list[int]:
    """One or more of `count` things, in order and each once."""
    numbers = list(chosen) if isinstance(chosen, Iterable) else [chosen]
    for number in numbers:
        whole = isinstance(number, Integral) and not isinstance(number, bool)
        if not whole or not 0 <= number < count:
            raise InputError(
                f"There is no {noun} {number!r}: they are numbered from 0 to {count - 1}."
            )
    return sorted(set(map(int, numbers)))
