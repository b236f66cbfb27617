"""The cores: one block on each, with the BLAS held to a single thread.

The BLAS would split each small product between the cores and leave the elementwise work to one of
them. Holding it to one thread also makes every rounding error independent of the thread count.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

# glibc hands freed memory back to the system, to be faulted in again for the next block, unless
# it has once freed something larger (mallopt(3), M_MMAP_THRESHOLD). This is never touched.
np.empty(8 << 20, dtype=np.uint8)


@cache
def _blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_limit(blas: Any, n_threads: int) -> None:
    """Set it from any thread: threadpoolctl 3.8 heeds only the first to have set OpenBLAS's."""
    disown = getattr(blas, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    blas.set_num_threads(n_threads)
    disown(force=True)


class _Cores:
    """The process-wide thread limits: taken by the first caller, and restored by the last."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.user_limits: list[int] = []
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="unmix")

    def take(self) -> None:
        with self.lock:
            if not self.callers:
                self.user_limits = [blas.get_num_threads() for blas in _blas_libraries()]
                for blas in _blas_libraries():
                    _set_limit(blas, 1)
            self.callers += 1

    def release(self) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                for blas, limit in zip(_blas_libraries(), self.user_limits, strict=True):
                    _set_limit(blas, limit)

    def count(self) -> int:
        """As many threads as the user allows the BLAS."""
        return min(self.user_limits, default=0) or os.cpu_count() or 1


_cores = _Cores()
if hasattr(os, "register_at_fork"):  # a forked child has the pool but none of its threads
    os.register_at_fork(after_in_child=lambda: vars(_cores).update(vars(_Cores())))


@contextmanager
def own_cores() -> Iterator[None]:
    """Hold the BLAS to one thread. Calls may nest, and overlap between threads."""
    _cores.take()
    try:
        yield
    finally:
        _cores.release()


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Do the jobs on all cores, the caller's included, and return their results in order."""
    if len(jobs) == 1:
        return [work(jobs[0])]
    waiting = deque(enumerate(jobs))
    results: dict[int, Result] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    number, job = waiting.popleft()
                except IndexError:
                    return
                results[number] = work(job)
        finally:
            waiting.clear()  # an error or Ctrl-C in one thread stops the others

    with own_cores():
        n_helpers = min(_cores.count(), len(jobs)) - 1
        # NumPy keeps its floating-point error state in the context.
        helpers = [_cores.pool.submit(copy_context().run, drain) for _ in range(n_helpers)]
        try:
            drain()
        except BaseException:
            wait(helpers)
            raise
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[number] for number in range(len(jobs))]
