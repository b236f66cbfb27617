"""``unmix clean``"""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import unmix
from unmix.cli import options
from unmix.errors import InputError

if TYPE_CHECKING:
    from unmix.artefacts import Match
    from unmix.files import Recording
    from unmix.files.outputs import Outputs, Writer
    from unmix.loading import Result

FIT_OPTIONS = ("n_components", "method", "channels", "exclude", "highpass", "scheduler", "device")
# Blinks take up to three components. Past this share of them all, the fit has not set them apart.
ISOLATED = 1 / 3


@click.command(short_help="Take blinks, heartbeats or chosen components out.")
@click.argument("path", metavar="INPUT", type=options.PATH)
@click.argument("more", metavar="", nargs=-1)  # Click gives an option only its first value.
@click.option(
    "--like",
    metavar="CHANNEL...",
    multiple=True,
    help="Remove the artefacts that follow these channels: EOG, ECG or a frontal one.",
)
@click.option("--remove", metavar="NUMBERS", multiple=True, help="Remove these, as in '0,3'.")
@click.option(
    "--model",
    type=options.PATH,
    metavar="MODEL",
    help="The model.npz from `unmix separate`, in place of a new fit. --remove needs it.",
)
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="The cleaned recording.")
@click.option("--dry-run", is_flag=True, help="List what would be removed, and write nothing.")
@options.fit
@options.no_report
@options.as_json
@options.force
def clean(
    path: Path,
    more: tuple[str, ...],
    like: tuple[str, ...],
    remove: tuple[str, ...],
    model: Path | None,
    output: Path | None,
    dry_run: bool,
    n_components: int | float | str | None,
    method: str,
    channels: tuple[str, ...],
    exclude: tuple[str, ...],
    channel_axis: int | None,
    variable: str | None,
    rate: float | None,
    highpass: float | None,
    no_report: bool,
    as_json: bool,
    force: bool,
) -> None:
    """Write a recording without some of its components, and with all else as it was.

    \b
      unmix clean in.edf --like Fp1 ECG -o out.edf
      unmix clean in.edf --model unmixed/model.npz --remove 0,3 -o out.edf

    The output is not filtered. What was removed is recorded in FILE.unmix.json, and shown in
    FILE.report.html.
    """
    _check_usage(like, remove, model, writes=not dry_run, output=output)
    numbers = _numbers(remove + more) if remove else []

    from unmix import files
    from unmix.cli import audio, display, fitting, reporting
    from unmix.files import cleaning, results
    from unmix.files.outputs import Outputs

    with display.progress() as step:
        step("Reading")
        whole = files.read_channels([path], channel_axis, variable)
        whole = fitting.timed(whole, rate, highpass)
        result = unmix.load(model) if model else None
        if result:
            fitted = files.match(whole, result.channels, len(result.mean))
            whole = replace(whole, rate=whole.rate or result.rate)
            if isinstance(result, unmix.AudioSeparation):
                audio.check_rate(result, whole)
        else:
            fitted = files.select(whole, channels, exclude)
            fitted = _without_drift(fitted) if highpass is None else fitted
        judged = cleaning.excerpt(whole) if like else whole
        references = _references(judged, like + more) if like else {}
        outputs = Outputs([path, model or path, *whole.companions], force, display.note)
        pages = [reporting.beside(output)] if output and not no_report else []
        if output and not dry_run:
            outputs.check([*results.one_file(output, whole), _record_of(output), *pages])
        display.decisions(fitted, fits=not result)

        result = result or fitting.fit(fitted, n_components, method, step)
        matches: tuple[Match, ...] = ()
        if like:
            if isinstance(result, unmix.AudioSeparation):
                raise InputError(f"{model} is a model of sound. Name its sources with --remove.")
            found = unmix.find_artefacts(
                result,
                files.match(judged, fitted.names, len(result.mean)).data,
                references,
                rate=whole.rate,
                valid=judged.valid,
                breaks=judged.breaks or None,
            )
            numbers, matches = list(found.components), found.matches
            if len(numbers) > max(len(references), ISOLATED * len(result.components)):
                display.note(
                    f"The artefacts spread over {len(numbers)} of {len(result.components)} "
                    "components, so other activity goes with them. Check the output."
                )
        cleaned = cleaning.without(whole, fitted, result, numbers)
        record = {
            "input": str(path),
            "model": model and str(model),
            "channels": fitted.names,
            "method": result.method,
            "highpass": None if model else fitted.highpass,
            "n_components": len(result.components),
            "like": list(references),
            "removed": numbers,
            "components": [display.plain(result.components[i], component=i) for i in numbers],
            "matches": [asdict(match) for match in matches],
            "findings": [asdict(finding) for finding in result.findings],
        }
        written = []
        if output and not dry_run:
            step("Writing")
            shown = {page: reporting.page(result, fitted, [path], model, numbers) for page in pages}
            written = _write(outputs, output, cleaned, record, shown)
            if no_report:
                reporting.remove_stale(reporting.beside(output), outputs)
    if as_json:
        click.echo(_as_text(record))
    else:
        _explain(list(references), matches, knows_rate=whole.rate is not None)
        _conclude(result, numbers, dry_run)
    if written:
        display.written(written)


