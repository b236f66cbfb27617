"""Arrays: NumPy's ``.npy`` and ``.npz``, and MATLAB's ``.mat``.

``matrix`` turns one array into a recording, and ``variables`` finds it in a file of several.
"""

import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files.arrays import matlab
from unmix.files.arrays.matrix import from_matrix, to_matrix
from unmix.files.arrays.variables import from_variables, to_variables
from unmix.files.recording import Recording

# The format has no field for a tag, but allows any padding: NumPy's header takes 128 bytes, and
# ours is known by taking more.
HEADER_BYTES = 320


def read(path: Path, channel_axis: int | None, variable: str | None = None) -> Recording:
    """The longer axis is the samples, unless told otherwise. Nothing is unpickled."""
    suffix = path.suffix.lower()
    if suffix == ".mat":
        return from_variables(matlab.load(path), channel_axis, variable)
    try:
        content = _load_npz(path) if suffix == ".npz" else npy.open_memmap(path, mode="r")
    except (ValueError, TokenError, BadZipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"it is cut short, or is not a plain NumPy array ({error}). "
            "Save an array of numbers with numpy.save or numpy.savez."
        ) from error
    if isinstance(content, dict):
        return from_variables(content, channel_axis, variable)
    return from_matrix(np.asarray(content), path.name, channel_axis)


def _load_npz(path: Path) -> dict[str, NDArray[Any]]:
    arrays = {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                arrays[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):  # Pickled settings may lie beside the data.
                    raise
    return arrays


def write(path: Path, recording: Recording) -> None:
    """Write the channels, along the axis that they were read from."""
    suffix = path.suffix.lower()
    with path.open("wb") as file:
        if suffix == ".mat":
            matlab.save(file, to_variables(recording))
        elif suffix == ".npz":
            np.savez(file, **to_variables(recording))
        else:
            array = np.ascontiguousarray(to_matrix(recording))
            header = repr(npy.header_data_from_array_1_0(array)).encode()
            start = npy.magic(1, 0) + (HEADER_BYTES - 10).to_bytes(2, "little")
            file.write((start + header).ljust(HEADER_BYTES - 1) + b"\n")
            file.write(array.data)


def is_ours(path: Path) -> bool:
    """Whether unmix wrote this ``.npy`` file."""
    with path.open("rb") as file:
        return file.read(HEADER_BYTES).endswith(b" " * 128 + b"\n")
