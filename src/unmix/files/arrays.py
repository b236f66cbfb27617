"""NumPy's ``.npy`` files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from unmix.errors import InputError
from unmix.files.recording import Recording


def read(path: Path, channel_axis: int | None) -> Recording:
    """Map the file into memory. The longer axis is the samples, unless told otherwise."""
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, TokenError) as error:
        raise InputError(
            f"it is cut short, or is not a plain NumPy array ({error}). "
            "Save an array of numbers with numpy.save."
        ) from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"its values are {array.dtype}. Save an array of real numbers.")
    if array.ndim == 1:
        return Recording(array[:, None], "arrays")
    if array.ndim != 2:
        raise InputError(f"its shape is {array.shape}. Reshape it to (samples, channels).")
    notes: tuple[str, ...] = ()
    if channel_axis is None:
        channel_axis = 0 if array.shape[0] < array.shape[1] else 1
        notes = (
            f"{path.name} has shape {array.shape}: took axis {channel_axis} as the channels "
            "(--channel-axis overrides this).",
        )
    return Recording(array.T if channel_axis == 0 else array, "arrays", notes=notes)


def write(path: Path, recording: Recording) -> None:
    """Write ``(n_samples, n_channels)``."""
    with path.open("wb") as file:
        np.save(file, recording.data, allow_pickle=False)
