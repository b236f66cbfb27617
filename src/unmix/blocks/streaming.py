"""Samples that cost something to reach, and are kept only as far as a budget allows."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from unmix.blocks.arrays import Array, Indices, namespace
from unmix.blocks.memory import Budget, available
from unmix.blocks.passes import MAX_HANDS, N_RUNS, Blocks, Join, Result, Span, Work
from unmix.blocks.progress import report
from unmix.blocks.threads import run_all

# A hand has at least this many blocks, so that reading ahead pays.
MIN_HAND = 16


@dataclass(frozen=True, eq=False)
class Streamed(Blocks):
    """Blocks that read a subsample once, and whose passes show progress and stop promptly."""

    budget: Budget = field(default_factory=lambda: Budget(available()))
    in_memory = False

    @classmethod
    def over(cls, blocks: Blocks) -> "Streamed":
        """The same samples, with a budget of their own."""
        return Streamed(*_parts(blocks))

    def subsample(self, n_samples: int, n_runs: int = N_RUNS) -> Blocks:
        if (n_samples, n_runs) not in self._subsamples:
            some = Blocks.subsample(self, n_samples, n_runs)
            assert isinstance(some, Streamed)
            if some is self or some.n_bytes > self._subsample_room:
                return some
            self._subsamples[n_samples, n_runs] = some._kept()
        return self._subsamples[n_samples, n_runs]

    def cache(self) -> Blocks:
        """In float32: kept if they fit, and otherwise worked out again for each pass."""
        single = self.map(_single)
        return single._cached() if single.n_bytes <= self.budget.left else single

    @cached_property
    def _subsamples(self) -> dict[tuple[int, int], Blocks]:
        return {}

    @property
    def _subsample_room(self) -> int:
        return self.budget.left

    def _cached(self) -> Blocks:
        return self._kept()

    def _kept(self) -> Blocks:
        kept = self._holding(self.collect(self.like.dtype))
        self.budget.charge(kept.read, self.n_bytes)
        return kept

    def _run(
        self, work: Work[Result], join: Join[Result], edges: Indices | None = None, reach: int = 0
    ) -> list[Result]:
        if edges is None:
            count = min(max(self.n_bytes // (MIN_HAND * self.block_bytes), 1), MAX_HANDS)
            edges = np.arange(count + 1) * self.n_samples // count
        stopped, done = threading.Event(), 0

        def spans(hand: Span) -> Iterator[Span]:
            nonlocal done
            for start, stop in self._spans(*hand):
                yield start, stop
                done += stop - start
                report(done / max(self.n_samples, 1))
                if stopped.is_set():
                    return

        def play(hand: Span) -> Result:
            try:
                return work(spans(hand))
            except BaseException:  # the other threads may be far from the ends of their hands
                stopped.set()
                raise

        try:
            return run_all(play, list(pairwise(edges.tolist())))
        finally:
            stopped.set()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process needs only to read them."""
        return Blocks, _parts(self)


def _parts(blocks: Blocks) -> tuple[Any, ...]:
    return tuple(getattr(blocks, part.name) for part in fields(Blocks))


def _single(x: Array) -> Array:
    return namespace(x).astype(x, namespace(x).float32, copy=False)
