"""One array as a recording."""

from typing import Any

from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files.form import Form
from unmix.files.recording import Recording


def from_matrix(array: NDArray[Any], name: str, channel_axis: int | None) -> Recording:
    """The longer axis is the samples, unless told otherwise."""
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
            f"{name} has shape {array.shape}: took axis {channel_axis} as the channels "
            "(--channel-axis overrides this).",
        )
    data = array.T if channel_axis == 0 else array
    return Recording(data, "arrays", notes=notes, form=Form(channel_axis))


def to_matrix(recording: Recording) -> NDArray[Any]:
    """The samples, the way round that they were read."""
    return recording.data.T if recording.form.channel_axis == 0 else recording.data
