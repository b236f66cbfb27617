"""Arguments and options that several commands share."""

from pathlib import Path

import click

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
