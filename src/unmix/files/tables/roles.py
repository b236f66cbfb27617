"""Which columns of a table are not channels: clocks, counters, labels and auxiliary sensors."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import compress, islice

import numpy as np
import polars as pl

from unmix.files.recording import Label

UNIT = r"([ _]?([(\[].*[)\]]|[mµun]?s|m?secs?|(milli|micro)?seconds|utc|channel|id|no|number))?"
_named = partial(re.compile, flags=re.IGNORECASE)
TIME_NAME = _named(rf"(elapsed|unix)?[ _]?(time[ _]?stamps?|times?|date[ _]?time|date){UNIT}")
LABEL_NAME = _named(
    rf"(sample[ _]?)?(index|counter|id|number){UNIT}|unnamed: \d+|__index_level_\d+__"
    rf"|(class|label|marker|trigger|stim|stimulus|event|trial|epoch|subject|condition)s?{UNIT}"
)
# These may also name a measurement (T for temperature), so the column must rise as well.
CLOCK_NAME = _named(rf"(t|s|ms|sec|seconds|n|sample|frame|row){UNIT}")
# These may be the very sensors to separate, so they must be slow or lie beside biosignals as well.
AUXILIARY_NAME = _named(
    r"(.*[\W_])?(acc(el\w*|[xyz])?|gyro\w*|analog(ue)?|digital|aux\w*|battery|status"
    r"|not[ _]used|unused|reserved|other)([\W\d_].*)?"
)
BIOSIGNAL_NAME = _named(r"(.*[\W_])?(eeg|exg|ecg|emg|meg)([\W\d_].*)?")
MOMENT = (  # A time or a date.
    r"^\W*(\d{1,2}:\d\d|\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d"
    r"|([A-Za-z]{3,9}[.,]? +){1,2}\d\d?(,? \d{4}\b| \d\d?:\d\d))"
)

ROWS_EXAMINED = 10_000  # A signal betrays itself long before this,
FIRST_ROWS = 64  # and most do within these.
FEWEST_ROWS = 5  # In fewer, a signal may rise evenly by chance.
JITTER = 0.5  # A clock's steps, rounded or late, stay this near their median; sorted values' don't.
REGULAR_SHARE = 0.9  # The other steps are gaps in the recording, or a counter starting over.
HELD_SHARE = 0.7  # A sensor read at a quarter of the rate repeats itself in 75% of the rows.
MOST_CODES = 16  # Classes and markers are a few whole numbers,
FEWEST_LEVELS = 100  # while any mixture of signals takes many values.


def is_label_name(name: str) -> bool:
    """Whether the name alone shows that a column is not a channel."""
    return bool(TIME_NAME.fullmatch(name) or LABEL_NAME.fullmatch(name))


def find_labels(columns: Sequence[pl.Series]) -> dict[str, Label]:
    """The columns that are not channels, in the table's order."""
    lively = _lively(columns)
    roles = {
        c.name: _role_by_kind(c) or (c.name not in lively and _role_by_steps(c)) for c in columns
    }
    roles |= _roles_in_company([column for column in columns if not roles[column.name]], lively)
    return {
        column.name: Label(_whole_if_possible(column), role)
        for column in columns
        if (role := roles[column.name])
    }


def are_row_names(column: pl.Series) -> bool:
    """Whether each row has a name of its own, which is not a number."""
    if column.dtype != pl.String or column.n_unique() < len(column):
        return False
    return not column.str.contains(r"^[\W\d]*$").all()


def as_matrix(columns: Sequence[pl.Series]) -> np.ndarray:
    """A row of floats for each column, with NaN where it is null."""
    floats = [column if column.dtype.is_float() else column.cast(pl.Float64) for column in columns]
    return pl.DataFrame(floats).to_numpy().T


def _lively(columns: Sequence[pl.Series]) -> set[str]:
    """The columns whose first values, in one test for all, rule out a clock, a counter or codes."""
    numeric = [column for column in columns if column.dtype.is_numeric()]
    heads = as_matrix([column[:FIRST_ROWS] for column in numeric])
    with np.errstate(invalid="ignore"):
        steps, gaps = np.diff(heads), np.diff(np.sort(heads))
    counts = 2 * (steps == 1).sum(axis=1) > steps.shape[1]
    varied = (steps < 0).any(axis=1) & ((gaps > 0).sum(axis=1) >= MOST_CODES)
    return {column.name for column in compress(numeric, varied & ~counts)}


def _role_by_kind(column: pl.Series) -> str | None:
    if not column.count():
        return "empty"
    name, dtype = column.name, column.dtype
    if dtype.is_temporal() or TIME_NAME.fullmatch(name):
        return "clock"
    if dtype.is_numeric():
        return "label" if LABEL_NAME.fullmatch(name) else None
    moments = dtype == pl.String and column.head(ROWS_EXAMINED).str.contains(MOMENT).all()
    return "clock" if moments else "label"


def _role_by_steps(column: pl.Series) -> str | None:
    present = column.cast(pl.Float64).drop_nulls().drop_nans()
    if len(present) < FEWEST_ROWS or not present.head(ROWS_EXAMINED).is_finite().all():
        return None
    steps = np.diff(present.head(ROWS_EXAMINED).to_numpy())
    if np.mean(steps == 1) >= REGULAR_SHARE:
        return "counter"
    if (steps < 0).any() or not steps.any():
        return None
    step = np.median(steps)
    even = step > 0 and np.mean(np.abs(steps - step) <= JITTER * step) >= REGULAR_SHARE
    return "clock" if (even or CLOCK_NAME.fullmatch(column.name)) and present.is_sorted() else None


def _roles_in_company(columns: Sequence[pl.Series], lively: set[str]) -> dict[str, str]:
    """The columns that would be channels in another table, but not beside these."""
    biosignals = {column.name for column in columns if BIOSIGNAL_NAME.fullmatch(column.name)}
    roles = {}
    for column in columns:
        if (name := column.name) not in biosignals and AUXILIARY_NAME.fullmatch(name):
            if len(biosignals) > 1 or _is_held(column):
                roles[name] = "auxiliary"
        elif name not in lively and _holds_codes(column):
            roles[name] = "codes"
    others = (column.head(ROWS_EXAMINED) for column in columns if column.name not in roles)
    signals = (column for column in others if column.n_unique() > FEWEST_LEVELS)
    return roles if roles and len(list(islice(signals, 2))) == 2 else {}


def _is_held(column: pl.Series) -> bool:
    return (column == column.shift()).sum() >= HELD_SHARE * column.count()


def _holds_codes(column: pl.Series) -> bool:
    codes = column.cast(pl.Float64).drop_nulls().drop_nans().unique()
    return 1 < len(codes) <= MOST_CODES and ((codes >= 0) & (codes == codes.round())).all()


def _whole_if_possible(column: pl.Series) -> pl.Series:
    whole = column.cast(pl.Int64, strict=False) if column.dtype.is_float() else column
    return whole if whole is column or whole.eq_missing(column).all() else column
