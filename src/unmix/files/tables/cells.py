"""The rows of a table, parsed by Polars into columns of numbers and columns of text."""

import io
import re
from itertools import compress, islice

import numpy as np
import polars as pl

from unmix.errors import InputError
from unmix.files.recording import Fault
from unmix.files.refusal import refusing
from unmix.files.tables.layout import COMMENT, Layout
from unmix.files.tables.numbers import MISSING
from unmix.files.tables.text import with_line_feeds

SUMMARY = r"(?i)\s*(grand )?(totals?|sum|mean|average)\W*"
BLANK_LINE = re.compile(rb'\n[ \t\r,;|"]*(\n|(?<!\n)\Z)')
USUAL_GAP = "NA"  # Polars takes one mark for a missing number in each column. This is R's.


def read_cells(text: bytes, layout: Layout) -> tuple[pl.DataFrame, dict[str, Fault]]:
    """A Float64 or String column for each of the layout's columns, and the faults of any of them.

    Missing cells are null, and so are words among numbers.
    """
    frame = _read_regular(text, layout)
    if frame is None and layout.form.separator == " ":
        frame = _read_regular(_squeezed(text), layout)
    frame, faults = _read_irregular(text, layout) if frame is None else (frame, {})
    first = frame.columns[0]
    last = pl.Series(faults[first].cells)[-1] if first in faults else frame.item(-1, 0)
    if isinstance(last, str) and re.fullmatch(SUMMARY, last):
        raise InputError(f"its last row, {last!r}, is a summary and not a sample. Delete that row.")
    if layout.decimal_comma:
        text_cells = pl.col(pl.String)
        frame = frame.with_columns(text_cells.str.replace(r"^\s*(-?\d+),(\d+)\s*$", "$1.$2"))
    return frame, faults


def _read_regular(text: bytes, layout: Layout, gap: str = USUAL_GAP) -> pl.DataFrame | None:
    """Parse in one quick pass, if each line is a whole row and each number plain or a `gap`."""
    form = layout.form
    types = [pl.Float64 if numeric else pl.String for numeric in layout.numeric]
    text = text.rstrip(b"\r\n") if text.endswith((b"\n\n", b"\n\r\n")) else text
    try:
        frame = pl.read_csv(
            text,
            has_header=False,
            skip_lines=layout.skip_lines,
            separator=form.separator,
            decimal_comma=layout.decimal_comma,
            schema=dict(zip(form.columns, types, strict=True)),
            null_values=dict.fromkeys(compress(form.columns, layout.numeric), gap),
        )
    except pl.exceptions.PolarsError as error:
        cell = "".join(re.findall("could not parse `(.+?)`", str(error))[:1]) or gap
        is_own_gap = gap == USUAL_GAP != cell and cell.lower() in MISSING
        return _read_regular(text, layout, cell) if is_own_gap else None
    return frame if _is_whole(frame, text, layout) else None


def _squeezed(text: bytes) -> bytes:
    """Aligned columns, with only the first blank after each cell."""
    codes = np.frombuffer(text, np.uint8)
    visible = codes > ord(" ")
    kept = visible | (codes == ord("\n"))
    kept[1:] |= visible[:-1]
    return bytes(codes[kept].data)


def _is_whole(frame: pl.DataFrame, text: bytes, layout: Layout) -> bool:
    """Whether no line was blank or short. Polars pads those with nulls."""
    start, mark = sum(map(len, islice(io.BytesIO(text), layout.skip_lines))), layout.form.separator
    gaps = (column.has_nulls() for column in compress(frame, layout.numeric))
    if all(gaps) and BLANK_LINE.search(text, start - 1):
        return False
    if not frame.to_series(-1).has_nulls():
        return True
    n_marks = np.count_nonzero(np.frombuffer(text, np.uint8, offset=start) == ord(mark))
    quoted = (c.str.count_matches(mark, literal=True).sum() for c in frame if c.dtype == pl.String)
    return mark != " " and bool(n_marks == sum(quoted) + (frame.width - 1) * len(frame))


