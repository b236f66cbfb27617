"""A recording as blocks of samples, and the passes that can be made over it.

A kernel receives a block as a stack of tiles, shaped (n_tiles, n_channels, tile length), and
returns sums over the last axis: ``x @ x.mT``, say. The pass adds them up over tiles and blocks,
in float64 and in an order that does not depend on the number of threads.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from unmix.blocks.arrays import Array, Floats, Indices, namespace, to_host
from unmix.blocks.threads import run_all

Kernel: TypeAlias = Callable[..., Sequence[Array]]
Span: TypeAlias = tuple[int, int]
Result = TypeVar("Result")
Work: TypeAlias = Callable[[Iterable[Span]], Result]  # what a pass does with some blocks
Join: TypeAlias = Callable[[list[Result]], Result]  # makes one result of consecutive ones

# A block and what a kernel makes of it stay in or near one core's L2 cache.
BLOCK_BYTES = 512 << 10
# OpenBLAS does products of up to a million multiplications without repacking them, two to five
# times as fast. Tiles of 512 samples qualify up to 44 channels; wider data gain from longer ones.
SHORT_TILE, LONG_TILE, SHORT_TILE_CHANNELS = 512, 1024, 44
# Blocks are dealt out in this many hands at most: enough for the cores, few enough to hold.
MAX_HANDS = 32
# A subsample has this many runs, so that it meets every stretch of a changing recording.
N_RUNS = 64
# A read costs as much as this many values do.
READ_COST = 500
# Under this many channels, elementwise loops across a row are too short, and transposing pays.
NARROW = 16


@dataclass(frozen=True, eq=False)
class Blocks:
    """Samples in time order that can be read again and again.

    These are in memory. A subclass for each other place changes how a pass runs and what is kept.

    Attributes
    ----------
    read
        Gives samples ``start:stop`` as an array of (n_channels, stop - start). Never write to it.
    like
        An empty array of (n_channels, 0) with the library, device and type that `read` gives.
    breaks
        The samples that do not follow on from the one before, in rising order.
    overlap
        How many samples `read` goes through beyond those asked for. Blocks are kept longer.
    """

    read: Callable[[int, int], Array]
    like: Array
    n_samples: int
    breaks: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    overlap: int = 0
    block_bytes: int = BLOCK_BYTES
    in_memory: ClassVar[bool] = True

    @classmethod
    def of(cls, samples: Array) -> "Blocks":
        """Read an array of (n_samples, n_channels), of any real type, as float64."""

        def read(start: int, stop: int) -> Array:
            return as_double(samples[start:stop, :].mT)

        return cls(read, read(0, 0), samples.shape[0])

    @property
    def n_channels(self) -> int:
        return int(self.like.shape[0])

    @property
    def n_bytes(self) -> int:
        return self.n_samples * _sample_bytes(self.like)

    @cached_property
    def xp(self) -> Any:
        return namespace(self.like)

    def operand(self, matrix: Floats) -> Array:
        """A small matrix in the blocks' own library, device and type, for use in a kernel."""
        matrix = matrix if self.xp is np else np.array(matrix)  # PyTorch takes no reversed view
        return self.xp.asarray(matrix, dtype=self.like.dtype, device=self.like.device)

    # Other views of the samples

    def map(self, function: Callable[..., Array], *matrices: Floats) -> Self:
        """Lazily apply ``function(block, *matrices)``, which treats each sample by itself."""
        operands = [self.operand(matrix) for matrix in matrices]

        def read(start: int, stop: int) -> Array:
            return function(self.read(start, stop), *operands)

        like = function(self.like, *operands)
        # Blocks are sized by the widest stage that they go through.
        narrowing = min(1, _sample_bytes(like) / max(_sample_bytes(self.like), 1))
        return replace(self, read=read, like=like, block_bytes=int(self.block_bytes * narrowing))

    def through(self, matrix: Floats) -> Self:
        """Lazily, ``matrix @ samples``."""
        return self.map(lambda x, rows: rows @ x, matrix)

    def select(self, starts: Indices, stops: Indices) -> Self:
        """Lazily keep these runs of samples, which are in order, with a break after each."""
        real = stops > starts
        starts, stops = starts[real], stops[real]
        edges = np.concatenate([[0], (stops - starts).cumsum()])
        offsets = starts - edges[:-1]

        def read(start: int, stop: int) -> Array:
            first, last = edges.searchsorted([start, stop - 1], "right") - 1
            cuts, shifts = edges[first : last + 2].copy(), offsets[first : last + 1]
            if first == last:
                return self.read(start + int(shifts[0]), stop + int(shifts[0]))
            cuts[0], cuts[-1] = start, stop
            affordable = max(stop - start, len(shifts) * READ_COST // self.n_channels)
            if shifts[-1] - shifts[0] < affordable:  # small gaps: read through, and pick
                picks = np.arange(stop - start) + (shifts - shifts[0]).repeat(cuts[1:] - cuts[:-1])
                block = self.read(start + int(shifts[0]), stop + int(shifts[-1]))
                return self.xp.take(block, self.xp.asarray(picks, device=block.device), axis=1)
            runs = zip((cuts[:-1] + shifts).tolist(), (cuts[1:] + shifts).tolist(), strict=True)
            return self.xp.concat([self.read(*run) for run in runs], axis=1)

        breaks = edges[1:-1]
        if len(self.breaks):
            run_of = starts.searchsorted(self.breaks) - 1
            inside = (run_of >= 0) & (self.breaks < stops[run_of])
            breaks = np.sort(np.concatenate([breaks, (self.breaks - offsets[run_of])[inside]]))
        return replace(self, read=read, n_samples=int(edges[-1]), breaks=breaks)

    def where(self, keep: NDArray[np.bool]) -> "Blocks":
        """Lazily keep the samples that are marked true."""
        changes = np.flatnonzero(np.diff(keep, prepend=False, append=False))
        return self.select(changes[::2], changes[1::2])

    def subsample(self, n_samples: int, n_runs: int = N_RUNS) -> "Blocks":
        """About so many samples, in contiguous runs spread over the whole recording."""
        n_runs = min(n_runs, n_samples)
        length, room = n_samples // n_runs, self.n_samples // n_runs
        if length >= room:
            return self
        # Golden-ratio offsets, so that the runs cannot lock on to a period of the recording.
        runs = np.arange(n_runs)
        starts = runs * room + (runs * 0.6180339887 % 1 * (room - length)).astype(np.intp)
        return self.select(starts, starts + length)

    def cache(self) -> "Blocks":
        """Read everything once, and keep it in float32 for the passes to come."""
        return self._holding(self.collect(self.xp.float32))

    def _holding(self, stored: Array) -> "Blocks":
        return Blocks(lambda a, b: stored[:, a:b], stored[:, :0], self.n_samples, self.breaks)

    # Passes

    def collect(self, dtype: Any) -> Array:
        """All the samples, as a new array of (n_channels, n_samples)."""
        shape = (self.n_channels, self.n_samples)
        stored = self.xp.empty(shape, dtype=dtype, device=self.like.device)

        def store(hand: Iterable[Span]) -> None:
            for start, stop in hand:
                block = self.read(start, stop)  # NumPy converts as it stores; others may not
                stored[:, start:stop] = block if self.xp is np else self.xp.astype(block, dtype)

        self._run(store, lambda _: None)
        return stored

    def fetch(self, matrix: Floats | None = None) -> Floats:
        """The samples, or ``matrix @ samples``, as a new NumPy array. Meant for subsamples."""
        if self._is_one_block:
            block = self.read(0, self.n_samples)
            return np.array(block, order="C") if matrix is None else self.operand(matrix) @ block
        outputs = self if matrix is None else self.through(matrix)
        return to_host(outputs.collect(self.like.dtype))

    def above(self, bar: float) -> tuple[Indices, Floats]:
        """The places at which the first channel is above the bar, and its values there."""

        def search(span: Span) -> tuple[Indices, Floats]:
            values = to_host(self.read(*span))[0]
            places = np.flatnonzero(values > bar)
            return places + span[0], values[places]

        def join(found: list[tuple[Indices, Floats]]) -> tuple[Indices, Floats]:
            places, values = zip(*found, strict=True)
            return np.concatenate(places), np.concatenate(values)

        return join(self._run(lambda hand: join(list(map(search, hand))), join))

    def mean(self, kernel: Kernel, *matrices: Floats, lags: Sequence[int] = ()) -> list[Floats]:
        """Average ``kernel(tiles, *matrices)`` over the samples.

        With `lags`, the kernel's second argument is a list of the tiles that many samples later,
        with zeros where a break or the end comes between.
        """
        if self._is_one_block:
            operands = [self.operand(matrix) for matrix in matrices]
            sums = self._call(kernel, (0, self.n_samples), self._tile_length, operands, lags)
            return [np.add.reduce(part, dtype=float) / self.n_samples for part in sums]
        totals = self._run(
            self._summing(kernel, matrices, lags), add_up, None, max(lags, default=0)
        )
        return [total / self.n_samples for total in add_up(totals)]

    def segment_means(
        self, edges: Indices, kernel: Kernel, *matrices: Floats, lags: Sequence[int] = ()
    ) -> list[Floats]:
        """As `mean`, for each segment between consecutive `edges`, stacked on a new first axis."""
        lengths, reach = np.diff(edges), max(lags, default=0)
        if self._is_one_block and lengths.max() == lengths.min() >= self.n_channels:
            # One call, with a tile for each segment.
            operands = [self.operand(matrix) for matrix in matrices]
            sums = self._call(
                kernel, (int(edges[0]), int(edges[-1])), int(lengths[0]), operands, lags
            )
            return [part.astype(float) / lengths[0] for part in sums]
        totals = self._run(self._summing(kernel, matrices, lags), add_up, edges, reach)
        return [(np.stack(parts).T / lengths).T for parts in zip(*totals, strict=True)]

    def _run(
        self, work: Work[Result], join: Join[Result], edges: Indices | None = None, reach: int = 0
    ) -> list[Result]:
        """Do the work on each segment between `edges`, or else on each of some hands of blocks.

        It reads up to `reach` samples past a block. A place that splits a hand will `join` it.
        """
        if edges is None:
            return run_all(work, self._hands)
        return run_all(work, [self._spans(*segment) for segment in pairwise(edges.tolist())])

    def _summing(
        self, kernel: Kernel, matrices: Sequence[Floats], lags: Sequence[int]
    ) -> Work[list[Floats]]:
        xp = self.xp
        operands = [self.operand(matrix) for matrix in matrices]

        def sum_block(span: Span) -> list[Array]:
            sums = self._call(kernel, span, self._tile_length, operands, lags)
            return [xp.sum(part, axis=0, dtype=xp.float64) for part in sums]

        return lambda spans: [to_host(total) for total in add_up(map(sum_block, spans))]

    def _call(
        self, kernel: Kernel, span: Span, length: int, operands: list[Array], lags: Sequence[int]
    ) -> Sequence[Array]:
        """The kernel's sums over one block, in tiles of this length."""
        if not lags:
            return kernel(self._tiles(self.read(*span), length), *operands)
        now, *later = (self._tiles(x, length) for x in self._read_lagged(*span, lags))
        return kernel(now, later, *operands)

    def _read_lagged(self, start: int, stop: int, lags: Sequence[int]) -> list[Array]:
        xp, length, reach = self.xp, stop - start, stop + max(lags)
        block = self.read(start, min(reach, self.n_samples))
        if reach > self.n_samples:
            padding = self.operand(np.zeros((self.n_channels, reach - self.n_samples)))
            block = xp.concat([block, padding], axis=1)
        later = [block[:, lag : lag + length] for lag in lags]
        if len(self.breaks) and np.ptp(self.breaks.searchsorted([start, reach - 1], "right")):
            stretch = np.searchsorted(self.breaks, np.arange(start, reach), side="right")
            unbroken = [stretch[:length] == stretch[lag : lag + length] for lag in lags]
            later = [x * self.operand(mask) for x, mask in zip(later, unbroken, strict=True)]
        return [block[:, :length], *later]

    # How the samples are cut up

    @property
    def _tile_length(self) -> int:
        return SHORT_TILE if self.n_channels <= SHORT_TILE_CHANNELS else LONG_TILE

    @property
    def _is_one_block(self) -> bool:
        """Whether the samples are so few, and so near, that dealing them out would cost more."""
        return self.in_memory and self.xp is np and 0 < self.n_bytes <= self.block_bytes

    def _tiles(self, block: Array, length: int) -> Array:
        if block.shape[1] % length:
            return block[None, ...]
        tiles = self.xp.reshape(block, (block.shape[0], -1, length))
        return self.xp.permute_dims(tiles, (1, 0, 2))

    def _spans(self, start: int, stop: int) -> list[Span]:
        """Nearly equal blocks of whole tiles, and a last one for what is left over."""
        length = max(self.block_bytes // max(_sample_bytes(self.like), 1), 4 * self.overlap, 1)
        n_blocks = -(-(stop - start) // length)
        n_tiles = (stop - start) // self._tile_length
        if n_blocks <= 1 or not n_tiles:
            return [(start, stop)]
        n_blocks = min(n_blocks + n_blocks % 2, n_tiles)
        edges = [start + n_tiles * i // n_blocks * self._tile_length for i in range(n_blocks + 1)]
        return [(a, b) for a, b in pairwise([*edges, stop]) if a < b]

    @cached_property
    def _hands(self) -> list[list[Span]]:
        spans = self._spans(0, self.n_samples)
        size = -(-len(spans) // MAX_HANDS)
        return [spans[first : first + size] for first in range(0, len(spans), size)] or [[]]


def as_double(block: Array) -> Array:
    """A block of any real type, in float64."""
    if isinstance(block, np.ndarray):
        by_sample = abs(block.strides[1]) > abs(block.strides[0])
        return np.asarray(block, np.float64, "C" if by_sample and len(block) < NARROW else None)
    return namespace(block).astype(block, namespace(block).float64, copy=False)


def _sample_bytes(like: Array) -> int:
    return int(like.shape[0]) * (4 if like.dtype == namespace(like).float32 else 8)


def add_up(results: Iterable[list[Array]]) -> list[Array]:
    """Add lists of arrays in order, into the first."""
    totals = next(remaining := iter(results))
    for result in remaining:
        for place, part in enumerate(result):
            totals[place] += part
    return totals
