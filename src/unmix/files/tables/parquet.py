"""Parquet files. The channels of a long one stay in it, and only its labels are held."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars.io.plugins import register_io_source

from unmix.errors import InputError
from unmix.files.recording import Recording, distinct
from unmix.files.refusal import refusing
from unmix.files.tables.columns import from_columns, from_rows, to_columns, typed
from unmix.files.tables.roles import ROWS_EXAMINED, find_labels
from unmix.files.tables.timing import find_rate
from unmix.files.tape import Tape, too_long

# Polars decodes whole groups of rows, and does not say how long they are. This is about usual.
GROUP = 1 << 18
FAILURES = pl.exceptions.PolarsError, pl.exceptions.PanicException
DAMAGED = "it is cut short, or is not Parquet ({}). Copy it again."


def read(path: Path, channel_axis: int | None) -> Recording:
    with refusing(DAMAGED, *FAILURES):
        table = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        n_rows = table.select(pl.len()).collect().item()
        if not n_rows:
            raise InputError("it has no rows. Save it again.")
        if channel_axis == 0:
            return from_rows(table.collect())
        if n_rows > ROWS_EXAMINED and too_long(n_rows * len(table.collect_schema())):
            return _long(table, n_rows)
        return from_columns(table.collect())


def _long(table: pl.LazyFrame, n_rows: int) -> Recording:
    """The first rows show which columns may be labels. Those are then judged whole."""
    head = table.head(ROWS_EXAMINED).collect()
    first = from_columns(head)
    whole = _select(table, list(first.labels)).collect()
    found = find_labels([whole[c.name] if c.name in first.labels else c for c in head])
    labels = {name: label for name, label in found.items() if name in first.labels}
    names = [name for name in first.form.columns if name not in labels]
    dtype = pl.Float32 if all(head[name].dtype == pl.Float32 for name in names) else pl.Float64
    fetch = partial(_rows, _select(table, names).cast(dtype))
    data: Any = Tape.reading(fetch, (n_rows, len(names)), fetch(0, 1).dtype, GROUP)
    rate, notes = find_rate(labels, first.form)
    notes = notes if first.ordered else first.notes
    return replace(first, data=data, channels=tuple(names), labels=labels, rate=rate, notes=notes)


def _select(table: pl.LazyFrame, names: list[str]) -> pl.LazyFrame:
    """By position, since Polars would take some names for patterns."""
    return table.select(pl.nth(list(map(table.collect_schema().names().index, names))))


def _rows(table: pl.LazyFrame, start: int, stop: int) -> NDArray[Any]:
    with refusing(f"The input cannot be read to its end: {DAMAGED}", *FAILURES):
        return np.asarray(table.slice(start, stop - start).collect().to_numpy())


def write(path: Path, recording: Recording) -> None:
    def frames(*_: Any) -> Iterator[pl.DataFrame]:
        return (to_columns(piece)[1] for piece in recording.pieces())

    if isinstance(recording.data, Tape):
        table = register_io_source(frames, schema=next(frames()).schema)
    else:
        headings, frame = to_columns(recording)
        if recording.form.channel_axis == 0 and headings:
            frame.columns = list(distinct(headings[0]))
        table = typed(frame).lazy()
    with refusing(f"Cannot write in {path.parent} ({{}}). Check the free space.", *FAILURES):
        table.sink_parquet(path)
