"""Applying a fitted map to users' arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Floats, memory, namespace, own_cores, to_host
from unmix.blocks.device import OnDevice
from unmix.blocks.disk import Tape
from unmix.blocks.passes import BLOCK_BYTES, NARROW, as_double
from unmix.blocks.threads import run_all
from unmix.errors import InputError
from unmix.inputs import as_samples
from unmix.placing import checked, is_long_map, outline, place_of

# The BLAS repacks the matrix for each block. So blocks outgrow the cache to have this many rows,
# and more for each row of a large matrix, while there are enough of them to go round the cores.
MIN_ROWS, ROWS_PER_SIDE, MIN_BLOCKS = 32, 4, 8
# Float32 products take half the time. That matters from this many outputs and inputs, and rows.
SINGLE_SIDE, SINGLE_ROWS = 16, 2048
# They are tried on this many rows, and used if no output's mean error is over this share of its
# spread. That is -80 dB, far below any leakage.
TRIAL_ROWS, SINGLE_ERROR = 32, 1e-4


def project(x: Array, mean: Array, matrix: Array) -> Array:
    """From a block of channels to components."""
    return matrix @ (x - mean[:, None])


def project_used(x: Array, mean: Array, matrix: Array) -> Array:
    """As `project`, whatever the channels with no weight hold."""
    xp = namespace(x)
    return project(xp.where(xp.any(matrix != 0, axis=0)[:, None], x, mean[:, None]), mean, matrix)


def restore(s: Array, mean: Array, matrix: Array) -> Array:
    """From a block of components back to channels."""
    x = _mixed(matrix, s, by_rows=matrix.shape[0] >= NARROW)
    x += mean[:, None]
    return x


def subtract(x: Array, s: Array, matrix: Array) -> Array:
    """A block of channels, less what these components bring to them."""
    return x - _mixed(matrix, s, by_rows=isinstance(x, np.ndarray) and x.flags.f_contiguous)


def _mixed(matrix: Array, s: Array, by_rows: bool) -> Array:
    """``matrix @ s``, with the values of each sample or else of each channel side by side."""
    return (s.mT @ matrix.mT).mT if by_rows else matrix @ s


def apply(
    function: Callable[..., Array],
    X: object,
    name: str,
    n_columns: int,
    *matrices: Floats,
    channels: Sequence[str] | None = None,
    out: Array = None,
) -> Any:
    """Map each row. The result is float32 if `X` is, and float64 otherwise.

    It is lazy for a Dask array or a tape, and stays on the device of an array that has one.
    """
    samples = checked(X, partial(as_samples, name=name, n_columns=n_columns, channels=channels))
    place = place_of(samples)
    dtype = output_type(samples if place == "memory" else outline(samples))

    def rounded(x: Array, *operands: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return function(as_double(x), *operands).astype(dtype, copy=False)

    if place == "cluster":
        from unmix.blocks.cluster import map_rows

        result = map_rows(partial(_in_memory, function, matrices), samples)
    elif place == "device":
        blocks = OnDevice.of(samples).map(function, *matrices)
        result = blocks.collect(getattr(blocks.xp, dtype.__name__)).mT
    elif place == "memory" and out is None and not is_long_map(samples):
        return _in_memory(function, matrices, samples)
    else:
        stored = Tape.of(samples).blocks
        double = replace(stored, like=as_double(stored.like))  # so that the matrices are too
        result = Tape(double.map(rounded, *matrices))
    if out is not None:
        return _store(result, out)
    return _whole(result) if isinstance(result, Tape) and not isinstance(X, Tape) else result


def _in_memory(
    function: Callable[..., Array], matrices: Sequence[Floats], rows: NDArray[Any]
) -> NDArray[Any]:
    """Map blocks of rows on all cores, into an array that is laid out as the blocks come out."""

    def fill(start: int) -> None:
        result[start : start + length] = mapped(rows[start : start + length].T).T

    (few, many), n, dtype = sorted(matrices[-1].shape), len(rows), output_type(rows)
    length = max(BLOCK_BYTES // (8 * many), MIN_ROWS, min(ROWS_PER_SIDE * few, n // MIN_BLOCKS))
    with own_cores(), np.errstate(invalid="ignore"):
        mapped = _in_least_precision(function, matrices, rows)
        if n <= length:
            return mapped(rows.T).T.astype(dtype, copy=False)
        like = mapped(np.zeros_like(rows[:2]).T).T  # not real rows, which `function` may count
        result = np.empty_like(like, dtype, shape=(n, like.shape[1]))
        run_all(fill, range(0, n, length))
    return result


def _in_least_precision(
    function: Callable[..., Array], matrices: Sequence[Floats], rows: NDArray[Any]
) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """The map of a block: in float64, unless float32 is faster and does as well on these rows."""

    def double(x: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(function(as_double(x), *matrices))

    if rows.dtype != np.float32 or len(rows) < SINGLE_ROWS or min(matrices[-1].shape) < SINGLE_SIDE:
        return double
    if not np.isfinite(trial := rows[:: len(rows) // TRIAL_ROWS].T).all():
        return double
    with np.errstate(over="ignore"):
        operands = [matrix.astype(np.float32) for matrix in matrices]
        error = np.abs(function(trial, *operands) - (exact := double(trial))).mean(axis=1)
    spread = np.median(np.abs(np.diff(exact)), axis=1)
    return (lambda x: function(x, *operands)) if np.all(error <= SINGLE_ERROR * spread) else double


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
