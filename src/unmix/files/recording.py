"""What a file holds, whatever its format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.files.form import Form
from unmix.files.tape import Tape


@dataclass(frozen=True, eq=False)
class Label:
    """A column that is not a channel: a value for each sample, and what it seems to be."""

    values: Iterable[Any]
    role: str


@dataclass(frozen=True, eq=False)
class Fault:
    """A channel with words among its numbers: its cells as text, and why it cannot be used."""

    cells: Iterable[str | None]
    message: str


@dataclass(frozen=True, eq=False)
class Recording:
    """Channels sampled together.

    Attributes
    ----------
    data
        ``(n_samples, n_channels)``, with NaN for missing values. May be read-only. For a long file
        it is a `unmix.blocks.disk.Tape`, which ``np.asarray`` reads.
    kind
        The family of formats that it came from, such as ``"sound"``.
    channels, rate
        The channels' names and the samples per second, where the file gives them.
    labels
        Columns that stay out of a fit and are carried to its output, by name.
    notes
        What the reader decided by itself, to be shown to the user.
    ordered
        Whether the samples may be a time series. Pixels and named rows are not.
    picture
        The shape that turns a channel into a picture: height, width and, if in colour, 3.
    faults
        Channels that may be left out and written again, but are refused if chosen.
    form
        How a table or an array was laid out.
    valid, breaks, highpass
        How the file asks to be fitted, as `unmix.separate` takes them.
    positions
        Where sensors are, by name: metres to the right, to the front and up, from mid-ears.
    companions
        Other files that were read, such as the samples that go with a header.
    origin
        What its own family's writer needs to put back all that is not described here.
    cleaned
        Whether this is the input itself less some components, to be written at its own level.
    """

    data: NDArray[Any]
    kind: str
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    ordered: bool = True
    picture: tuple[int, ...] | None = None
    faults: Mapping[str, Fault] = field(default_factory=dict)
    form: Form = field(default_factory=Form)
    valid: NDArray[np.bool] | None = None
    breaks: tuple[int, ...] = ()
    highpass: float | None = None
    positions: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    companions: tuple[Path, ...] = ()
    origin: object = None
    cleaned: bool = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The channels' own names, or else ``channel-0``, ``channel-1`` and so on."""
        return self.channels or numbered("channel", self.data.shape[1])

    @cached_property
    def places(self) -> dict[str, int]:
        """The column of each of the `names`."""
        return {name: i for i, name in enumerate(self.names)}

    def rows(self, chosen: slice) -> "Recording":
        """These rows of the channels and the labels, in memory, for a writer."""
        whole: dict[str, Any] = dict(self.labels)
        labels = {name: Label(label.values[chosen], label.role) for name, label in whole.items()}
        return replace(self, data=self.data[chosen], labels=labels)

    def spans(self, chunk: int = 1) -> Iterator[slice]:
        """A long recording's rows in runs of whole chunks. Any other is one run."""
        data: object = self.data
        return data.pieces(chunk) if isinstance(data, Tape) else iter([slice(0, len(self.data))])

    def pieces(self) -> Iterator["Recording"]:
        """The `rows` of each of those."""
        return map(self.rows, self.spans()) if isinstance(self.data, Tape) else iter([self])


def numbered(stem: str, count: int) -> tuple[str, ...]:
    """Return ``stem-0``, ``stem-1`` and so on."""
    return tuple(f"{stem}-{i}" for i in range(count))


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Tell repeated names apart: ``a``, ``a (2)``, ``a (3)``."""
    taken: dict[str, None] = {}
    counts: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            counts[name] += 1
            candidate = f"{name} ({counts[name] + 1})"
        taken[candidate] = None
    return tuple(taken)
