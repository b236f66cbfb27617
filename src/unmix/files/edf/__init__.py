"""EDF and BDF files, through edfio.

These hold what MNE's model of a recording cannot: a rate and a range for each signal, free text,
and gaps. So a file is written by opening the one that was read, and changing only what differs.
"""

from pathlib import Path

from unmix.errors import InputError
from unmix.files.edf.reading import load, read
from unmix.files.edf.writing import revises, write

__all__ = ["is_ours", "read", "revises", "write"]


def is_ours(path: Path) -> bool:
    """Whether a signal in this file has the name that unmix gives to a source."""
    try:
        return "source-0" in load(path).labels
    except InputError:
        return False
