"""Samples in the chunks of a Dask array.

A pass is one graph. Its work is pickled once, with the chain of maps, selections and filters that
it reads through, and a task for each chunk runs it where that chunk lies. At the foot of the chain
is a `_Chunks`, which reads from whatever chunks the task was handed. Tasks depend on nothing else,
so the scheduler can repeat those of a worker that dies.
"""

import ctypes
import os
import pickle
import platform
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any, Self
from uuid import uuid4

import cloudpickle
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.task_spec import DataNode, List, Task, TaskRef
from numpy.typing import NDArray

from unmix.blocks import memory
from unmix.blocks.arrays import Array, Indices
from unmix.blocks.disk import Tape
from unmix.blocks.memory import Budget
from unmix.blocks.passes import MAX_HANDS, Blocks, Join, Result, Span, Work, as_double
from unmix.blocks.streaming import Streamed
from unmix.blocks.threads import own_cores

# A task costs the scheduler a millisecond or two, and a worker holds a few chunks at once. Chunks
# outside these bounds, in bytes, are cut again to the size in the middle.
SMALL_CHUNK, CHUNK, LARGE_CHUNK = 4 << 20, 32 << 20, 256 << 20
# Subsamples up to this many bytes are fetched. A pass over more is quicker on the workers.
MAX_FETCHED = 64 << 20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h

# The chunks that the running task was handed, as (n_samples, n_channels), by their first samples.
_at_hand: ContextVar[dict[int, NDArray[Any]]] = ContextVar("chunks")


