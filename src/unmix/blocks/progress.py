"""A bar for the passes that take long enough to watch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


def report(share: float) -> None:
    """Tell the bar, if there is one, what share of this pass is done."""
    if watcher := _watcher.get():
        watcher(share)


@contextmanager
def progress_bar() -> Iterator[Callable[[str], None]]:
    """Show on standard error how far each pass over a file has come.

    Yields a function that names the current step, to be given to `separate` as `progress`.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=None)
        # A bar that reaches its end stops the clock.
        token = _watcher.set(lambda share: bar.update(task, total=1, completed=min(share, 0.999)))
        try:
            yield lambda step: bar.update(task, description=step)
        finally:
            _watcher.reset(token)
