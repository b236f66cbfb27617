"""Checks on what users pass in, with messages that name the cause and the cure."""

import math
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.frames import column_names, is_frame, to_array

# So few rows beside so many columns are a recording on its side, not a study of few samples.
TRANSPOSED_ROWS, TRANSPOSED_RATIO = 256, 20
MAX_CHANNELS = 100_000
# The eigenproblem has the size of the shorter side, and takes about a minute at this one.
MAX_SHORTER_SIDE = 5000
# A solver's step costs the cube of this, and so many sources need tens of millions of samples.
MAX_COMPONENTS = 2000
CRITERIA = ("mdl", "aic", "minka")


def as_samples(
    X: object, name: str = "X", n_columns: int | None = None, channels: Sequence[str] | None = None
) -> NDArray[Any]:
    """`X` as a real array of (n_samples, n_columns), copied only if it is not one already.

    A frame's columns are matched to the `channels` by name.
    """
    if is_frame(X):
        X = to_array(X, name, channels)
    if hasattr(X, "toarray"):
        raise InputError(f"{name} is sparse, and centring would fill it. Pass {name}.toarray().")
    try:
        samples = np.asanyarray(X)
        if samples.dtype.kind == "O":
            samples = samples.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table of real numbers: {error}") from error
    if samples.dtype.kind == "c":
        raise InputError(f"{name} is complex, and unmix separates real signals only.")
    if samples.dtype.kind not in "biuf":
        raise InputError(f"{name} is not numeric: its values have type {samples.dtype}.")
    if samples.ndim != 2:
        raise InputError(
            f"{name} must have two axes, with a row for each sample and a column for each "
            f"channel, but its shape is {samples.shape}."
        )
    if n_columns is not None and samples.shape[1] != n_columns:
        cure = f" Pass {name}.T if its rows are not samples." if len(samples) == n_columns else ""
        raise InputError(
            f"{name} has {samples.shape[1]} columns, but the model needs {n_columns}.{cure}"
        )
    if hasattr(samples, "mask"):
        return np.where(samples.mask, np.nan, samples)
    return np.asarray(samples)


def as_recording(
    X: object, n_components: int | float | str | None, *, min_channels: int
) -> NDArray[Any]:
    """`X` as samples to which a model can be fitted."""
    samples = as_samples(X)
    n, p = samples.shape
    if not samples.size:
        raise InputError(f"X is empty: it has {n} samples of {p} channels.")
    if not isinstance(n_components, Integral) and looks_transposed(n, p):
        raise InputError(
            f"X has {n} rows and {p:,} columns, but rows must be samples and columns channels. "
            f"Pass X.T or, if there really are only {n} samples, a whole number as n_components."
        )
    if p < min_channels:
        raise InputError("X has only one channel, and separation needs at least two.")
    if n < 2:
        raise InputError("X has only one sample, so the data do not vary.")
    check_size(n, p)
    if n_components is not None:
        check_components(n_components, p)
    if isinstance(n_components, Integral) and min_channels > 1:
        check_separable(int(n_components))
    return samples


def looks_transposed(n_samples: int, n_channels: int) -> bool:
    return n_samples < TRANSPOSED_ROWS and n_channels > TRANSPOSED_RATIO * n_samples


def check_size(n_samples: int, n_channels: int) -> None:
    if n_channels > MAX_CHANNELS:
        raise InputError(
            f"X has {n_channels:,} channels, and the limit is {MAX_CHANNELS:,}. "
            "Pass X.T if its rows are not samples, or else choose fewer channels."
        )
    if min(n_samples, n_channels) > MAX_SHORTER_SIDE:
        raise InputError(
            f"X has {n_samples:,} samples of {n_channels:,} channels, and only one of the two may "
            f"exceed {MAX_SHORTER_SIDE:,}. Choose fewer channels, or average neighbouring ones."
        )


def check_components(value: object, n_channels: int) -> None:
    if isinstance(value, Integral):
        check_count(value, "n_components")
        if int(value) > n_channels:
            raise InputError(
                f"{n_channels} channels cannot give {value} components: ask for fewer."
            )
    elif not (0 < float(value) < 1 if isinstance(value, Real) else str(value) in CRITERIA):
        raise InputError(
            "n_components must be a whole number, a share of the variance above 0 and below 1, "
            f"or one of {', '.join(CRITERIA)}, not {value!r}."
        )


def check_separable(n_components: int) -> None:
    if n_components > MAX_COMPONENTS:
        raise InputError(
            f"{n_components:,} components are too many to separate: the limit is "
            f"{MAX_COMPONENTS:,}. Give a smaller number as n_components."
        )


def as_mask(valid: object, n_samples: int) -> NDArray[np.bool]:
    mask = np.asarray(valid)
    if mask.dtype != bool or mask.shape != (n_samples,):
        raise InputError(f"valid must be {n_samples:,} booleans, one for each row.")
    if mask.sum() < 2:
        raise InputError("Fewer than two rows are marked valid, so there is nothing to fit.")
    return mask


def as_breaks(breaks: object, n_samples: int) -> NDArray[np.intp]:
    rows = np.asarray(breaks).ravel()
    if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() > n_samples):
        raise InputError(f"breaks must be row numbers, from 0 to {n_samples:,}.")
    return np.unique(rows[(rows > 0) & (rows < n_samples)]).astype(np.intp)


def as_cutoff(highpass: float | None, rate: float | None, ordered: bool) -> float | None:
    """The high-pass frequency in cycles a sample."""
    if rate is not None:
        check_positive(rate, "rate")
    if highpass is None:
        return None
    check_positive(highpass, "highpass")
    if rate is None:
        raise InputError("highpass is in hertz, so it needs the sampling rate. Give rate too.")
    if not ordered:
        raise InputError("Rows that are not in order cannot be filtered. Leave out highpass.")
    if highpass >= rate / 2:
        raise InputError(f"highpass must be below half the sampling rate, {rate / 2:g} Hz.")
    return highpass / rate


def as_names(
    channels: Iterable[object] | None, n_channels: int, X: object = None
) -> tuple[str, ...] | None:
    """The names that were given or else, if `X` is a frame, those of its columns."""
    if channels is None:
        return column_names(X)
    names = tuple(map(str, channels)) if isinstance(channels, Iterable) else ()
    if isinstance(channels, str) or len(names) != n_channels:
        raise InputError(f"channels must be a list of {n_channels} names, one for each column.")
    return names


def check_count(value: object, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number, at least 1, not {value!r}.")


def check_positive(value: object, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above zero, not {value!r}.")


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")
