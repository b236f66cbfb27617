"""Samples in a file: a memory map, an HDF5 or Zarr array, or anything else that gives rows."""

import mmap
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from unmix.blocks.arrays import Array
from unmix.blocks.memory import available
from unmix.blocks.passes import Blocks
from unmix.blocks.progress import report
from unmix.blocks.streaming import Streamed

Fetch: TypeAlias = Callable[[int, int], NDArray[Any]]

# Files are read and written in pieces of this many bytes, beside which a call costs nothing.
PIECE_BYTES = 8 << 20
# All threads together hold at most this share of the memory in pieces that they have read.
READ_SHARE = 0.25
# Touching a page of a memory map brings in its neighbours, up to this many bytes away.
NEIGHBOURHOOD = 2 << 20


@dataclass(frozen=True)
class Tape:
    """Stands in for an array of samples too many to hold, which are read as they are asked for.

    It can be sliced by rows. NumPy's functions take it, by reading the whole.
    """

    blocks: Blocks

    @classmethod
    def reading(cls, fetch: Fetch, shape: tuple[int, int], dtype: Any, chunk: int = 1) -> "Tape":
        """From ``fetch(start, stop)``, which gives rows, and decodes `chunk` of them at a time."""
        like = np.empty((shape[1], 0), dtype)
        room = int(READ_SHARE * available() / (os.cpu_count() or 1))
        most = max(room // max(shape[1] * like.itemsize, 1), 1)
        piece = min(PIECE_BYTES // max(shape[1] * like.itemsize, 1), most)
        reader = _Reader(fetch, shape[0], piece, min(chunk, most))
        return cls(Streamed(reader, like, shape[0]))

    @classmethod
    def of(cls, array: Array) -> "Tape":
        if isinstance(array, Tape):
            return array
        return cls.reading(lambda a, b: rows(array, a, b), array.shape, array.dtype, _chunk(array))

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks.n_samples, self.blocks.n_channels

    @property
    def size(self) -> int:
        return self.blocks.n_samples * self.blocks.n_channels

    @property
    def dtype(self) -> Any:
        return self.blocks.like.dtype

    def __len__(self) -> int:
        return self.blocks.n_samples

    def __getitem__(self, chosen: slice) -> NDArray[Any]:
        if not isinstance(chosen, slice) or chosen.step not in (None, 1):
            raise TypeError("A tape gives runs of rows, as in tape[1000:2000].")
        start, stop, _ = chosen.indices(len(self))
        return np.asarray(self.blocks.read(start, stop) if start < stop else self.blocks.like).T

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.blocks.collect(dtype or self.dtype)).T

    def pieces(self, chunk: int = 1) -> Iterator[slice]:
        """Runs of rows that cover the tape, each small enough to hold, and of whole chunks."""
        length = max(min(PIECE_BYTES, available() // 16) // (8 * self.shape[1]), 1)
        length = -(-max(length, 4 * self.blocks.overlap) // chunk) * chunk
        for start in range(0, len(self), length):
            report(start / len(self))
            yield slice(start, min(start + length, len(self)))

    def store(self, out: Array) -> None:
        """Write the rows into an array of the same shape, piece by piece."""
        fits = 8 * _chunk(out) * self.shape[1] < READ_SHARE * available()
        for piece in self.pieces(_chunk(out) if fits else 1):
            out[piece] = self[piece]
            if (mapping := shared_map(out)) is not None:
                _release(mapping, out[piece])


class _Reader:
    """Gives blocks from the piece that each thread last read, and reads ahead of a pass."""

    def __init__(self, fetch: Fetch, n_samples: int, piece: int, chunk: int) -> None:
        self.fetch, self.n_samples, self.piece, self.chunk = fetch, n_samples, piece, chunk
        self.held = threading.local()

    def __call__(self, start: int, stop: int) -> NDArray[Any]:
        first, last, values = getattr(self.held, "piece", (-1, -1, np.empty(0)))
        if not first <= start <= stop <= last:
            follows = first <= start <= last
            end = max(stop, start + self.piece) if follows else stop
            end = min(end + -end % self.chunk, self.n_samples)
            if follows and self.chunk > 1:  # no chunk is decoded twice
                known = values[start - first :].copy()
                first, values = start, np.concatenate([known, self.fetch(last, end)])
            else:
                first = start - start % self.chunk
                values = self.fetch(first, end)
            self.held.piece = first, end, values
        return np.asarray(values[start - first : stop - first]).T

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (self.fetch, self.n_samples, self.piece, self.chunk)


def rows(array: Array, start: int, stop: int) -> NDArray[Any]:
    """Some rows in memory. A map's pages are then let go, or they would count as memory in use."""
    view = np.asarray(array[start:stop])
    if (mapping := shared_map(array)) is None:
        return view
    copy = np.empty_like(view)
    by_channel = abs(view.strides[1]) > abs(view.strides[0])
    for source, target in zip(view.T, copy.T, strict=True) if by_channel else [(view, copy)]:
        target[...] = source
        _release(mapping, source)
    return copy


def shared_map(array: Array) -> mmap.mmap | None:
    """The memory map under an array, unless it is private: those pages may hold the only copy."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array.base if array.mode != "c" and hasattr(mmap, "MADV_DONTNEED") else None
        array = array.base
    return None


def _release(mapping: mmap.mmap, view: NDArray[Any]) -> None:
    origin = byte_bounds(np.frombuffer(mapping, np.uint8))[0]
    low, high = (bound - origin for bound in byte_bounds(view))
    low = max(low - NEIGHBOURHOOD, 0) // mmap.PAGESIZE * mmap.PAGESIZE
    mapping.madvise(mmap.MADV_DONTNEED, low, high + NEIGHBOURHOOD - low)


def _chunk(array: Array) -> int:
    """The rows in each chunk of an HDF5 or Zarr array."""
    return int(np.max((getattr(array, "chunks", None) or [1])[0]))
