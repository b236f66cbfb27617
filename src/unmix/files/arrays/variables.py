"""The recording among a file's named variables, with the rate and the names that lie beside it.

FieldTrip's ``trial``, ``fsample`` and ``label`` are one case of this, and EEGLAB's ``data``,
``srate`` and ``chanlocs`` another.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files.arrays.matrix import from_matrix, to_matrix
from unmix.files.choice import choose
from unmix.files.form import Form
from unmix.files.recording import Label, Recording, distinct

RATE = r"(?i)fs|sr|fsample|sfreq|s?rate|sampl(e|ing)_?(rate|freq(uency)?)"
NAMES = r"(?i)labels?|channels|columns|names|ch(an(nel)?)?_?(names|labels)|chanlocs\.labels"


def from_variables(
    variables: Mapping[str, Any], channel_axis: int | None, name: str | None
) -> Recording:
    """Read the matrix of that `name`, or the only one in that structure or in the whole file."""
    fields = dict(_flatten(variables))
    sizes = {key: size for key, value in fields.items() if (size := _size(value))}
    if inside := {key: size for key, size in sizes.items() if key.startswith(f"{name}.")}:
        sizes, name = inside, None
    if name is None:
        matrices = {key: size for key, size in sizes.items() if not _is_vector(fields[key])}
        if sizes and max(matrices.values(), default=0) < max(sizes.values()):
            return _from_vectors({key: fields[key] for key in sizes}, fields)
        trials = {key: size for key, size in matrices.items() if key.endswith(".trial")}
        sizes = trials or matrices
    name, notes = choose(sizes, name, "array")
    prefix = name[: name.rfind(".") + 1]
    beside = {
        key.removeprefix(prefix): value
        for key, value in fields.items()
        if key.startswith(prefix) and key != name
    }

    array, labels, starts = fields[name], {}, []
    if channel_axis is None and name.endswith(".trial"):
        channel_axis = 0
    if isinstance(array, list):
        channel_axis, lengths = _trial_axes(array, channel_axis)
        labels = {"trial": Label(np.repeat(np.arange(len(array)), lengths), "label")}
        notes += (f"Joined the {len(array)} trials of {name} end to end.",)
        starts = np.cumsum(lengths)[:-1].tolist()
        array = np.concatenate(array, axis=1 - channel_axis)
    texts = [_texts(value) for key, value in beside.items() if re.fullmatch(NAMES, key)]
    recording = from_matrix(array, name, channel_axis)
    plain = {key: value for key, value in beside.items() if "." not in key and _is_plain(value)}
    return replace(
        recording,
        channels=next((distinct(t) for t in texts if len(t) == len(recording.names)), None),
        rate=_rate(beside),
        labels=labels,
        breaks=tuple(starts),
        notes=notes + recording.notes,
        form=replace(recording.form, variable=name.removeprefix(prefix), beside=plain),
    )


def to_variables(recording: Recording) -> dict[str, Any]:
    """The matrix and what lay beside it, or else its rate and its channels' names."""
    known = {"fs": recording.rate, "channels": recording.channels}
    beside = recording.form.beside or {key: value for key, value in known.items() if value}
    return {**beside, recording.form.variable: to_matrix(recording)}


def _flatten(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _size(value: Any) -> int:
    """How many numbers an array, or a list of matrices with a side in common, holds. Else 0."""
    if isinstance(value, list):
        matrices = all(_size(trial) and getattr(trial, "ndim", 0) == 2 for trial in value)
        return sum(map(_size, value)) if matrices and _common_axes(value) else 0
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "biufc" and value.size > 1
    return int(value.size) if numbers else 0


def _common_axes(trials: list[NDArray[Any]]) -> list[int]:
    return [axis for axis in (0, 1) if len({trial.shape[axis] for trial in trials}) == 1]


def _trial_axes(trials: list[NDArray[Any]], channel_axis: int | None) -> tuple[int, list[int]]:
    """The axis of the channels, which unless given is the shorter; and each trial's length."""
    common = _common_axes(trials)
    axis = min(common, key=trials[0].shape.__getitem__) if channel_axis is None else channel_axis
    if axis not in common:
        raise InputError(f"its trials differ along axis {axis}. Give --channel-axis {1 - axis}.")
    return axis, [trial.shape[1 - axis] for trial in trials]


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size in value.shape


def _is_plain(value: Any) -> bool:
    return bool(_texts(value)) or isinstance(value, np.ndarray | np.number | int | float | str)


def _texts(value: Any) -> list[str]:
    items = (
        value.ravel().tolist()
        if isinstance(value, np.ndarray) and value.dtype.kind == "U"
        else value
    )
    all_text = isinstance(items, list) and all(isinstance(item, str) for item in items)
    return [item.strip() for item in items] if all_text else []


def _rate(fields: Mapping[str, Any]) -> float | None:
    named = [np.ravel(v) for key, v in fields.items() if re.fullmatch(RATE, key) and _is_plain(v)]
    rates = {float(v[0]) for v in named if v.size == 1 and v.dtype.kind in "iuf"}
    return rates.pop() if len(rates) == 1 and 0 < min(rates) < math.inf else None


def _from_vectors(arrays: Mapping[str, NDArray[Any]], fields: Mapping[str, Any]) -> Recording:
    """With no matrix, the longest vectors are the columns of a table."""
    import polars as pl

    from unmix.files.tables.columns import from_columns

    length = max(map(_size, arrays.values()))
    vectors = {k: v.ravel() for k, v in arrays.items() if _is_vector(v) and v.size == length}
    if any(vector.dtype.kind == "c" for vector in vectors.values()):
        raise InputError("its values are complex. Save arrays of real numbers.")
    recording = from_columns(pl.DataFrame(vectors))
    return replace(recording, kind="arrays", rate=_rate(fields) or recording.rate, form=Form())
