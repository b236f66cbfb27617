"""Arrays: NumPy's ``.npy`` and ``.npz``, and MATLAB's ``.mat``.

``matrix`` turns one array into a recording, and ``variables`` finds it in a file of several.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from unmix.blocks.disk import rows
from unmix.files.arrays import matlab
from unmix.files.arrays.matrix import from_matrix, to_matrix
from unmix.files.arrays.variables import from_variables, to_variables
from unmix.files.recording import Recording
from unmix.files.refusal import refusing
from unmix.files.tape import Tape, check_room, too_long

# The format has no field for a tag, but allows any padding: NumPy's header takes 128 bytes, and
# ours is known by taking more.
HEADER_BYTES = 320
DAMAGED = "it is cut short, or is not a plain NumPy array ({}). Save numbers with numpy.save."


def read(path: Path, channel_axis: int | None, variable: str | None = None) -> Recording:
    """The longer axis is the samples, unless told otherwise. Nothing is unpickled."""
    if (suffix := path.suffix.lower()) != ".npy":
        check_room(path)
    if suffix == ".mat":
        return from_variables(matlab.load(path), channel_axis, variable)
    with refusing(DAMAGED):
        content = _load_npz(path) if suffix == ".npz" else npy.open_memmap(path, mode="r")
    if isinstance(content, dict):
        return from_variables(content, channel_axis, variable)
    recording = from_matrix(np.asarray(content), path.name, channel_axis)
    if not too_long(content.size):
        return recording
    fetch = partial(_rows, path.resolve(), recording.form.channel_axis)
    data: Any = Tape.reading(fetch, recording.data.shape, content.dtype)
    return replace(recording, data=data)


def _rows(path: Path, channel_axis: int, start: int, stop: int) -> NDArray[Any]:
    """The file is opened anew, so that another process can be asked to do this."""
    return rows(from_matrix(npy.open_memmap(path, "r"), "", channel_axis).data, start, stop)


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
            _write_npz(file, to_variables(recording))
        else:
            _write_npy(file, recording)


def _write_npz(file: BinaryIO, variables: dict[str, Any]) -> None:
    """`numpy.savez` would take a variable named ``file`` for its own argument."""
    with ZipFile(file, "w") as archive:
        for name, value in variables.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value)


def _write_npy(file: BinaryIO, recording: Recording) -> None:
    """Piece by piece. With a row for each channel, a long array is in Fortran's order."""
    data, across = recording.data, recording.form.channel_axis == 0
    fortran = across and isinstance(data, Tape)
    fields = {
        "descr": npy.dtype_to_descr(data.dtype),
        "fortran_order": fortran,
        "shape": data.shape[::-1] if across else data.shape,
    }
    start = npy.magic(1, 0) + (HEADER_BYTES - 10).to_bytes(2, "little")
    file.write((start + repr(fields).encode()).ljust(HEADER_BYTES - 1) + b"\n")
    for piece in recording.pieces():
        file.write(np.ascontiguousarray(piece.data if fortran else to_matrix(piece)).data)


def is_ours(path: Path) -> bool:
    """Whether unmix wrote this ``.npy`` file."""
    with path.open("rb") as file:
        return file.read(HEADER_BYTES).endswith(b" " * 128 + b"\n")
