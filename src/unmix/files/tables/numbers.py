"""How people write numbers in cells, and which marks a table uses in them."""

import re
from collections.abc import Iterable, Sequence

from unmix.errors import InputError

MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "-nan", "null", "none")
# Anything meant as a number, even with grouped digits or a unit. Its column must then parse or be
# refused: it must not pass for text.
NUMBER = re.compile(
    r"[($€£]?[-+\u2212]?(\d+([ ,.'\xa0\u202f]\d{3})*([.,]\d+( ?[^\W\d]{1,3})?|\.)?|[.,]\d+|inf)"
    r"(e[-+\u2212]?\d+)?( ?[%)-])?",
    re.IGNORECASE,
)
GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
BOTH_MARKS = re.compile(r"(,)\d{3}\.|(\.)\d{3},")  # 1,234.5 shows which mark is which.
GLANCE = 5  # If so many cells from all through a column are numbers, the rest need no count.


def spread(cells: Sequence[str], count: int) -> Sequence[str]:
    """About so many, evenly spaced."""
    return cells[:: max(len(cells) // count, 1)]


def tally(cells: Iterable[str]) -> tuple[int, int]:
    """How many are numbers, and how many are words."""
    others = [not NUMBER.fullmatch(cell) for cell in cells if cell.lower() not in MISSING]
    return len(others) - sum(others), sum(others)


def holds_numbers(column: Sequence[str]) -> bool:
    if all(map(NUMBER.fullmatch, spread(column, GLANCE))):
        return True
    numbers, words = tally(column)
    return numbers >= words


def marks(cells: Sequence[str], separator: str) -> tuple[bool, str]:
    """Whether the decimal mark is a comma; and the mark that is known to group digits, if any."""
    commas = [cell for cell in cells if "," in cell]
    mixed = filter(NUMBER.fullmatch, (cell for cell in commas if "." in cell))
    both = next(filter(None, map(BOTH_MARKS.search, mixed)), None)
    thousands = both[1] or both[2] if both else ""
    has_points = any(NUMBER.fullmatch(cell) for cell in cells if "." in cell)
    has_commas = any(map(NUMBER.fullmatch, commas)) or (separator == ";" and not has_points)
    return has_commas and thousands != ",", thousands


def refuse_grouped_digits(name: str, column: Sequence[str]) -> None:
    """Among cells like 987, the cell 1,234 may be a thousand or may be one."""
    marked = (cell for cell in column if ("." in cell or "," in cell) and cell not in MISSING)
    first = next(marked, "")
    grouped = GROUPED.fullmatch(first) and all(map(GROUPED.fullmatch, marked))
    if grouped and any(re.fullmatch(r"-?\d{3}", cell) for cell in column):
        raise InputError(
            f"in column {name!r}, {first!r} could be a fraction or thousands. "
            "Save the table without thousands separators."
        )
