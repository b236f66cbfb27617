"""The two kinds of array: samples in any array-API library, small matrices in NumPy."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.intp]


def namespace(array: Array) -> Any:
    """The array-API functions that work on this array."""
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace  # slow to import, and NumPy needs none of it

    return array_namespace(array)


def to_host(array: Array) -> NDArray[Any]:
    """The array in NumPy, in main memory."""
    if isinstance(array, np.ndarray):
        return array
    if hasattr(array, "get"):  # CuPy
        return np.asarray(array.get())
    return np.from_dlpack(array.cpu() if hasattr(array, "cpu") else array)


def row_lengths(matrix: Floats) -> Floats:
    squares: Floats = np.vecdot(matrix, matrix)
    return np.sqrt(squares)


def unit_rows(matrix: Floats) -> Floats:
    return matrix / row_lengths(matrix)[:, None]
