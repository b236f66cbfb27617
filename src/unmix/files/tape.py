"""Recordings too long to hold, whose samples are read or worked out as they are asked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, memory
from unmix.blocks.disk import Tape as Tape

# Sound with more values than this (128 MB of float32) stays in its file.
LONG = 1 << 25
# Fewer values than this are read without asking how much memory is free.
SHORT = 1 << 20
# The bytes that a command takes for each value, if it reads a recording whole: it holds the input,
# its sphered copy and its sources, and a reader or a writer makes a copy or two.
WHOLE_BYTES = 40


def too_long(n_values: int) -> bool:
    """Whether a recording must stay in its file, to keep within the memory."""
    if n_values < SHORT and not memory.limit():
        return False
    return WHOLE_BYTES * n_values > memory.available()


def as_blocks(data: NDArray[Any] | Tape) -> Blocks:
    """The samples in float64, whether they are in memory or not."""
    if isinstance(data, Tape):
        return data.blocks.map(lambda x: np.asarray(x, np.float64, order="C"))
    return Blocks.of(data)


def as_data(blocks: Blocks) -> Any:
    """The samples for a Recording: an array if they are few, and else a tape."""
    tape = Tape(blocks)
    return tape if tape.size > LONG or too_long(tape.size) else np.asarray(tape)


def columns(data: NDArray[Any] | Tape, chosen: list[int]) -> Any:
    """Some of the channels, without reading a tape."""
    return Tape(data.blocks.map(lambda x: x[chosen])) if isinstance(data, Tape) else data[:, chosen]


def side_by_side(parts: Sequence[NDArray[Any] | Tape]) -> Any:
    """The channels of equally long parts, without reading a tape."""
    tapes = [part for part in parts if isinstance(part, Tape)]
    if not tapes:
        return np.hstack(parts)

    def read(start: int, stop: int) -> NDArray[Any]:
        return np.concatenate([part[start:stop].T for part in parts])

    return Tape(replace(tapes[0].blocks, read=read, like=read(0, 0)))
