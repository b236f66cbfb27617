"""From a table's columns to a recording, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from unmix.errors import InputError
from unmix.files.form import Form
from unmix.files.recording import Fault, Recording, distinct, numbered
from unmix.files.tables.roles import are_row_names, as_matrix, find_labels
from unmix.files.tables.timing import find_rate


def from_columns(
    frame: pl.DataFrame, form: Form | None = None, faults: Mapping[str, Fault] | None = None
) -> Recording:
    """A column for each channel, among clocks and labels."""
    form = form or _form_of(frame)
    faults = faults or {}
    titles = form.headings[0] if form.headings else [""] * frame.width
    columns = [
        c for c, title in zip(frame, titles, strict=True) if title or c.count() or c.name in faults
    ]
    labels = find_labels([column for column in columns if column.name not in faults])
    channels = [column for column in columns if column.name not in labels]
    if not channels:
        raise InputError("it has only time, index and label columns. Add columns of measurements.")

    own = tuple(column.name for column in channels)
    names = dict(zip(own, own if form.headings else numbered("channel", len(own)), strict=True))
    rate, notes = find_rate(labels, form)
    timed = rate or any(label.role == "clock" for label in labels.values())
    ordered = bool(timed) or not are_row_names(columns[0])
    if not ordered:
        notes += ("The rows have names and no times, so their order is not used.",)
    form = _keeping(form, [column.name for column in columns])
    return Recording(
        as_matrix(channels).T,
        "tables",
        own if form.headings else None,
        rate=rate,
        labels=labels,
        notes=notes,
        ordered=ordered,
        faults={names[name]: fault for name, fault in faults.items()},
        form=replace(form, columns=tuple(names.get(name, name) for name in form.columns)),
    )


def from_rows(frame: pl.DataFrame, form: Form | None = None) -> Recording:
    """A row for each channel, named by the first column if that is text."""
    form = form or _form_of(frame)
    first, *_ = columns = [column for column in frame if column.count()]
    named = not first.dtype.is_numeric()
    samples = columns[named:]
    for column in samples:
        if not column.dtype.is_numeric():
            raise InputError(
                f"its rows are the channels, but column {column.name!r} is not a sample. "
                "Delete that column."
            )
    return Recording(
        as_matrix(samples).reshape(-1, frame.height),
        "tables",
        distinct(map(str, first)) if named else None,
        form=replace(_keeping(form, [column.name for column in columns]), channel_axis=0),
    )


def _form_of(frame: pl.DataFrame) -> Form:
    return Form(columns=tuple(frame.columns), headings=(tuple(frame.columns),))


def _keeping(form: Form, names: Sequence[str]) -> Form:
    """The form of a table that has only these of its columns."""
    places = {name: i for i, name in enumerate(form.columns)}
    headings = tuple(tuple(row[places[name]] for name in names) for row in form.headings)
    return replace(form, columns=tuple(names), headings=headings)


def to_columns(recording: Recording) -> tuple[Sequence[Sequence[str]], pl.DataFrame]:
    """The rows of headings, and the columns below them."""
    form, data = recording.form, recording.data
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    if form.columns and form.channel_axis == 0:
        frame = pl.DataFrame(data.T, orient="row")
        if len(form.columns) > len(data):
            frame.insert_column(0, pl.Series("channel", recording.names))
        return form.headings, frame

    # Where a label has a channel's name, it is the label that gets another.
    names = distinct([*recording.names, *recording.labels])
    values = [*data.T, *(label.values for label in recording.labels.values())]
    columns = dict(zip(names, values, strict=True))
    columns |= {name: fault.cells for name, fault in recording.faults.items()}
    if set(names) <= set(form.columns):
        form = _keeping(form, [name for name in form.columns if name in columns])
        order, headings = form.columns, form.headings
    else:
        order = names[len(recording.names) :] + recording.names
        headings = (order,)
    return headings, pl.DataFrame([pl.Series(name, columns[name]) for name in order])


def typed(frame: pl.DataFrame) -> pl.DataFrame:
    """Labels are kept as text. Turn those that are plainly numbers into numbers again."""
    return pl.DataFrame(_as_numbers(c) if c.dtype == pl.String else c for c in frame)


def _as_numbers(column: pl.Series) -> pl.Series:
    dtype = pl.Float64 if column.str.contains("[.eE]").any() else pl.Int64
    numbers = column.cast(dtype, strict=False)
    plain = numbers.count() == column.count() and not column.str.contains(r"^0\d").any()
    return numbers if plain else column
