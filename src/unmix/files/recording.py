"""What a file holds, whatever its format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Label:
    """A column that is not a channel: a value for each sample, and what it seems to be."""

    values: Iterable[Any]
    role: str


@dataclass(frozen=True, eq=False)
class Recording:
    """Channels sampled together.

    Attributes
    ----------
    data
        ``(n_samples, n_channels)``, with NaN for missing values. May be read-only.
    kind
        The family of formats that it came from, such as ``"sound"``.
    channels, rate
        The channels' names and the samples per second, where the file gives them.
    labels
        Columns that stay out of a fit and are carried to its output, by name.
    notes
        What the reader decided by itself, to be shown to the user.
    """

    data: NDArray[Any]
    kind: str
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The channels' own names, or else ``channel-0``, ``channel-1`` and so on."""
        return self.channels or numbered("channel", self.data.shape[1])


def numbered(stem: str, count: int) -> tuple[str, ...]:
    """Return ``stem-0``, ``stem-1`` and so on."""
    return tuple(f"{stem}-{i}" for i in range(count))


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Tell repeated names apart: ``a``, ``a (2)``, ``a (3)``."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, count = name, 1
        while candidate in taken:
            count += 1
            candidate = f"{name} ({count})"
        taken[candidate] = None
    return tuple(taken)
