"""Files of text, plain or compressed."""

import csv
import io
import sys
import zipfile
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path, PurePosixPath

import charset_normalizer
import polars as pl

from unmix.errors import InputError
from unmix.files.choice import choose
from unmix.files.form import Form
from unmix.files.refusal import refusing
from unmix.files.spreadsheets import FORMULA, PLAIN_NUMBER, inert

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets and instruments save.
ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": ZSTD}
SEPARATORS = {".csv": ",", ".tsv": "\t"}


def load(path: Path, member: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The file's text in UTF-8, with every line ending in a line feed; and any notes."""
    raw, suffix = path.read_bytes(), path.suffix.lower()
    notes: tuple[str, ...] = ()
    if suffix == ".zip":
        raw, notes = _unzip(raw, member)
    elif suffix in CODECS:
        with refusing("it is damaged or cut short ({}). Copy it again."):
            raw = import_module(CODECS[suffix]).decompress(raw)
    if not raw.isascii():
        text = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, threshold=1.0).best()
        if text is None:
            raise InputError("it is not a table of text. Save it as CSV in UTF-8.")
        raw = str(text).encode()
    first = raw.find(b"\r")  # Polars takes a carriage return only before a line feed.
    is_bare = first >= 0 and not raw.startswith(b"\r\n", first)
    return with_line_feeds(raw) if is_bare else raw, notes


def with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _unzip(raw: bytes, member: str | None) -> tuple[bytes, tuple[str, ...]]:
    damaged = "it is damaged, locked or cut short ({}). Unzip it."
    with refusing(damaged), zipfile.ZipFile(io.BytesIO(raw)) as archive:
        sizes = {
            entry.filename: entry.file_size
            for entry in archive.infolist()
            if entry.file_size and not PurePosixPath(entry.filename).name.startswith(".")
        }
        member, notes = choose(sizes, member, "file")
        return archive.read(member), notes


def save(
    path: Path, form: Form, pieces: Iterable[tuple[Sequence[Sequence[str]], pl.DataFrame]]
) -> None:
    """Write UTF-8 with decimal points, and every digit that a value needs to come back the same.

    Each piece is the headings, and the next rows.
    """
    codec = CODECS.get(path.suffix.lower())
    suffix = (Path(path.stem) if codec else path).suffix.lower()
    separator = SEPARATORS.get(suffix, "," if form.separator == "," else "\t")
    head = io.StringIO()
    head.writelines(separator.join(map(inert, c.split(separator))) + "\n" for c in form.comments)
    with import_module(codec).open(path, "wb") if codec else path.open("wb") as file:
        for number, (headings, frame) in enumerate(pieces):
            if not number:
                csv.writer(head, delimiter=separator, lineterminator="\n").writerows(
                    map(inert, row) for row in headings
                )
                file.write(head.getvalue().encode())
            rows = pl.DataFrame(map(_as_cells, frame))
            if codec:  # Polars would go round the compressor, to its file descriptor.
                file.write(rows.write_csv(separator=separator, include_header=False).encode())
            else:
                file.flush()
                rows.write_csv(file, separator=separator, include_header=False)


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime, pl.Time, pl.Boolean):
        return column
    if column.dtype != pl.String:
        cells = [None if value is None else str(value) for value in column.to_list()]
        column = pl.Series(column.name, cells, pl.String)
    risky = column.str.contains(FORMULA) & ~column.str.contains(PLAIN_NUMBER)
    return ("'" + column).zip_with(risky, column).alias(column.name) if risky.any() else column
