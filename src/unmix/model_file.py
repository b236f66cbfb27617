"""The model file: a NumPy ``.npz`` of float64 arrays and one JSON header, with no pickle.

A model is a dataclass. Its fields named in `SHAPES` are stored as arrays, and all others go into
the header, where their annotations say how to read them back. docs/model-file.md has the format.
"""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import IO, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from unmix.atomic import replacing
from unmix.errors import InputError

FORMAT = "unmix"
# Raise this when an older reader would misread the file. New header fields do not need it.
VERSION = 1

# A letter for each axis: k components, p channels, t samples in a frame.
SHAPES = {
    "matrix": {
        "mean": "p",
        "sphering": "kp",
        "rotation": "kk",
        "unmixing": "kp",
        "mixing": "pk",
        "eigenvalues": "e",
    },
    "filters": {
        "mean": "p",
        "mixing": "pk",
        "analysis": "kpt",
        "synthesis": "pkt",
        "shares": "kkt",
    },
}
LENGTHS = {"components": "k", "channels": "p"}
# Marks a field that stays out of the file. It needs a default.
UNSAVED = {"unsaved": True}

Model = TypeVar("Model")


def write(path: str | os.PathLike[str], kind: str, model: Any) -> None:
    """Write `model` to exactly `path`, whole or not at all."""
    arrays = {name: np.asarray(getattr(model, name), np.float64) for name in SHAPES[kind]}
    header = {"format": FORMAT, "version": VERSION, "kind": kind}
    header |= {
        f.name: getattr(model, f.name) for f, _ in _saved(model.__class__) if f.name not in arrays
    }
    text = json.dumps(header, default=lambda v: vars(v) if is_dataclass(v) else v.item())
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, header=text, **arrays)


def read(path: str | os.PathLike[str], kinds: Mapping[str, type[Model]]) -> Model:
    """Read the model at `path` as the class that `kinds` gives for its kind.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model, or too new.
    """
    try:
        with Path(path).open("rb") as file, _archive(file) as archive:
            header = _header(archive)
            kind = header.get("kind")
            if not isinstance(kind, str) or kind not in kinds:
                raise InputError(f"its kind, {kind!r}, is unknown here. Upgrade unmix")
            arrays = {name: _matrix(archive, name) for name in SHAPES[kind]}
        model: Model = _record(kinds[kind], header, arrays)
        _check_sizes(model, arrays, SHAPES[kind])
    except OSError as error:
        raise InputError(f"Cannot load {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}.") from error.__cause__
    return model


@cache
def _saved(cls: Any) -> list[tuple[Field[Any], Any]]:
    """The fields that go into the file, each with its type."""
    hints = get_type_hints(cls)
    return [(field, hints[field.name]) for field in fields(cls) if field.metadata != UNSAVED]


def _damaged(cause: str) -> InputError:
    return InputError(f"it is damaged: {cause}. Restore a copy, or fit the model again")


def _foreign(cause: str) -> InputError:
    return InputError(f"it is not an unmix model: {cause}. Give a file that unmix saved")


def _archive(file: IO[bytes]) -> zipfile.ZipFile:
    start = file.read(2)
    try:
        return zipfile.ZipFile(file)
    except Exception as error:  # Bad bytes raise many types, here and below, and none is promised.
        if b"PK".startswith(start):
            raise _damaged("the archive is cut short, or its index is broken") from error
        raise _foreign("it is not an .npz archive") from error


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    if f"{name}.npy" not in archive.namelist():
        raise _damaged(f"{name!r} is missing")
    try:
        # Reading a member to its end verifies its checksum; numpy.load may stop short of that.
        member = io.BytesIO(archive.read(f"{name}.npy"))
        return np.lib.format.read_array(member, allow_pickle=False)
    except Exception as error:
        raise _damaged(f"{name!r} cannot be read ({error})") from error


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if "header.npy" not in archive.namelist():
        raise _foreign("it has no header")
    text = str(_array(archive, "header"))
    try:
        header = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _foreign("its header is not JSON") from error
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign("its header belongs to another format")
    version = _value(int, header.get("version"), "version")
    if version > VERSION:
        raise InputError(f"its format, version {version}, is newer than {VERSION}. Upgrade unmix")
    return header


def _matrix(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    array = _array(archive, name)
    if array.dtype.type is not np.float64:
        raise _damaged(f"{name!r} holds {array.dtype}, not float64")
    if not np.isfinite(array).all():
        raise _damaged(f"{name!r} holds values that are not finite")
    return array.astype(np.float64, copy=False)  # In this machine's byte order.


def _check_sizes(model: object, arrays: dict[str, np.ndarray], shapes: dict[str, str]) -> None:
    """Check that each letter stands for one positive size throughout."""
    found = [(name, arrays[name].shape, axes) for name, axes in shapes.items()]
    for name, axis in LENGTHS.items():
        if (items := getattr(model, name)) is not None:
            found.append((name, (len(items),), axis))
    sizes: dict[str, int] = {}
    for name, shape, axes in found:
        sizes = dict(zip(axes, shape, strict=False)) | sizes
        if 0 in shape or shape != tuple(sizes.get(axis) for axis in axes):
            raise _damaged(f"{name!r} has shape {shape}, which does not fit the rest")
    if not 0 <= getattr(model, "microphone", 0) < sizes["p"]:
        raise _damaged("its microphone is not one of its channels")


def _record(cls: Any, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    """Build a dataclass. Unknown keys are ignored, and absent ones take their defaults."""
    values = {}
    for field, hint in _saved(cls):
        if field.name in arrays:
            values[field.name] = arrays[field.name]
        elif field.name in stored:
            values[field.name] = _value(hint, stored[field.name], field.name)
        elif field.default is MISSING:
            raise _damaged(f"{field.name!r} is missing")
    return cls(**values)


def _value(hint: Any, stored: Any, name: str) -> Any:
    """Turn a JSON value into the type that `hint` names."""
    if type(stored) is hint or (hint is float and type(stored) is int):
        return stored
    origin, options = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):  # Only ``X | None``.
        return None if stored is None else _value(options[0], stored, name)
    if origin is tuple and isinstance(stored, list):  # Only ``tuple[X, ...]``.
        return tuple(_value(options[0], item, name) for item in stored)
    if is_dataclass(hint) and isinstance(stored, dict):
        return _record(hint, stored, {})
    if origin is Literal and stored in options:
        return stored
    raise _damaged(f"{name!r} cannot be {stored!r:.40}")