@dataclass(frozen=True, eq=False)
class Clustered(Streamed):
    """Blocks whose passes run on Dask's scheduler.

    Attributes
    ----------
    array
        The samples at the foot of the chain, as (n_samples, n_channels), in chunks of whole rows.
    cuts
        The sample here at which each chunk begins, and at which the last one ends.
    needs
        For each chunk, the first sample here that depends on it, and the one after the last.
    """

    array: Any = None
    cuts: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    needs: Indices = field(default_factory=lambda: np.empty((2, 0), np.intp))

    @classmethod
    def of(cls, samples: Array) -> Self:
        """The input stays on the workers too, if that leaves room for its sphered copy."""
        array, budget = _in_rows(samples), Budget(memory.limit() or _workers_memory())
        kept = array.nbytes + 4 * array.size <= budget.left
        blocks = cls._over(array.persist() if kept else array, budget)
        budget.charge(blocks.read, kept * array.nbytes)
        return blocks.map(as_double)

    @classmethod
    def _over(cls, array: Any, budget: Budget) -> Self:
        cuts = np.cumsum([0, *array.chunks[0]])
        like = np.empty((array.shape[1], 0), array.dtype)
        needs = np.stack([cuts[:-1], cuts[1:]])
        read = _Chunks(like, array)
        return cls(read, like, len(array), budget=budget, array=array, cuts=cuts, needs=needs)

    def select(self, starts: Indices, stops: Indices) -> Self:
        def count_before(places: Indices) -> Indices:
            run = np.searchsorted(starts, places)
            beyond = np.maximum(np.r_[0, stops][run] - places, 0)
            return np.asarray(np.r_[0, np.cumsum(stops - starts)][run] - beyond)

        needs = self.needs + np.array([[-self.overlap], [self.overlap]]) * self._needed
        cuts = count_before(self.cuts)
        return replace(super().select(starts, stops), cuts=cuts, needs=count_before(needs))

    def collect(self, dtype: Any) -> Array:
        parts = self._run(partial(_gather, self, dtype), np.concatenate)
        return np.concatenate([np.empty(self.like.shape, dtype), *(x.T for x in parts)], axis=1)

    @property
    def _needed(self) -> NDArray[np.bool]:
        return np.asarray(self.needs[0] < self.needs[1])

    @property
    def _subsample_room(self) -> int:
        return min(MAX_FETCHED, memory.limit() or MAX_FETCHED)

    def _cached(self) -> Blocks:
        dtype, spans = self.like.dtype, self._pieces(0, self.n_samples)
        graph, name = self._graph(partial(_gather, self, dtype), spans, 0)
        chunks = tuple(stop - start for start, stop in spans), (self.n_channels,)
        array = da.Array(graph, name, chunks, meta=self.like.T).persist()
        cached = replace(self._over(array, self.budget), breaks=self.breaks)
        self.budget.charge(cached.read, array.nbytes)
        return cached

    def _run(
        self, work: Work[Result], join: Join[Result], edges: Indices | None = None, reach: int = 0
    ) -> list[Result]:
        if edges is None:
            cuts = np.unique(self.cuts)
            edges = np.r_[cuts[: -1 : -(-len(cuts) // MAX_HANDS)], cuts[-1]]
        hands = [self._pieces(*hand) for hand in pairwise(edges.tolist())]
        graph, name = self._graph(work, [span for hand in hands for span in hand], reach)
        keys, done = list[Any](), 0
        for hand in hands:
            parts, done = [(name, done + i, 0) for i in range(len(hand))], done + len(hand)
            keys.append(key := parts[0] if len(parts) == 1 else (f"join-{name}", done))
            if len(parts) > 1:
                graph[key] = Task(key, partial(_join, join), List(*map(TaskRef, parts)))
        results = get_scheduler(collections=[self.array])(graph, keys)
        return list(results)

    def _pieces(self, start: int, stop: int) -> list[Span]:
        """These samples, cut where a chunk ends."""
        return list(pairwise(np.unique(self.cuts.clip(start, stop)).tolist()))

    def _graph(
        self, work: Work[Any], spans: Sequence[Span], reach: int
    ) -> tuple[dict[Any, Any], str]:
        """A task for each span, named as the chunks of an array are, and that name."""
        name = f"unmix-{uuid4().hex}"
        graph, shipped = dict(self.array.__dask_graph__()), f"work-{name}"
        graph[shipped] = DataNode(shipped, cloudpickle.dumps((self, work, np.geterr())))
        firsts, needed = np.cumsum([0, *self.array.chunks[0]]), np.flatnonzero(self._needed)
        begins, ends = self.needs[:, needed]
        for i, (start, stop) in enumerate(spans):
            low = np.searchsorted(ends, start - self.overlap, side="right")
            high = np.searchsorted(begins, stop + reach + self.overlap)
            numbers = needed[low:high].tolist()
            chunks = List(*(TaskRef((self.array.name, j, 0)) for j in numbers))
            visit = partial(_visit, start, stop, firsts[numbers].tolist())
            graph[name, i, 0] = Task((name, i, 0), visit, TaskRef(shipped), chunks)
        return graph, name


def _visit(start: int, stop: int, firsts: list[int], shipped: bytes, chunks: list[Array]) -> Any:
    """On a worker: do a pass's work on the samples of one chunk."""
    _keep_freed_blocks()
    blocks, work, errors = pickle.loads(shipped)
    token = _at_hand.set(dict(zip(firsts, map(as_plain, chunks), strict=True)))
    try:
        with own_cores(), np.errstate(**errors):
            return work(blocks._spans(start, stop))
    finally:
        _at_hand.reset(token)


@cache
def _keep_freed_blocks() -> None:
    """Dask has glibc give every freed array back to the system, to be faulted in again for the
    next block, which makes a pass several times as slow. Let it keep a few blocks (mallopt(3))."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, SMALL_CHUNK)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, CHUNK)


def _join(join: Join[Result], parts: list[Result]) -> Result:
    """A join may write to its first part, and a task must leave its inputs as they are."""
    return join([deepcopy(parts[0]), *parts[1:]])


def _gather(blocks: Blocks, dtype: Any, spans: Iterable[Span]) -> NDArray[Any]:
    """Consecutive spans as one chunk, which lies in memory channel by channel."""
    spans = list(spans)
    first = spans[0][0]
    chunk = np.empty((blocks.n_channels, spans[-1][1] - first), dtype)
    for start, stop in spans:
        chunk[:, start - first : stop - first] = blocks.read(start, stop)
    return chunk.T


class _Chunks:
    """Reads from the chunks at hand in a task, and asks the scheduler anywhere else."""

    def __init__(self, like: NDArray[Any], array: Any = None) -> None:
        self.like, self.array = like, array

    def __call__(self, start: int, stop: int) -> NDArray[Any]:
        if self.array is not None:
            return as_plain(self.array[start:stop].compute()).T
        parts = {
            max(first - start, 0): chunk[max(start - first, 0) : stop - first].T
            for first, chunk in _at_hand.get().items()
            if first < stop and start < first + len(chunk)
        }
        if 0 in parts and parts[0].shape[1] == stop - start:
            return parts[0]
        # A selection reads through small gaps, and drops them. Their chunks may not be at hand.
        block = np.zeros((len(self.like), stop - start), self.like.dtype)
        for place, part in parts.items():
            block[:, place : place + part.shape[1]] = part
        return block

    def __reduce__(self) -> tuple[Any, ...]:
        return _Chunks, (self.like,)


def as_plain(chunk: Array) -> NDArray[Any]:
    return np.where(chunk.mask, np.nan, chunk) if hasattr(chunk, "mask") else np.asarray(chunk)


def map_rows(function: Callable[[Array], Array], samples: Any) -> Any:
    """Lazily apply a function to chunks of whole rows."""
    like = function(np.empty((0, samples.shape[1]), samples.dtype))
    whole = samples.rechunk({1: -1}) if np.isnan(samples.shape[0]) else _in_rows(samples)
    chunks = whole.chunks[0], like.shape[1:]
    return whole.map_blocks(lambda rows: function(as_plain(rows)), chunks=chunks, meta=like)


def from_tape(tape: Tape) -> Any:
    """A Dask array whose workers read the tape's file for themselves."""
    name, length = f"read-{uuid4().hex}", max(CHUNK // (tape.shape[1] * tape.dtype.itemsize), 1)
    spans = list(pairwise([*range(0, len(tape), length), len(tape)]))
    shipped = cloudpickle.dumps(tape)
    graph = {
        (name, i, 0): Task((name, i, 0), partial(_play, shipped, *span))
        for i, span in enumerate(spans)
    }
    chunks = tuple(stop - start for start, stop in spans), tape.shape[1:]
    return da.Array(graph, name, chunks, meta=tape[:0])


def _play(shipped: bytes, start: int, stop: int) -> Array:
    return pickle.loads(shipped)[start:stop]


def _in_rows(array: Any) -> Any:
    """In chunks of whole rows and of a useful size, which are the user's own if those will do."""
    row = array.shape[1] * array.dtype.itemsize
    lengths = array.chunks[0]
    if len(array.chunks[1]) > 1 or max(lengths) * row > LARGE_CHUNK:
        lengths = max(CHUNK // row, 1)
    elif len(lengths) > MAX_HANDS and array.nbytes < len(lengths) * SMALL_CHUNK:
        lengths = max(min(CHUNK // row, -(-len(array) // MAX_HANDS)), 1)
    return array.rechunk((lengths, -1), method="tasks")


def _workers_memory() -> int:
    """That of the active client's workers together, or else this machine's."""
    client: Any = getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "scheduler_info"):
        return memory.available()
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return sum(worker["memory_limit"] or 0 for worker in workers) or memory.available()
