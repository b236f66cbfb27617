"""MATLAB files: read by pymatreader in every version, and written by SciPy as version 5."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from unmix.errors import InputError


def load(path: Path) -> dict[str, Any]:
    """The file's variables, with a dictionary for each structure and a list for each cell array."""
    from pymatreader import read_mat

    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of each object that it skips.
            variables = read_mat(path)
    except MemoryError:
        raise
    except Exception as error:  # SciPy, zlib and HDF5 each fail in several ways of their own.
        raise InputError(
            f"it is cut short, or is not a MATLAB file ({error}). Copy it again, or save it "
            "with save -v7."
        ) from error
    return {name: variables[name] for name in sorted(variables) if name[0].isalpha()}


def save(file: BinaryIO, variables: Mapping[str, Any]) -> None:
    from scipy.io import savemat
    from scipy.io.matlab import MatWriteError

    try:
        savemat(file, variables)
    except (MatWriteError, OverflowError) as error:
        raise InputError("A .mat file holds at most 4 GB in a variable. Write .npy.") from error
