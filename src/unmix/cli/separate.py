"""``unmix separate``"""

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
@options.output("DIR", "Folder for the results.", default="unmixed")
@options.fit
@click.option("--unordered", is_flag=True, help="The rows are not a time series.")
@options.no_report
@options.as_json
@options.force
def separate(
    inputs: tuple[Path, ...],
    output: Path,
    unordered: bool,
    no_report: bool,
    as_json: bool,
    force: bool,
    **settings: Any,
) -> None:
    """Find the independent sources in a recording.

    INPUT is an EEG file, a sound, a table or an array; or several files, such as one for each
    microphone or picture. Writes report.html, model.npz, mixing.csv and the sources, in the
    input's own kind of file.
    """
    from unmix import files
    from unmix.cli import applying, display, fitting, reporting
    from unmix.files import results
    from unmix.files.outputs import Outputs

    fit = options.Fit(**settings)
    model, mixing, page = output / "model.npz", output / "mixing.csv", output / reporting.NAME
    with display.progress() as step:
        step("Reading")
        recording = files.select(fitting.read(inputs, fit, unordered), fit.channels, fit.exclude)
        outputs = Outputs([*inputs, *recording.companions], force, display.note)
        outputs.check([model, mixing, *([] if no_report else [page])])
        outputs.check(results.earlier_sources(output, recording))
        display.decisions(recording, fits=True)

        result = fitting.fit_any(recording, fit, step)

        step("Writing")
        write_mixing = partial(results.write_mixing, mixing=result.mixing, channels=recording.names)
        beside = {} if no_report else {page: reporting.page(result, recording, inputs, model, fit)}
        beside |= {model: result.save, mixing: write_mixing}
        paths = results.write_sources(output, applying.sources(result, recording), outputs, beside)
        if no_report:
            reporting.remove_stale(page, outputs)
    click.echo(display.as_json(_summary(result, recording, paths)) if as_json else result)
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
