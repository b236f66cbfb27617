"""``unmix separate``"""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import unmix
from unmix.cli import options

if TYPE_CHECKING:
    from unmix.files import Recording
    from unmix.loading import Result


@click.command(short_help="Find the sources in a recording.")
@options.inputs
@click.option(
    "-o",
    "--output",
    "folder",
    type=options.PATH,
    metavar="DIR",
    default="unmixed",
    show_default=True,
    help="Folder for the results.",
)
@options.fit
@click.option("--unordered", is_flag=True, help="The rows are not a time series.")
@options.no_report
@options.as_json
@options.force
def separate(
    inputs: tuple[Path, ...],
    folder: Path,
    n_components: int | float | str | None,
    method: str,
    channels: tuple[str, ...],
    exclude: tuple[str, ...],
    channel_axis: int | None,
    variable: str | None,
    rate: float | None,
    highpass: float | None,
    unordered: bool,
    no_report: bool,
    as_json: bool,
    force: bool,
) -> None:
    """Find the independent sources in a recording.

    INPUT is an EEG file, a sound, a table or an array; or several files, such as one for each
    microphone or picture. Writes report.html, model.npz, mixing.csv and the sources, in the
    input's own kind of file.
    """
    from unmix import files
    from unmix.cli import display, fitting, reporting
    from unmix.files import results
    from unmix.files.outputs import Outputs

    model, mixing = folder / "model.npz", folder / "mixing.csv"
    pages = [] if no_report else [folder / reporting.NAME]
    with display.progress() as step:
        step("Reading")
        recording = files.read_channels(inputs, channel_axis, variable)
        recording = files.select(recording, channels, exclude)
        recording = fitting.timed(recording, rate, highpass, unordered)
        outputs = Outputs([*inputs, *recording.companions], force, display.note)
        outputs.check([model, mixing, *pages, *results.earlier_sources(folder, recording)])
        display.decisions(recording, fits=True)

        result = fitting.fit_any(recording, n_components, method, step)

        step("Writing")
        sources = fitting.sources(result, recording)
        write_mixing = partial(results.write_mixing, mixing=result.mixing, channels=recording.names)
        beside = {page: reporting.page(result, recording, inputs, model) for page in pages}
        beside |= {model: result.save, mixing: write_mixing}
        paths = results.write_sources(folder, sources, outputs, beside)
        if no_report:
            reporting.remove_stale(folder / reporting.NAME, outputs)
    if as_json:
        click.echo(json.dumps(_summary(result, recording, paths), indent=2, allow_nan=False))
    else:
        click.echo(result)
    display.written(paths)


def _summary(result: "Result", recording: "Recording", paths: list[Path]) -> dict[str, Any]:
    from unmix.cli import display

    of_sound = isinstance(result, unmix.AudioSeparation)
    details = ("frame_length",) if of_sound else ("converged", "n_iter")
    return {
        "n_samples": result.n_samples,
        "channels": recording.names,
        "left_out": list(recording.labels),
        "rate": recording.rate,
        "highpass": recording.highpass,
        "method": result.method,
        **{name: getattr(result, name) for name in details},
        "n_components": len(result.components),
        "components": [display.plain(component) for component in result.components],
        "findings": [asdict(finding) for finding in result.findings],
        "files": [str(path) for path in paths],
    }