def _check_usage(
    like: tuple[str, ...],
    remove: tuple[str, ...],
    model: Path | None,
    writes: bool,
    output: Path | None,
) -> None:
    if bool(like) == bool(remove):
        raise InputError("Say what to remove, with either --like CHANNEL or --remove NUMBERS.")
    if remove and not model:
        raise InputError(
            "--remove needs the --model that its numbers refer to. "
            "Run `unmix separate` first, and give the model.npz that it writes."
        )
    if writes and not output:
        raise InputError("Name the cleaned file with -o, or add --dry-run.")
    source_of = click.get_current_context().get_parameter_source
    for name in FIT_OPTIONS if model else ():
        if source_of(name) is not ParameterSource.DEFAULT:
            option = "--" + name.replace("_", "-")
            raise InputError(f"{option} is for a new fit. Leave it out, or leave out --model.")


def _numbers(entries: tuple[str, ...]) -> list[int]:
    terms = re.findall(r"[^,\s]+", " ".join(entries))
    for term in terms:
        if not re.fullmatch(r"(source-)?[0-9]{1,9}", term):
            raise InputError(f"--remove takes numbers from 0, as in '0,3', and not {term!r}.")
    return sorted({int(term.removeprefix("source-")) for term in terms})


def _references(whole: "Recording", like: tuple[str, ...]) -> dict[str, Any]:
    import numpy as np

    from unmix.files import select

    if not any(entry.strip(", ") for entry in like):
        raise InputError("--like is empty. Name an EOG, ECG or frontal channel.")
    chosen = select(whole, like)
    return dict(zip(chosen.names, np.asarray(chosen.data).T, strict=True))


def _without_drift(recording: "Recording") -> "Recording":
    """A table or array with blinks or beats in it is fitted as an EEG file is."""
    from unmix.artefacts import BAND, USUAL_RATE

    rate = recording.rate or USUAL_RATE
    if recording.kind not in ("tables", "arrays") or not recording.ordered or rate <= 2 * BAND[0]:
        return recording
    notes = () if recording.rate else (f"Took the rate to be about {rate:g} Hz (--rate sets it).",)
    return replace(recording, rate=rate, highpass=BAND[0], notes=recording.notes + notes)


def _record_of(output: Path) -> Path:
    return output.with_name(output.name + ".unmix.json")


def _as_text(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2, allow_nan=False)


def _write(
    outputs: "Outputs",
    output: Path,
    cleaned: "Recording",
    record: dict[str, Any],
    pages: "dict[Path, Writer]",
) -> list[Path]:
    from unmix.cli import display
    from unmix.files import cleaning, results

    cleaned = cleaning.converted(cleaned, output)
    writers = results.one_file(output, cleaned) | pages
    writers[_record_of(output)] = lambda path: path.write_text(_as_text(record) + "\n")
    outputs.write(writers)
    for note in cleaned.notes:
        display.note(note)
    return list(writers)


def _explain(like: list[str], matches: "tuple[Match, ...]", knows_rate: bool) -> None:
    from unmix.cli import display

    if matches:
        rows = (
            [
                f"source-{match.component}",
                match.like,
                f"{match.correlation:.2f}",
                str(match.events),
                f"{match.prominence:.1f}" if match.events else "-",
                "yes" if match.is_artefact else "no",
            ]
            for match in matches
        )
        display.table(["", "follows", "correlation", "events", "prominence", "artefact"], rows)
    for name in like:
        own = [match for match in matches if match.like == name]
        if not own:
            click.echo(f"No component follows {name}.")
        elif not own[0].events:
            cure = "Name a channel nearer their source" if knows_rate else "Give --rate"
            click.echo(f"{name} shows no clear blinks or heartbeats. {cure}, if there are some.")


def _conclude(result: "Result", numbers: list[int], dry_run: bool) -> None:
    from unmix.findings import listing
    from unmix.summary import finding_lines

    for line in finding_lines(result):
        click.echo(line)
    verb, count = "Would remove" if dry_run else "Removed", len(result.components)
    shares = [
        f"source-{i} ({result.components[i].variance_share:.1%} of the variance)" for i in numbers
    ]
    click.echo(
        f"{verb} {len(numbers)} of {count} components: {listing(shares)}."
        if numbers
        else f"{verb} nothing: all {count} components stay."
    )
