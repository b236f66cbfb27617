"""How much memory a fit may use, and how much of that is taken."""

import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from unmix.errors import InputError

# Samples that are kept may take this share. The rest is for blocks in flight, and the program.
KEPT_SHARE = 0.5
# Less than a few blocks cannot be kept to, and is probably a number without its unit.
MIN_LIMIT = 10**6
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

_limit: ContextVar[int | None] = ContextVar("memory_limit", default=None)


def as_bytes(size: float | str) -> int:
    """A number of bytes, from a number or from text such as ``"1.5 GB"`` or ``"512MiB"``."""
    found = re.fullmatch(
        r"(\d*\.?\d+(?:e\+?\d\d?)?) *(?:([kmgt])(i?))?b?", str(size).strip().lower()
    )
    count = 0.0
    if found:
        count = float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    if count < MIN_LIMIT:
        raise InputError(
            f"The memory limit must be a size of 1MB or more, such as 4GB, and not {size!r}."
        )
    return int(count)


@contextmanager
def limited(size: float | str | None) -> Iterator[None]:
    """Until this closes, `available` gives this size, if there is one."""
    token = _limit.set(_limit.get() if size is None else as_bytes(size))
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def unlimited() -> Iterator[None]:
    """Lift the limit, for work that is done in other machines' memory."""
    token = _limit.set(None)
    try:
        yield
    finally:
        _limit.reset(token)


def limit() -> int | None:
    return _limit.get()


def available() -> int:
    """The user's limit, or else the bytes that are free on this machine or in this container."""
    if given := limit():
        return given
    import psutil

    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
        free = min(free, int(CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return free


class Budget:
    """The bytes in which samples may still be kept."""

    def __init__(self, memory: int) -> None:
        self.left = int(KEPT_SHARE * memory)

    def charge(self, holder: object, n_bytes: int) -> None:
        """Count these bytes as taken for as long as their holder lives."""
        self.left -= n_bytes
        weakref.finalize(holder, self._refund, n_bytes)

    def _refund(self, n_bytes: int) -> None:
        self.left += n_bytes
