"""Samples too many to hold, which are read or worked out as they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks

# Recordings with more values than this (128 MB of float32) stay in their files.
LONG = 1 << 25


@dataclass(frozen=True)
class Tape:
    """Stands in for a Recording's array. NumPy's functions take it, by reading the whole."""

    blocks: Blocks

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks.n_samples, self.blocks.n_channels

    @property
    def size(self) -> int:
        return self.blocks.n_samples * self.blocks.n_channels

    def __len__(self) -> int:
        return self.blocks.n_samples

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.blocks.collect(dtype or self.blocks.like.dtype)).T


def as_blocks(data: NDArray[Any] | Tape) -> Blocks:
    """The samples in float64, whether they are in memory or not."""
    if isinstance(data, Tape):
        return data.blocks.map(lambda x: np.asarray(x, np.float64, order="C"))
    return Blocks.of(data)


def as_data(blocks: Blocks) -> Any:
    """The samples for a Recording: an array if they are few, and else a tape."""
    tape = Tape(blocks)
    return tape if tape.size > LONG else np.asarray(tape)


def columns(data: NDArray[Any] | Tape, chosen: list[int]) -> Any:
    """Some of the channels, without reading a tape."""
    return Tape(data.blocks.map(lambda x: x[chosen])) if isinstance(data, Tape) else data[:, chosen]


def side_by_side(parts: Sequence[NDArray[Any] | Tape]) -> Any:
    """The channels of equally long parts, without reading a tape."""
    if not any(isinstance(part, Tape) for part in parts):
        return np.hstack(parts)
    sources = [as_blocks(part) for part in parts]

    def read(start: int, stop: int) -> NDArray[Any]:
        return np.concatenate([source.read(start, stop) for source in sources])

    return Tape(replace(sources[0], read=read, like=np.concatenate([s.like for s in sources])))
