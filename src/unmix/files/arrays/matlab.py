"""MATLAB files, through SciPy. Version 7.3 is HDF5, which it leaves to pymatreader."""

import re
import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from unmix.files.refusal import refusing

HDF5 = 2  # The number that SciPy gives to version 7.3.
DAMAGED = "it is cut short, or is not a MATLAB file ({}). Copy it again, or save it with save -v7."


def load(path: Path) -> dict[str, Any]:
    """The file's variables, with a dictionary for each structure and a list for each cell array."""
    from scipy.io.matlab import loadmat, matfile_version

    # They warn of each object that they skip.
    with refusing(DAMAGED), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if matfile_version(file)[0] < HDF5:
            variables = _plain(loadmat(file, simplify_cells=True))
        else:
            variables = import_module("pymatreader").read_mat(path)
    return {name: variables[name] for name in sorted(variables) if name[0].isalpha()}


def _plain(value: Any) -> Any:
    """SciPy's values in pymatreader's form: an array of structures is a structure of lists."""
    if isinstance(value, dict):
        return {key: _plain(field) for key, field in value.items()}
    if isinstance(value, list) or getattr(value, "dtype", None) == "O":
        items = list(map(_plain, value if isinstance(value, list) else value.ravel()))
        alike = items and all(isinstance(x, dict) and x.keys() == items[0].keys() for x in items)
        return {key: [item[key] for item in items] for key in items[0]} if alike else items
    return value


def _valid(name: str) -> str:
    """A name that MATLAB can load. SciPy would leave out one that starts with an underscore."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return name if name[:1].isalpha() else f"x{name}"


def save(file: BinaryIO, variables: Mapping[str, Any]) -> None:
    from scipy.io import savemat
    from scipy.io.matlab import MatWriteError

    with refusing(
        "A .mat file holds at most 4 GB in a variable. Write .npy.", MatWriteError, OverflowError
    ):
        savemat(file, {_valid(name): value for name, value in variables.items()})
