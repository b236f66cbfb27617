"""Recordings too long to hold, whose samples are read or worked out as they are asked for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, memory
from unmix.blocks.disk import Fetch
from unmix.blocks.disk import Tape as Tape
from unmix.errors import InputError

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


def check_room(path: Path) -> None:
    """Refuse a file that can only be read whole, if it and its samples cannot both be held."""
    if (size := path.stat().st_size) > SHORT * WHOLE_BYTES:
        with memory.unlimited():  # The user's limit says only what to leave in its file.
            free = memory.available()
        if 2 * size > free:
            raise InputError(
                f"it takes {size / 1e6:,.0f} MB and must be read whole, which needs twice that, "
                f"but {free / 1e6:,.0f} MB of memory are free. Save it as .npy or .parquet."
            )


def as_blocks(data: NDArray[Any] | Tape) -> Blocks:
    """The samples in float64, whether they are in memory or not."""
    if isinstance(data, Tape):
        return data.blocks.map(lambda x: np.asarray(x, np.float64, order="C"))
    return Blocks.of(data)


def as_data(blocks: Blocks) -> Any:
    """The samples for a Recording: an array if they are few, and else a tape."""
    tape = Tape(blocks)
    return tape if tape.size > LONG or too_long(tape.size) else np.asarray(tape)


def fetched(fetch: Fetch, shape: tuple[int, int], chunk: int = 1) -> Any:
    """The rows that ``fetch(start, stop)`` gives in float64: at once, or as a tape if too many."""
    if not too_long(shape[0] * shape[1]):
        return fetch(0, shape[0])
    fetch(shape[0] - 1, shape[0])  # A file that is cut short shows it now.
    return Tape.reading(fetch, shape, float, chunk)


def columns(parts: Sequence[NDArray[Any] | Tape], chosen: Sequence[int] | None = None) -> Any:
    """The `chosen` channels (or all) of equally long parts side by side, without reading a tape."""
    count = sum(part.shape[1] for part in parts)
    places = list(range(count) if chosen is None else chosen)
    if len(parts) == 1 and places == list(range(count)):
        return parts[0]
    if not (tapes := [part.blocks for part in parts if isinstance(part, Tape)]):
        channels = [channel for part in parts for channel in np.transpose(part)]
        return np.array([channels[i] for i in places]).T

    def read(start: int, stop: int) -> NDArray[Any]:
        return np.concatenate([part[start:stop].T for part in parts])

    slowest = max(tapes, key=lambda blocks: blocks.overlap)
    joined = replace(slowest, read=read, like=read(0, 0)) if len(parts) > 1 else slowest
    return Tape(joined.map(lambda x: x[places]))
