"""EDF and BDF files, through edfio.

These hold what MNE's model of a recording cannot: a rate and a range for each signal, free text,
and gaps. So a file is written by opening the one that was read, and changing only what differs.
"""

from pathlib import Path
from typing import Any

import edfio
import numpy as np

from unmix.errors import InputError
from unmix.files.acquisition import from_recording
from unmix.files.edf.composing import composed, converted
from unmix.files.edf.reading import opened, read
from unmix.files.edf.revising import revise
from unmix.files.recording import Recording
from unmix.files.refusal import refusing

__all__ = ["goes_in_pieces", "is_ours", "read", "write"]


def write(path: Path, recording: Recording) -> list[str]:
    """Write EDF or BDF, by the name. No sample is ever clipped."""
    if not all(np.isfinite(piece.data).all() for piece in recording.pieces()):
        raise InputError("EDF and BDF cannot hold missing values. Write .fif, .npy or .csv.")
    notes: list[str] = []
    misfit = "This does not fit an EDF or BDF header ({}). Write .fif."
    with refusing(misfit, ValueError, ZeroDivisionError):
        if goes_in_pieces(path, recording):
            return revise(path, recording, _records(recording))
        make = converted if _records(recording) else composed
        make(_container(path), *from_recording(recording), notes).write(path)
    return notes


def goes_in_pieces(path: Path, recording: Recording) -> bool:
    """Only a revision of the file that was read does."""
    return getattr(_records(recording), "container", None) is _container(path)


def is_ours(path: Path) -> bool:
    """Whether a signal in this file has the name that unmix gives to a source."""
    return "source-0" in opened(path)[1].labels


def _records(recording: Recording) -> Any:
    return getattr(recording.origin, "records", None)


def _container(path: Path) -> Any:
    return edfio.Bdf if path.suffix.lower() == ".bdf" else edfio.Edf
