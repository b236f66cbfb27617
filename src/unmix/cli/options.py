"""Arguments and options that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

# The library checks paths, so that its messages are the same from Python.
PATH = click.Path(path_type=Path, readable=False)

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
force = click.option("--force", is_flag=True, help="Replace earlier results.")
channel_axis = click.option(
    "--channel-axis",
    type=click.IntRange(0, 1),
    metavar="N",
    help="0 if rows are channels, 1 if columns are.  [default: an array's shorter axis]",
)
variable = click.option(
    "--variable",
    metavar="NAME",
    help="The array in a .npz or .mat, the sheet in a workbook, or the file in a .zip.",
)
no_report = click.option("--no-report", is_flag=True, help="Do not write the HTML page.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")


def output(metavar: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(
        "-o", "--output", type=PATH, metavar=metavar, help=help, show_default=True, **settings
    )


def _as_components(text: str) -> int | float | str:
    """A number, a share or a name, which the library then checks."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text.lower()


def _limit_memory(context: click.Context, _: click.Parameter, size: str | None) -> None:
    """The limit holds for the whole command: reading and writing, as well as the fit."""
    if size is not None:
        from unmix.blocks import memory

        context.with_resource(memory.limited(size))


memory_limit = click.option(
    "--memory-limit",
    metavar="SIZE",
    callback=_limit_memory,
    expose_value=False,
    help="Leave in their file the samples that would not fit in this, such as 4GB.  "
    "[default: the memory that is free]",
)

_FIT = (
    click.option(
        "-n",
        "--n-components",
        type=_as_components,
        metavar="K",
        help="Number of sources, share of the variance (0.99), or mdl, aic or minka.  "
        "[default: as many as the data hold]",
    ),
    click.option("--method", metavar="M", default="auto", show_default=True, help="ICA method."),
    click.option(
        "--channels",
        metavar="LIST",
        multiple=True,
        help="Fit only these: names, patterns or positions from 0, as in 'Fz,EXG*,0-3'.",
    ),
    click.option("--exclude", metavar="LIST", multiple=True, help="Leave these out of the fit."),
    channel_axis,
    variable,
    click.option("--rate", type=float, metavar="HZ", help="Sampling rate of a table or array."),
    click.option(
        "--highpass",
        type=float,
        metavar="HZ",
        help="Fit on a high-passed copy; 0 for none.  [default: 1 for EEG files and --like]",
    ),
    memory_limit,
    click.option("--scheduler", metavar="ADDRESS", help="Fit on this scheduler's Dask cluster."),
    click.option("--device", metavar="NAME", help="Fit on this PyTorch device, such as cuda."),
)


def fit(command: Command) -> Command:
    """The options that make a `Fit`."""
    for option in reversed(_FIT):
        command = option(command)
    return command


class Fit(NamedTuple):
    """How to read an input and fit it."""

    n_components: int | float | str | None = None
    method: str = "auto"
    channels: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    channel_axis: int | None = None
    variable: str | None = None
    rate: float | None = None
    highpass: float | None = None
    scheduler: str | None = None
    device: str | None = None

    def words(self, *names: str) -> list[str]:
        """Those of these options that were given, as on a command line."""
        words = []
        for name in names:
            if (given := getattr(self, name)) != self._field_defaults[name]:
                for value in given if isinstance(given, tuple) else [given]:
                    words += ["--" + name.replace("_", "-"), str(value)]
        return words
