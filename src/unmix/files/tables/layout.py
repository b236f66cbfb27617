"""The shape of a table, from its first lines: separator, header, and which columns are numbers."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise
from statistics import mode

from unmix.errors import InputError
from unmix.files.form import Form
from unmix.files.recording import distinct
from unmix.files.tables.numbers import (
    NUMBER,
    holds_numbers,
    marks,
    refuse_grouped_digits,
    spread,
    tally,
)
from unmix.files.tables.roles import is_label_name

HEAD_LINES = 400  # The later half stands for the data, so a preamble may be 200 lines long.
HEAD_BYTES = 500_000  # Fewer lines of a wide table, as every cell of them is examined in Python.
FEWEST_HEAD_LINES = 8  # A title, a header, units, and rows enough to outvote them.
VOTERS = 9  # Lines that choose the separator.

COMMENT_MARKS = ("#", "%", "//")
COMMENT = rf"^\s*({'|'.join(COMMENT_MARKS)})"
ERROR_CELL = r"#(N/A|[A-Z/0]+[!?])"  # A spreadsheet's #DIV/0! does not start a comment.

Row = Sequence[str]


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
    later = list(content.values())[len(content) // 2 :]
    separator = mode(map(_separator, spread(later, VOTERS) or [""]))
    sample = [_split(line, separator) for line in later]
    width = mode(map(len, sample or [[]]))
    columns = list(zip(*(row for row in sample if len(row) == width), strict=True))
    numeric = [holds_numbers(column) for column in columns]

    rows: dict[int, Row] = {}
    data: list[int] = []  # The first two rows of numbers.
    for n, line in content.items():
        rows[n] = _split(line, separator)
        data += [n] if _is_data(rows[n], numeric) else []
        if len(data) == 2:
            break
    if not data:
        raise InputError(
            "it has no rows of numbers. Give a table with a column for each channel, "
            "separated by commas, semicolons, tabs or spaces."
        )
    start, notes = data[0], []
    above = {n: row for n, row in rows.items() if n < start}
    headings = _headings(above, columns)
    if len(headings) > 1 and _is_flawed_data(rows[max(headings)], numeric):
        start, _ = headings.popitem()
        del above[start]
    if len(above) > 1:
        notes.append(f"The data start on line {start + 1}: skipped titles or units above it.")
    may_be_names = not headings and len(data) > 1 and len(rows[start]) == width
    if may_be_names and _numbers_the_columns(rows[start], rows[data[1]]):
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
    decimal_comma, thousands = marks(list(chain(*columns)), separator)
    for name, column, holds in zip(names, columns, numeric, strict=True):
        if holds and not thousands:
            refuse_grouped_digits(name, column)
    return Layout(
        form=Form(columns=names, headings=tidied, comments=comments, separator=separator),
        decimal_comma=decimal_comma,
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
        line = raw.decode().rstrip("\r\n")
        if line.strip(' \t,;|"'):
            lines[number] = line
        enough = len(lines) >= FEWEST_HEAD_LINES and stream.tell() > HEAD_BYTES
        if enough or len(lines) == HEAD_LINES:
            break
    return lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS) and not re.match(ERROR_CELL, line)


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
    if '"' in line:
        line = line.strip() if separator == " " else line
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(None if separator == " " else separator)
    return list(map(str.strip, cells))


def _is_data(row: Row, numeric: Sequence[bool]) -> bool:
    """Whether the row has more numbers than words, where numbers belong."""
    numbers, words = tally(compress(row, numeric))
    return numbers > words and 2 * len(row) > len(numeric)


def _is_flawed_data(row: Row, numeric: Sequence[bool]) -> bool:
    """Whether a row below the names has too many numbers to be the units."""
    numbers, words = tally(c for c in compress(row, numeric) if not re.match(ERROR_CELL, c))
    return numbers >= max(words, 1)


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
    return rising or not holds_numbers(column)


def _numbers_the_columns(first: Row, second: Row) -> bool:
    """Whether the first row is rising whole numbers (``0,1,2``) above rows of fractions."""
    cells = first if first[0].isdecimal() else first[1:]
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    rising = all(int(a) < int(b) for a, b in pairwise(cells))
    return rising and (not first[0] or all(re.search("[.,]", cell) for cell in second[1:]))


def _tidy(name: str) -> str:
    if name[:1].isalnum() and name.isprintable():
        return name
    name = "".join(c if c.isprintable() else " " for c in name).strip()
    name = re.sub(r"^'(.*)'$|^'([=+\-@].*)", r"\1\2", name)  # Quoted, or made inert.
    return re.sub(r"^\^.*\$$", r"'\g<0>'", name)  # Polars would take ^...$ for a pattern.
