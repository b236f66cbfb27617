"""What a fit has to say about the data, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

# A message lists this many channels or samples. The finding's fields hold them all.
MAX_LISTED = 20


@dataclass(frozen=True)
class Finding:
    """Something that the fit handled, or that limits its result.

    Attributes
    ----------
    code
        A fixed name for programs to test, such as ``"rank_reduced"``.
    message
        What was found, where, and what to do about it.
    channels, samples
        The columns and rows concerned, counted from 0, where there are any.
    """

    code: str
    message: str
    channels: tuple[int, ...] = ()
    samples: tuple[int, ...] = ()


def name_channels(columns: Sequence[int], names: Sequence[str] | None) -> str:
    """Channels for a message, by name where they have one: ``channels Fz, Cz``."""
    labels = [str(column) if names is None else names[column] for column in columns]
    return f"channel{'s' * (len(labels) > 1)} {listing(labels)}"


def name_rows(rows: Sequence[int]) -> str:
    """Rows for a message, with runs drawn together: ``13 rows (5, 20-31)``."""
    starts = [row for before, row in pairwise([-2, *rows]) if row > before + 1]
    stops = [row for row, after in pairwise([*rows, rows[-1] + 2]) if after > row + 1]
    runs = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, stops, strict=True)]
    return f"{counted(len(rows), 'row')} ({listing(runs)})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(items: Sequence[object]) -> str:
    """A list for a message, cut short if it is long."""
    rest = f" and {len(items) - MAX_LISTED:,} more" if len(items) > MAX_LISTED else ""
    return ", ".join(map(str, items[:MAX_LISTED])) + rest
