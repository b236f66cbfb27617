"""Tables of text: CSV, TSV and space-aligned columns, plain or gzipped.

``layout`` finds the separator and the header, ``cells`` parses the rows with Polars, and
``roles`` tells channels from clocks, counters and labels.
"""

import gzip
import io
import zlib
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from unmix.errors import InputError
from unmix.files.recording import Label, Recording, distinct
from unmix.files.spreadsheets import FORMULA, PLAIN_NUMBER, inert
from unmix.files.tables.cells import read_cells
from unmix.files.tables.layout import find_layout
from unmix.files.tables.roles import as_label

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets and instruments save.


def read(path: Path, channel_axis: int | None) -> Recording:
    """Columns are channels, unless told otherwise or a table with no header is wider than long."""
    text = _utf8(path)
    layout = find_layout(text)
    frame = read_cells(text, layout)
    notes = layout.notes
    if channel_axis is None and not layout.has_header and frame.height < frame.width:
        channel_axis = 0
        notes += (f"Took the rows of {path.name} as the channels (--channel-axis overrides this).",)
    if channel_axis == 0:
        return _from_rows(frame, notes)

    labels: dict[str, Label] = {}
    channels = []
    for column in frame:
        if column.null_count() == frame.height:
            if column.name not in layout.unnamed:
                labels[column.name] = Label(column, "empty")
        elif label := as_label(column):
            labels[column.name] = label
        else:
            channels.append(column)
    if not channels:
        raise InputError("it has only time, index and label columns. Add columns of measurements.")
    names = tuple(column.name for column in channels) if layout.has_header else None
    return Recording(
        np.array([column.to_numpy() for column in channels]).T,
        "tables",
        names,
        labels=labels,
        notes=notes,
    )


def _from_rows(frame: pl.DataFrame, notes: tuple[str, ...]) -> Recording:
    """A row for each channel, named by the first column if that is text."""
    first = frame.to_series(0)
    names = distinct(map(str, first)) if first.dtype == pl.String else None
    data = frame.select(pl.selectors.float()).to_numpy().T
    return Recording(data, "tables", names, notes=notes)


def _utf8(path: Path) -> bytes:
    """The file's text in UTF-8, with every line ending in a line feed."""
    raw = path.read_bytes()
    if path.suffix.lower() == ".gz":
        try:
            raw = gzip.decompress(raw)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"it is damaged or cut short ({error}). Copy it again.") from error
    if raw.isascii() and b"\r" not in raw:  # Nothing to change, and copies would double the time.
        return raw
    text = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, threshold=1.0).best()
    if text is None:
        raise InputError("it is not a table of text. Save it as CSV in UTF-8.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(text), True).encode()


def write(path: Path, recording: Recording) -> None:
    """Write the labels and then the channels, under a header."""
    columns = [pl.Series(label.values) for label in recording.labels.values()]
    columns = [_inert_cells(column) if column.dtype == pl.String else column for column in columns]
    columns += [pl.Series(channel) for channel in recording.data.T]
    # Where a label has a channel's name, it is the label that gets another.
    names = distinct(map(inert, [*recording.names, *recording.labels]))
    count = len(recording.names)
    frame = pl.DataFrame(dict(zip(names[count:] + names[:count], columns, strict=True)))
    with path.open("wb") as file:
        frame.write_csv(file, separator="\t" if path.suffix.lower() == ".tsv" else ",")


def _inert_cells(column: pl.Series) -> pl.Series:
    risky = column.str.contains(FORMULA) & ~column.str.contains(PLAIN_NUMBER)
    return ("'" + column).zip_with(risky, column) if risky.any() else column