def _read_irregular(text: bytes, layout: Layout) -> tuple[pl.DataFrame, dict[str, Fault]]:
    """Tidy the lines and the cells first, keeping line numbers to name what cannot be read."""
    lines = _rows(with_line_feeds(text), layout)
    tidied = io.BytesIO()
    lines.select("text").write_csv(tidied, include_header=False, quote_style="never")
    with refusing("its quotes do not enclose whole cells. Save it as CSV again."):
        frame = pl.read_csv(
            tidied.getvalue(),
            has_header=False,
            separator=layout.form.separator,
            schema=dict.fromkeys(layout.form.columns, pl.String),
        )
    parsed = [
        _numbers(column, lines["number"], layout) if numeric else (column, None)
        for column, numeric in zip(frame, layout.numeric, strict=True)
    ]
    faults = {column.name: fault for column, fault in parsed if fault}
    return pl.DataFrame(column for column, _ in parsed), faults


def _rows(text: bytes, layout: Layout) -> pl.DataFrame:
    """The `text` and `number` of each line of data, which must have a cell for each column."""
    line, width = pl.col("text"), len(layout.form.columns)
    lines = pl.read_csv(
        text, has_header=False, separator="\0", quote_char=None, schema={"text": pl.String}
    ).with_row_index("number", offset=1)
    lines = lines.slice(layout.skip_lines)
    kept = line.str.contains(r'[^\s,;|"]')
    if all(layout.numeric) and layout.form.separator != " ":
        # With no clock to say otherwise, a row of empty cells amid the data is a lost sample.
        whole = line.str.count_matches(layout.form.separator, literal=True) == max(width - 1, 1)
        kept |= whole & (kept.cum_sum(reverse=True) > 0)
    lines = lines.filter(kept)
    if layout.form.separator == " ":
        lines = lines.with_columns(line.str.extract_all(r"\S+").list.join(" "))
    unquoted = line.str.replace_all(r'"[^"]*"', "")
    cells = unquoted.str.count_matches(layout.form.separator, literal=True) + 1
    lines = lines.with_columns(cells=cells)
    ragged = pl.col("cells") != width
    for row in lines.filter(ragged & ~line.str.contains(COMMENT)).head(1).iter_rows(named=True):
        raise InputError(
            f"line {row['number']} has {row['cells']} cells, but the other rows have {width}. "
            "Correct or delete that line; if it is the last, the file may be cut short."
        )
    return lines.filter(~ragged)


def _numbers(
    column: pl.Series, line_numbers: pl.Series, layout: Layout
) -> tuple[pl.Series, Fault | None]:
    numbers = column.cast(pl.Float64, strict=False)
    # Only what did not parse needs tidying, unless 1.234 is a thousand.
    rows = (column.is_not_null() & (numbers.is_null() | (layout.thousands == "."))).arg_true()
    if rows.is_empty():
        return numbers, None
    plain = column.gather(rows).str.strip_chars().str.replace_all("\u2212", "-", literal=True)
    group = f"[ '\xa0\u202f{layout.thousands}]"
    if (grouped := plain.str.contains(rf"^-?[1-9]\d{{0,2}}({group}\d{{3}})+([.,]\d*)?$")).any():
        plain = plain.str.replace_all(group, "").zip_with(grouped, plain)
    if layout.decimal_comma:
        plain = plain.str.replace(",", ".", literal=True)
    tidied = plain.cast(pl.Float64, strict=False)
    numbers = numbers.scatter(rows, tidied)
    for row in rows.filter(tidied.is_null() & ~plain.str.to_lowercase().is_in(MISSING)).head(1):
        if not column.str.contains(r"^\W*\d").any():  # Rare remarks, with none in the first lines.
            return column, None
        return numbers, Fault(
            column,
            f"line {line_numbers[row]}, column {column.name!r}: {column[row]!r} is not a plain "
            "number. Write it without units or thousands separators, leave the cell empty, "
            "or leave the column out with --exclude.",
        )
    return numbers, None
