"""What commands print: results on standard output, progress and notes on standard error."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from unmix.blocks.progress import progress_bar
from unmix.files import Recording
from unmix.findings import listing


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Give a function that shows the current step: beside a bar, or as a line of a log."""
    if not sys.stderr.isatty():
        yield note
        return
    with progress_bar() as step:
        yield step


def note(text: str) -> None:
    click.echo(text, file=sys.stderr)


def decisions(recording: Recording, fits: bool = False) -> None:
    """Say what was decided while reading, and what that means for a fit."""
    for text in recording.notes:
        note(text)
    if recording.labels:
        labels = [f"{name} ({label.role})" for name, label in recording.labels.items()]
        note(f"Not channels, so left out: {listing(labels)}.")
    if fits and recording.valid is not None:
        note(f"Marked bad, so left out of the fit: {(~recording.valid).sum():,} samples.")
    if fits and recording.highpass:
        note(
            f"The fit uses a copy high-passed at {recording.highpass:g} Hz; outputs are unfiltered."
        )


def as_json(summary: dict[str, Any]) -> str:
    return json.dumps(summary, indent=2, allow_nan=False)


def plain(result: Any, **more: Any) -> dict[str, Any]:
    """A result's fields for JSON, which has no NaN or infinity."""
    fields = (more | asdict(result)).items()
    return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in fields}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console  # Most commands show no table, and need not wait for these.
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False)
    for i, name in enumerate(header):
        grid.add_column(Text(name), justify="right" if i else "left")
    for row in rows:
        grid.add_row(*map(Text, row))
    Console().print(grid)


def written(paths: Sequence[Path]) -> None:
    if len(paths) == 1:
        note(f"Wrote {paths[0]}")
    elif paths[0].parent == Path():
        note(f"Wrote {listing(paths)}")
    else:
        note(f"Wrote to {paths[0].parent}: {listing([path.name for path in paths])}")
