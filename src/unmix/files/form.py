"""How a table or an array was laid out, so that it can be written again the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Form:
    """What a writer needs beyond the samples. The default is a plain new file.

    Attributes
    ----------
    channel_axis
        0 if the file had a row for each channel.
    columns
        A table's channels and labels, in the file's order.
    headings
        Its rows of names and of units, if it had any, with a cell for each of the `columns`.
    comments
        The lines above those.
    separator
        What stood between its cells.
    variable, beside
        An array's name in a file of several, and the file's other variables.
    """

    channel_axis: int = 1
    columns: tuple[str, ...] = ()
    headings: tuple[tuple[str, ...], ...] = ()
    comments: tuple[str, ...] = ()
    separator: str = "\t"
    variable: str = "data"
    beside: Mapping[str, Any] = field(default_factory=dict)
