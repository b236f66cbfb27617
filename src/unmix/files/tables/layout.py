"""The shape of a table, from its first lines: separator, header, and which columns are numbers."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode
from typing import TypeVar

from unmix.errors import InputError
from unmix.files.form import Form
from unmix.files.recording import distinct
from unmix.files.tables.roles import is_label_name

HEAD_LINES = 400  # The later half stands for the data, so a preamble may be 200 lines long.
HEAD_BYTES = 500_000  # Fewer lines of a wide table, as every cell of them is examined in Python.
FEWEST_HEAD_LINES = 8  # A title, a header, units, and rows enough to outvote them.

COMMENT = r"^\s*(#|%|//)"
ERROR_CELL = r"#(N/A|[A-Z/0]+[!?])"  # A spreadsheet's #DIV/0! does not start a comment.
MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "-nan", "null", "none")
# Anything meant as a number, even with grouped digits or a unit. Its column must then parse or be
# refused: it must not pass for text.
NUMBER = re.compile(
    r"[($€£]?[-+\u2212]?(\d+([ ,.'\xa0\u202f]\d{3})*([.,]\d+( ?[^\W\d]{1,3})?|\.)?|[.,]\d+|inf)"
    r"(e[-+\u2212]?\d+)?( ?[%)-])?",
    re.IGNORECASE,
)

Row = Sequence[str]
T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    form: Form
    decimal_comma: bool
    thousands: str  # The comma or point that is known to group digits, if any.
    skip_lines: int
    numeric: tuple[bool, ...]
    notes: tuple[str, ...]


def find_layout(text: bytes) -> Layout:
    """Examine the first lines of a table in UTF-8."""
    if (nul := text.find(b"\0")) >= 0:
        number = text.count(b"\n", 0, nul) + 1
        raise InputError(f"line {number} is not text. Copy it again, or save it as CSV in UTF-8.")
    lines = _head(text)
    content = {n: line for n, line in lines.items() if not _is_comment(line)}
    separator = mode(map(_separator, _later_half(list(content.values())) or [""]))
    rows = {n: _split(line, separator) for n, line in content.items()}
    sample = _later_half(list(rows.values()))
    width = mode(map(len, sample or [[]]))
    columns = list(zip(*(row for row in sample if len(row) == width), strict=True))
    numeric = [_holds_numbers(column) for column in columns]

    data = [n for n, row in rows.items() if _is_data(row, numeric)]
    if not data:
        raise InputError(
            "it has no rows of numbers. Give a table with a column for each channel, "
            "separated by commas, semicolons, tabs or spaces."
        )
    start, notes = data[0], []
    above = {n: row for n, row in rows.items() if n < start}
    headings = _headings(above, columns)
    if len(above) > 1:
        notes.append(f"The data start on line {start + 1}: skipped titles or units above it.")
    if not headings and len(data) > 1 and _numbers_the_columns(rows[start], rows[data[1]]):
        notes.append(f"Took the whole numbers of line {start + 1} as the columns' names.")
        headings, start = {start: rows[start]}, data[1]
    if not headings and _is_comment(lines.get(start - 1, "")):  # As numpy.savetxt writes it.
        commented = _split(re.sub(COMMENT, "", lines[start - 1]), separator)
        if len(commented) == width and not _is_data(commented, numeric):
            headings = {start - 1: commented}

    tidied = tuple(tuple(map(_tidy, row)) for row in headings.values())
    given = tidied[0] if tidied else [""] * width
    comments = tuple(
        line.rstrip("\t,; ") if _is_comment(line) else "# " + " ".join(filter(None, rows[n]))
        for n, line in lines.items()
        if n < start and n not in headings
    )
    names = distinct(name or f"column-{i}" for i, name in enumerate(given))
    numeric = [
        holds and not is_label_name(name) for holds, name in zip(numeric, given, strict=True)
    ]
    numbers = " ".join(cell for column in columns for cell in column if NUMBER.fullmatch(cell))
    both = re.search(r"(,)\d{3}\.|(\.)\d{3},", numbers)  # 1,234.5 shows which mark is which.
    thousands = both[1] or both[2] if both else ""
    for name, column, holds in zip(names, columns, numeric, strict=True):
        if holds and not thousands:
            _refuse_grouped_digits(name, column)
    has_commas = "," in numbers or (separator == ";" and "." not in numbers)
    return Layout(
        form=Form(columns=names, headings=tidied, comments=comments, separator=separator),
        decimal_comma=has_commas and thousands != ",",
        thousands=thousands,
        skip_lines=max(n for n in lines if n < start) + 1 if headings else start,
        numeric=tuple(numeric),
        notes=tuple(notes),
    )


def _head(text: bytes) -> dict[int, str]:
    """The first lines that hold anything, by their number from 0."""
    lines: dict[int, str] = {}
    stream = io.BytesIO(text)
    for number, raw in enumerate(stream):
        line = raw.decode().rstrip("\n")
        if line.strip(' \t,;|"'):
            lines[number] = line
        enough = len(lines) >= FEWEST_HEAD_LINES and stream.tell() > HEAD_BYTES
        if enough or len(lines) == HEAD_LINES:
            break
    return lines


def _is_comment(line: str) -> bool:
    return bool(re.match(COMMENT, line)) and not re.match(ERROR_CELL, line)


def _later_half(items: list[T]) -> list[T]:
    return items[len(items) // 2 :]


def _separator(line: str) -> str:
    line = re.sub(r'"[^"]*"', "0", line).strip(" ")
    for separator in "\t;|":
        if separator in line and any(NUMBER.fullmatch(cell) for cell in _split(line, separator)):
            return separator
    words = line.split()
    if len(words) > 1 and all(NUMBER.fullmatch(word) for word in words if "," in word):
        return " "
    return ","


def _split(line: str, separator: str) -> Row:
    line = line.strip() if separator == " " else line
    if '"' not in line:
        return line.split() if separator == " " else [c.strip() for c in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _filled(cells: Row) -> list[str]:
    return [cell for cell in cells if cell.lower() not in MISSING]


def _holds_numbers(column: Row) -> bool:
    filled = _filled(column)
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in filled) >= len(filled)


def _is_data(row: Row, numeric: Sequence[bool]) -> bool:
    """Whether the row has more numbers than words, where numbers belong."""
    filled = _filled([cell for cell, holds in zip(row, numeric, strict=False) if holds])
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
    return 2 * numbers > len(filled) and 2 * len(row) > len(numeric)


def _headings(above: dict[int, Row], columns: Sequence[Row]) -> dict[int, Row]:
    """The row of names and any row of units, from lines above the data that may also be titles."""
    if not above:
        return {}
    width = len(columns)
    fitting = {}
    for number, row in above.items():
        if len(row) == width - 1 and not any(columns[-1]):  # Rows end with a separator.
            row = [*row, ""]
        elif len(row) == width - 1 and _names_the_rows(columns[0]):  # R gives it no heading.
            row = ["", *row]
        if len(row) >= width and not any(row[width:]):
            fitting[number] = row[:width]
    if not fitting:
        number, row = max(above.items())
        raise InputError(
            f"line {number + 1} has {len(row)} cells, but the rows below it have {width}. "
            "Give it a name for each column, or start it with # if it is not the header."
        )
    # Names differ from each other, while units repeat and titles have numbers or empty cells.
    words = {
        n: {c for c in fitting[n] if c and not NUMBER.fullmatch(c)} for n in list(fitting)[-2:]
    }
    best = max(words, key=lambda n: len(words[n]))
    is_header = any(fitting[best][1:]) or width == 1
    return {n: fitting[n] for n in words if n >= best and is_header}


def _names_the_rows(column: Row) -> bool:
    """Whether these are words, or the rising whole numbers that R gives to rows with no names."""
    whole = all(cell.isdecimal() for cell in column)
    rising = whole and all(int(a) < int(b) for a, b in pairwise(column))
    return rising or not _holds_numbers(column)


def _numbers_the_columns(first: Row, second: Row) -> bool:
    """Whether the first row is rising whole numbers (``0,1,2``) above rows of fractions."""
    cells = first if first[0].isdecimal() else first[1:]
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    rising = all(int(a) < int(b) for a, b in pairwise(cells))
    return rising and (not first[0] or all(re.search("[.,]", cell) for cell in second[1:]))


def _tidy(name: str) -> str:
    name = "".join(c if c.isprintable() else " " for c in name).strip()
    name = re.sub(r"^'(.*)'$|^'([=+\-@].*)", r"\1\2", name)  # Quoted, or made inert.
    return re.sub(r"^\^.*\$$", r"'\g<0>'", name)  # Polars would take ^...$ for a pattern.


def _refuse_grouped_digits(name: str, column: Row) -> None:
    """Among cells like 987, the cell 1,234 may be a thousand or may be one."""
    marked = [cell for cell in column if re.search(r"\d[.,]", cell)]
    grouped = marked and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)
    if grouped and any(re.fullmatch(r"-?\d{3}", cell) for cell in column):
        raise InputError(
            f"in column {name!r}, {marked[0]!r} could be a fraction or thousands. "
            "Save the table without thousands separators."
        )
