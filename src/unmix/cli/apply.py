"""``unmix apply``"""

from pathlib import Path

import click

import unmix
from unmix.cli import options


@click.command(short_help="Separate another recording with a saved model.")
@click.argument("model", type=options.PATH)
@options.inputs
@options.output("OUT", "A file for all the sources (.wav, .csv, ...), or a folder.", required=True)
@options.channel_axis
@options.variable
@options.memory_limit
@options.force
def apply(
    model: Path,
    inputs: tuple[Path, ...],
    output: Path,
    channel_axis: int | None,
    variable: str | None,
    force: bool,
) -> None:
    """Separate another recording with the model.npz that `unmix separate` wrote.

    Channels are matched by name where the model and the input both have names, else by position.
    """
    from unmix import files
    from unmix.cli import applying, display
    from unmix.files import results
    from unmix.files.outputs import Outputs

    to_file = output.suffix[1:2].isalpha() and not output.is_dir()
    with display.progress() as step:
        step("Reading")
        result = unmix.load(model)
        recording = applying.matched(files.read_channels(inputs, channel_axis, variable), result)
        outputs = Outputs([model, *inputs, *recording.companions], force, display.note)
        outputs.check([output] if to_file else results.earlier_sources(output, recording))
        display.decisions(recording)

        step("Writing")
        sources = applying.sources(result, recording)
        if to_file:
            paths = outputs.write(results.one_file(output, sources))
        else:
            paths = results.write_sources(output, sources, outputs)
    display.written(paths)
