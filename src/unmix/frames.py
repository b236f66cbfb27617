"""pandas and Polars frames. Neither library is imported: whoever has a frame has loaded it."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.findings import listing

# What pandas infers of a column of Python objects that are all real numbers or missing.
REAL_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")


def is_frame(X: object) -> bool:
    if _is(X, "polars", "LazyFrame"):
        raise InputError("A lazy frame holds no samples yet. Call its collect() first.")
    return _is(X, "pandas") or _is(X, "polars")


def column_names(X: Any) -> tuple[str, ...] | None:
    """The columns' labels as text, or `None` if `X` is not a frame."""
    if not is_frame(X):
        return None
    return tuple(X.columns if _is(X, "polars") else map(str, X.columns.tolist()))


def to_array(frame: Any, name: str, channels: Sequence[str] | None = None) -> NDArray[Any]:
    """The columns that hold a model's `channels`, or all, with NaN in missing cells.

    They are float32 if every one is, and otherwise float64.
    """
    polars = _is(frame, "polars")
    if (places := _places(frame, name, channels)) != list(range(frame.shape[1])):
        frame = frame[:, places] if polars else frame.iloc[:, places]
    types = frame.dtypes if polars else frame.dtypes.tolist()
    if others := [i for i, dtype in enumerate(types) if not _holds_numbers(frame, i, dtype)]:
        named = listing([f"{frame.columns[i]} ({types[i]})" for i in others])
        raise InputError(
            f"{name} has columns that are not real numbers: {named}. "
            "Drop them, or convert them to numbers."
        )
    kinds = {str(dtype).lower() for dtype in set(types)}
    single = kinds <= {"float32", "float[pyarrow]"}
    if polars:
        if kinds not in ({"float32"}, {"float64"}):
            frame = frame.cast(sys.modules["polars"].Float64)
        return np.asarray(frame.to_numpy())
    if "object" in kinds:
        frame = frame.astype("Float64")  # pandas.NA has no float value
    return np.asarray(frame.to_numpy(np.float32 if single else np.float64, na_value=np.nan))


def with_samples(frame: Any, samples: NDArray[Any], channels: Sequence[str] | None) -> Any:
    """A copy of the frame, with new values in the columns that `to_array` took from it."""
    places = _places(frame, "X", channels)
    if _is(frame, "polars"):
        series, names = sys.modules["polars"].Series, frame.columns
        columns = zip(places, samples.T, strict=True)
        return frame.with_columns(series(names[i], x, nan_to_null=True) for i, x in columns)
    if places == list(range(frame.shape[1])):  # as pandas documents for keeping a subclass
        whole = frame._constructor(samples, index=frame.index, columns=frame.columns, copy=False)
        return whole.__finalize__(frame)
    frame = frame.copy()
    frame.isetitem(places, samples)
    return frame


def _places(frame: Any, name: str, channels: Sequence[str] | None) -> list[int]:
    """Where each channel is: by name, unless the model's or the frame's are merely numbered."""
    names = column_names(frame) or ()
    in_order = list(range(len(names)))
    if channels is None or tuple(channels) == names:
        return in_order
    counts = Counter(names)
    if missing := [channel for channel in channels if channel not in counts]:
        if _are_numbered(names) or _are_numbered(channels):
            return in_order
        raise InputError(
            f"{name} lacks columns that the model needs: {listing(missing)}. "
            f"It has {listing(names)}. Rename them, or pass an array in the model's order."
        )
    if repeated := [c for c, n in Counter(channels).items() if max(n, counts[c]) > 1]:
        raise InputError(
            f"Several columns are called {listing(repeated)}, so {name} cannot be matched by name. "
            "Give the same columns, in the same order, as when the model was fitted."
        )
    place_of = {column: place for place, column in enumerate(names)}
    return [place_of[channel] for channel in channels]


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether these are the labels that pandas or Polars gives to the columns of an array."""
    return all(name in (str(i), f"column_{i}") for i, name in enumerate(names))


def _holds_numbers(frame: Any, place: int, dtype: Any) -> bool:
    if not hasattr(dtype, "kind"):  # Polars
        return bool(dtype.is_numeric() or dtype.to_python() in (bool, type(None)))
    return dtype.kind in "biuf" or (
        sys.modules["pandas"].api.types.infer_dtype(frame.iloc[:, place]) in REAL_OBJECTS
    )


def _is(X: object, library: str, kind: str = "DataFrame") -> bool:
    return isinstance(X, getattr(sys.modules.get(library), kind, ()))
