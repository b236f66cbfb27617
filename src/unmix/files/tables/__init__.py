"""Tables: text (plain or compressed), Parquet and Excel workbooks.

``text`` and ``workbook`` give lines of UTF-8, in which ``layout`` finds the separator and the
header, and ``cells`` parses the rows with Polars. ``columns`` makes a recording of them, with
``roles`` to tell channels from clocks and labels, and ``timing`` to find the rate.
"""

import io
import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from unmix.errors import InputError
from unmix.files.recording import Recording, distinct
from unmix.files.tables import text, workbook
from unmix.files.tables.cells import read_cells
from unmix.files.tables.columns import from_columns, from_rows, to_columns, typed
from unmix.files.tables.layout import find_layout

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")


def read(path: Path, channel_axis: int | None, variable: str | None = None) -> Recording:
    """Columns are channels, unless told otherwise or a table with no header is wider than long."""
    if path.suffix.lower() in PARQUET:
        return (from_rows if channel_axis == 0 else from_columns)(_read_parquet(path))

    lines, notes = (workbook if path.suffix.lower() in WORKBOOKS else text).load(path, variable)
    layout = find_layout(lines)
    frame, faults = read_cells(lines, layout)
    notes += layout.notes
    if channel_axis is None and not layout.form.headings and frame.height < frame.width:
        channel_axis = 0
        notes += (f"Took the rows of {path.name} as the channels (--channel-axis overrides this).",)
    if channel_axis == 0 and faults:
        raise InputError(next(iter(faults.values())).message)
    if channel_axis == 0:
        recording = from_rows(frame, layout.form)
    else:
        recording = from_columns(frame, layout.form, faults)
    return replace(recording, notes=notes + recording.notes)


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        with path.open("rb") as file:  # Given a name, Polars would take it for a pattern.
            frame = pl.read_parquet(file)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"it is cut short, or is not Parquet ({cause}). Copy it again.") from error
    if frame.is_empty():
        raise InputError("it has no rows. Save it again.")
    return frame


def write(path: Path, recording: Recording) -> None:
    """Write a table as it was laid out, or else the labels and then the channels, with a header."""
    headings, frame = to_columns(recording)
    if path.suffix.lower() in PARQUET:
        if recording.form.channel_axis == 0 and headings:
            frame.columns = list(distinct(headings[0]))
        typed(frame).write_parquet(content := io.BytesIO())
        path.write_bytes(content.getbuffer())  # Polars would not report a full disk as an OSError.
    elif path.suffix.lower() in WORKBOOKS:
        workbook.save(path, recording.form.comments, headings, typed(frame))
    else:
        text.save(path, recording.form, headings, frame)


def is_ours(path: Path) -> bool:
    """Whether this CSV file has the header that unmix gives to sources."""
    with path.open("rb") as file:
        return bool(re.fullmatch(rb"(.*,)?source-0(,source-\d+)*\n", file.readline()))
