"""``unmix separate``"""

import json
import math
import warnings
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import unmix
from unmix.cli import options

if TYPE_CHECKING:
    from unmix.files import Recording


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
@click.option(
    "-n",
    "--n-components",
    type=click.IntRange(min=1),
    metavar="K",
    help="Number of sources.  [default: as many as the data hold]",
)
@click.option("--method", metavar="M", default="auto", show_default=True, help="ICA method.")
@click.option(
    "--channels",
    metavar="LIST",
    multiple=True,
    help="Use only these: names, patterns or positions from 0, as in 'Fz,EXG*,0-3'.",
)
@click.option("--exclude", metavar="LIST", multiple=True, help="Leave these channels out.")
@options.channel_axis
@options.variable
@click.option("--rate", type=float, metavar="HZ", help="Sampling rate of a table or array.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
@options.force
def separate(
    inputs: tuple[Path, ...],
    folder: Path,
    n_components: int | None,
    method: str,
    channels: tuple[str, ...],
    exclude: tuple[str, ...],
    channel_axis: int | None,
    variable: str | None,
    rate: float | None,
    as_json: bool,
    force: bool,
) -> None:
    """Find the independent sources in a recording.

    INPUT is a sound file, a table or a .npy array; or several, such as one file for each
    microphone. Writes model.npz, mixing.csv and the sources, in the input's own kind of file.
    """
    from unmix import files
    from unmix.cli import display
    from unmix.files import results
    from unmix.files.outputs import Outputs

    outputs = Outputs(inputs, force)
    model, mixing = folder / "model.npz", folder / "mixing.csv"
    with display.progress() as step:
        step("Reading")
        recording = files.read_channels(inputs, channel_axis, variable)
        recording = files.select(recording, channels, exclude)
        recording = _at_rate(recording, rate)
        outputs.check([model, mixing, *results.earlier_sources(folder, recording)])
        display.decisions(recording)

        # The warning repeats a finding, and findings are printed below.
        with warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning):
            result = unmix.separate(
                recording.data,
                n_components,
                method=method,
                channels=recording.channels,
                rate=recording.rate,
                ordered=recording.ordered,
                progress=step,
            )

        step("Writing")
        sources = results.as_sources(recording, result.transform(recording.data))
        write_mixing = partial(results.write_mixing, mixing=result.mixing, channels=recording.names)
        paths = results.write_sources(
            folder, sources, outputs, beside={model: result.save, mixing: write_mixing}
        )
    if as_json:
        click.echo(json.dumps(_summary(result, recording, paths), indent=2, allow_nan=False))
    else:
        _show(result)
    display.written(paths)


def _at_rate(recording: "Recording", rate: float | None) -> "Recording":
    if rate is None:
        return recording
    if not 0 < rate < math.inf:
        raise unmix.InputError(f"--rate is {rate:g}. Give the samples per second, above 0.")
    if recording.rate not in (None, rate) and recording.kind not in ("tables", "arrays"):
        raise unmix.InputError(
            f"The input is sampled at {recording.rate:g} Hz, not {rate:g} Hz. Leave out --rate."
        )
    return replace(recording, rate=rate, ordered=recording.picture is None)


def _show(result: "unmix.Separation") -> None:
    from unmix.cli import display

    click.echo(
        f"{len(result.components)} sources from {len(result.mean)} channels "
        f"and {result.n_samples:,} samples ({result.method}, {result.n_iter} iterations)"
    )
    rows = (
        [f"source-{i}", f"{component.variance_share:.1%}", f"{component.excess_kurtosis:.2f}"]
        for i, component in enumerate(result.components)
    )
    display.table(["", "variance", "excess kurtosis"], rows)
    for finding in result.findings:
        click.echo(f"{finding.code}: {finding.message}")


def _summary(
    result: "unmix.Separation", recording: "Recording", paths: list[Path]
) -> dict[str, Any]:
    return {
        "n_samples": result.n_samples,
        "channels": recording.names,
        "left_out": list(recording.labels),
        "rate": recording.rate,
        "method": result.method,
        "converged": result.converged,
        "n_iter": result.n_iter,
        "n_components": len(result.components),
        "components": [asdict(c, dict_factory=_finite) for c in result.components],
        "findings": [asdict(finding) for finding in result.findings],
        "files": [str(path) for path in paths],
    }


def _finite(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in fields}
