"""``unmix mix``"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from unmix.cli import options
from unmix.errors import InputError


class _ManyResponses(click.Command):
    """Lets --responses take every file up to the next option, where click gives it one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            after_one = spread[-2:-1] == ["--responses"] or "".join(spread[-1:]).startswith(
                "--responses="
            )
            spread += ["--responses", word] if after_one and not word.startswith("-") else [word]
        return super().parse_args(ctx, spread)


@click.command(cls=_ManyResponses, short_help="Mix known sources, to try a separation on.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--matrix",
    metavar="ROWS",
    help="A row for each channel and a number for each source, as in '0.3,0.7;0.8,0.2'.",
)
@click.option(
    "--responses",
    metavar="FILE...",
    multiple=True,
    type=options.PATH,
    help="An impulse response for each source, with a channel for each microphone.",
)
@options.output(
    "FILE",
    "The mixture (.wav, .csv, .npy, ...). For pictures, x.png gives x-0.png, x-1.png, ...",
    required=True,
)
@options.variable
@options.force
def mix(
    sources: tuple[Path, ...],
    matrix: str | None,
    responses: tuple[Path, ...],
    output: Path,
    variable: str | None,
    force: bool,
) -> None:
    """Mix sounds, arrays, tables or pictures.

    Sources are centred, brought to one level, and padded with silence to the longest.
    """
    import numpy as np

    from unmix import files, mixtures
    from unmix.cli import display
    from unmix.files import results
    from unmix.files.outputs import Outputs

    if responses and matrix is not None:
        raise InputError("Give either --matrix or --responses, not both.")
    rows = None if matrix is None else _parse(matrix)
    outputs = Outputs([*sources, *responses], force, display.note)
    recording = files.read_sources(sources, variable)
    outputs.check([output])
    display.decisions(recording)
    data: Any
    if responses:
        data = mixtures.reverberate(recording.data, files.read_responses(responses, recording.rate))
    else:
        weights = np.array(rows) if rows else mixtures.default_matrix(len(recording.names))
        data = mixtures.mix(recording.data, weights)
    if recording.picture and output.suffix.lower() == ".png":
        from unmix.files.images import to_bytes

        data = to_bytes(data)  # One gain keeps the matrix.
    written = outputs.write(results.one_file(output, replace(recording, data=data)))
    if not responses:
        click.echo("Matrix: " + ";".join(",".join(map("{:g}".format, r)) for r in weights.tolist()))
    display.written(written)


def _parse(matrix: str) -> list[list[float]]:
    cure = "Put commas between numbers and semicolons between rows, in quotes: '0.3,0.7;0.8,0.2'."
    try:
        rows = [
            [float(cell) for cell in (row.split(",") if "," in row else row.split())]
            for row in matrix.strip("; ").split(";")
        ]
    except ValueError as error:
        raise InputError(f"--matrix {matrix!r} is not all numbers. {cure}") from error
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"The rows of --matrix {matrix!r} differ in length. {cure}")
    cells = [cell for row in rows for cell in row]
    if not any(cells) or not all(map(math.isfinite, cells)):
        raise InputError(f"--matrix {matrix!r} needs finite numbers that are not all 0. {cure}")
    return rows
