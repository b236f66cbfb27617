"""Excel workbooks, through openpyxl. A sheet becomes text, to be read as any other table is."""

import csv
import io
import math
import warnings
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from unmix.errors import InputError
from unmix.files.choice import choose
from unmix.files.refusal import refusing

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's own limits.


def load(path: Path, sheet: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The values of a sheet as tab-separated UTF-8, a line for each row; and any notes."""
    damaged = "it is cut short, locked, or is not a workbook ({}). Save it again as .xlsx."
    with refusing(damaged), warnings.catch_warnings(action="ignore"):  # Of styles that it lacks.
        sheets = _read_sheets(path, sheet)
    sizes = {name: sum(map(len, rows)) for name, rows in sheets.items()}
    sheet, notes = choose(sizes, sheet, "sheet")
    width = max(map(len, sheets[sheet]), default=0)
    lines = io.StringIO()
    csv.writer(lines, delimiter="\t", lineterminator="\n").writerows(
        [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]
        + [None] * (width - len(row))
        for row in sheets[sheet]
    )
    return lines.getvalue().encode(), notes


def _read_sheets(path: Path, wanted: str | None) -> dict[str, list[tuple[Any, ...]]]:
    from openpyxl import load_workbook

    sheets = {}
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            needed = sheet.title == wanted if wanted else sheet.sheet_state == "visible"
            sheet.reset_dimensions()  # Some programs declare a wrong size, and rows would be lost.
            sheets[sheet.title] = list(sheet.values) if needed else []
    return sheets


def save(
    path: Path, comments: Sequence[str], headings: Sequence[Sequence[str]], frame: pl.DataFrame
) -> None:
    """Write one sheet, in which text is never a formula and a missing value is an empty cell."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(comments) + len(headings) + frame.height > MOST_ROWS or frame.width > MOST_COLUMNS:
        raise InputError(
            f"A sheet holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. "
            "Write .csv or .parquet."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: Any) -> Any:
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if value is None or (isinstance(value, int) and abs(value) < 10**15):  # Excel's 15 digits.
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
        cell.data_type = "s"
        return cell

    for row in chain(([comment] for comment in comments), headings, frame.iter_rows()):
        sheet.append([as_cell(value) for value in row])
    book.save(path)
