"""From a user's array to blocks, in the place where its samples live."""

import sys
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Array, Blocks, memory, namespace
from unmix.blocks.device import OnDevice
from unmix.blocks.disk import Tape, shared_map
from unmix.blocks.passes import as_double
from unmix.blocks.streaming import Streamed
from unmix.errors import InputError

# An array of fewer bytes than this is fitted without asking how much memory is free.
SMALL = 128 << 20
# A fit may hold two sphered copies in float32, and should leave as much again to spare.
COPY_BYTES = 16

Place = Literal["memory", "disk", "cluster", "device"]


def place_of(X: object) -> Place:
    """Where the samples are. A memory map counts as memory, since NumPy can check it as it is."""
    if isinstance(X, np.ndarray) or not (hasattr(X, "shape") and hasattr(X, "dtype")):
        return "memory"
    if isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ())):
        return "cluster"
    library = type(X).__module__.partition(".")[0]
    if isinstance(X, Tape) or library in ("h5py", "zarr"):
        return "disk"
    return "device" if library in ("torch", "cupy", "array_api_strict") else "memory"


def checked(X: Array, check: Callable[[object], NDArray[Any]]) -> Array:
    """What `check` makes of `X`. Samples that are elsewhere are judged by shape and type alone."""
    if place_of(X) == "memory":
        return check(X)
    check(outline(X))
    return X


def measured(X: Array) -> Array:
    """`X` with a known shape, which a Dask array may have to work out."""
    unknown = place_of(X) == "cluster" and np.isnan(X.shape).any()
    return X.copy().compute_chunk_sizes() if unknown else X


def outline(X: Array) -> NDArray[Any]:
    """A NumPy array that takes no memory, with the shape of `X` and its kind of number."""
    dtype = X.dtype
    if place_of(X) == "device":
        xp = namespace(X)
        real = np.float32 if dtype == xp.float32 else np.float64
        dtype = np.complex128 if xp.isdtype(dtype, "complex floating") else real
    shape = [1 if np.isnan(length) else length for length in X.shape]  # Dask may not know it
    return np.broadcast_to(np.zeros((), dtype), shape)


def as_blocks(
    X: Array,
    check: Callable[[object], NDArray[Any]],
    memory_limit: float | str | None = None,
    device: str | None = None,
) -> Blocks:
    """The samples in float64, to be fitted where they are, or on the `device`."""
    place = place_of(X)
    if device is not None and place in ("cluster", "device"):
        raise InputError(
            "device is for NumPy arrays and files. Other arrays are fitted where they are, so "
            "leave it out."
        )
    samples = checked(measured(X), check)
    with memory.limited(memory_limit):
        if place == "cluster":
            from unmix.blocks.cluster import Clustered

            return Clustered.of(samples)
        if place == "device":
            return OnDevice.of(samples)
        if device is not None:
            return OnDevice.moved(Tape.of(samples), device)
        if place == "memory" and _has_room(samples):
            return Blocks.of(samples)
        return Streamed.over(Tape.of(samples).blocks).map(as_double)


def is_long_map(samples: NDArray[Any]) -> bool:
    return samples.nbytes >= SMALL and shared_map(samples) is not None


def _has_room(samples: NDArray[Any]) -> bool:
    """Whether the array needs no care: there is no limit, and it is small or copies will fit."""
    if memory.limit() or samples.nbytes < SMALL:
        return not memory.limit()
    return not is_long_map(samples) and COPY_BYTES * samples.size < memory.available()
