"""Tables: text (plain or compressed), Parquet and Excel workbooks.

``text`` and ``workbook`` give lines of UTF-8, in which ``layout`` finds the separator and the
header, and ``numbers`` the decimal mark. ``cells`` parses the rows with Polars. ``columns`` makes a
recording of them, with ``roles`` to tell channels from clocks and labels, and ``timing`` to find
the rate.
"""

import re
from dataclasses import replace
from pathlib import Path

from unmix.errors import InputError
from unmix.files.recording import Recording
from unmix.files.tables import parquet, text, workbook
from unmix.files.tables.cells import read_cells
from unmix.files.tables.columns import from_columns, from_rows, to_columns, typed
from unmix.files.tables.layout import find_layout
from unmix.files.tape import check_room

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")


def read(path: Path, channel_axis: int | None, variable: str | None = None) -> Recording:
    """Columns are channels, unless told otherwise or a table with no header is wider than long."""
    if path.suffix.lower() in PARQUET:
        return parquet.read(path, channel_axis)

    check_room(path)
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


def write(path: Path, recording: Recording) -> None:
    """Write a table as it was laid out, or else the labels and then the channels, with a header."""
    if path.suffix.lower() in PARQUET:
        parquet.write(path, recording)
    elif path.suffix.lower() in WORKBOOKS:
        headings, frame = to_columns(recording)
        workbook.save(path, recording.form.comments, headings, typed(frame))
    else:
        text.save(path, recording.form, map(to_columns, recording.pieces()))


def is_ours(path: Path) -> bool:
    """Whether this CSV file has the header that unmix gives to sources."""
    with path.open("rb") as file:
        return bool(re.fullmatch(rb"(.*,)?source-0(,source-\d+)*\n", file.readline()))
