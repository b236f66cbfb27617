"""Which columns of a table are not channels: clocks, counters and labels."""

import re

import numpy as np
import polars as pl

from unmix.files.recording import Label

UNIT = r"([ _]?([(\[].*[)\]]|[mun]?s|sec|seconds|utc|channel|id|no|number))?"
TIME_NAME = rf"(elapsed|unix)?[ _]?(time[ _]?stamp|times?|date[ _]?time|date){UNIT}"
LABEL_NAME = (
    rf"(sample[ _]?)?(index|counter|id|number){UNIT}|unnamed: \d+"
    rf"|(class|label|marker|trigger|event|trial|epoch|subject){UNIT}"
)
# These may also name a measurement (T for temperature), so the column must rise as well.
CLOCK_NAME = rf"(t|s|ms|sec|seconds|n|sample|frame|row){UNIT}"

ROWS_EXAMINED = 10_000  # A signal betrays itself long before this.
FEWEST_ROWS = 5  # In fewer, a signal may rise evenly by chance.
JITTER = (
    0.5  # A clock's steps, rounded or late, stay this near their median; a sorted column's don't.
)
REGULAR_SHARE = 0.9  # The other steps are gaps in the recording, or a counter starting over.


def is_label_name(name: str) -> bool:
    """Whether the name alone shows that a column is not a channel."""
    return bool(re.fullmatch(f"{TIME_NAME}|{LABEL_NAME}", name, re.IGNORECASE))


def as_label(column: pl.Series) -> Label | None:
    """The column as a label, or None if it is a channel."""
    if column.dtype == pl.String:
        is_time = re.fullmatch(TIME_NAME, column.name, re.IGNORECASE)
        return Label(column, "clock" if is_time else "label")
    present = column.drop_nulls().drop_nans()
    if len(present) < FEWEST_ROWS or not present.head(ROWS_EXAMINED).is_finite().all():
        return None
    steps = np.diff(present.head(ROWS_EXAMINED).to_numpy())
    if np.mean(steps == 1) >= REGULAR_SHARE:
        return Label(_whole_if_possible(column), "counter")
    if (steps < 0).any() or not steps.any():
        return None
    step = np.median(steps)
    even = step > 0 and np.mean(np.abs(steps - step) <= JITTER * step) >= REGULAR_SHARE
    if (even or re.fullmatch(CLOCK_NAME, column.name, re.IGNORECASE)) and present.is_sorted():
        return Label(_whole_if_possible(column), "clock")
    return None


def _whole_if_possible(column: pl.Series) -> pl.Series:
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(column).all() else column
