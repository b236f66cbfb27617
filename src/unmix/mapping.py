"""Applying a fitted map to users' arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, Floats, memory, namespace, own_cores, to_host
from unmix.blocks.device import OnDevice
from unmix.blocks.disk import Tape
from unmix.blocks.passes import as_double
from unmix.errors import InputError
from unmix.inputs import as_samples
from unmix.placing import checked, is_long_map, outline, place_of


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
    out: Array = None,
) -> Any:
    """Map each row in float64. The result is float32 if `X` is, and float64 otherwise.

    It is lazy for a Dask array or a tape, and stays on the device of an array that has one.
    """
    samples = checked(X, partial(as_samples, name=name, n_columns=n_columns, channels=channels))
    place = place_of(samples)
    dtype = output_type(samples if place == "memory" else outline(samples))

    def in_memory(rows: Array) -> NDArray[Any]:
        with own_cores(), np.errstate(invalid="ignore"):
            return np.asarray(Blocks.of(rows).map(function, *matrices).collect(dtype)).T

    def rounded(x: Array, *operands: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return function(as_double(x), *operands).astype(dtype, copy=False)

    if place == "cluster":
        from unmix.blocks.cluster import map_rows

        result = map_rows(in_memory, samples)
    elif place == "device":
        blocks = OnDevice.of(samples).map(function, *matrices)
        result = blocks.collect(getattr(blocks.xp, dtype.__name__)).mT
    elif place == "memory" and out is None and not is_long_map(samples):
        return in_memory(samples)
    else:
        stored = Tape.of(samples).blocks
        double = replace(stored, like=as_double(stored.like))  # so that the matrices are too
        result = Tape(double.map(rounded, *matrices))
    if out is not None:
        return _store(result, out)
    return _whole(result) if isinstance(result, Tape) and not isinstance(X, Tape) else result


def _store(result: Array, out: Array) -> Array:
    if tuple(getattr(out, "shape", ())) != tuple(result.shape) or outline(out).dtype.kind != "f":
        raise InputError(f"out must be an array of floats, with the shape {tuple(result.shape)}.")
    if place_of(result) == "device":
        out[...] = result if place_of(out) == "device" else to_host(result)
    else:  # Dask's own store would have each worker write to its copy of `out`
        Tape.of(result).store(out)
    return out


def _whole(result: Tape) -> NDArray[Any]:
    if (n_bytes := result.size * result.dtype.itemsize) > memory.available():
        raise InputError(
            f"The result takes {n_bytes / 1e6:,.0f} MB, more than the memory that is free. "
            f"Give out=, a memory map or an HDF5 or Zarr array with the shape {result.shape}."
        )
    return np.asarray(result)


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
