"""``unmix clean``"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import unmix
from unmix.cli import options
from unmix.errors import InputError

FOR_A_FIT = ("n_components", "method", "channels", "exclude", "highpass", "scheduler", "device")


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
@options.output("FILE", "The cleaned recording.")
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
    no_report: bool,
    as_json: bool,
    force: bool,
    **settings: Any,
) -> None:
    """Write a recording without some of its components, and with all else as it was.

    \b
      unmix clean in.edf --like Fp1 ECG -o out.edf
      unmix clean in.edf --model unmixed/model.npz --remove 0,3 -o out.edf

    The output is not filtered. What was removed is recorded in FILE.unmix.json, and shown in
    FILE.report.html.
    """
    fit = options.Fit(**settings)
    _check_usage(like, remove, model, fit)
    if not (output or dry_run):
        raise InputError("Name the cleaned file with -o, or add --dry-run.")
    output, numbers = None if dry_run else output, _numbers(remove + more) if remove else []

    from unmix import files
    from unmix.cli import applying, display, fitting, reporting
    from unmix.cli.removal import References, Removal
    from unmix.files import cleaning, results
    from unmix.files.outputs import Outputs, paths_of

    with display.progress() as step:
        step("Reading")
        whole, result = fitting.read([path], fit), unmix.load(model) if model else None
        if result:
            fitted = applying.matched(whole, result)
            whole = replace(whole, rate=fitted.rate)
        else:
            fitted = fitting.like_eeg(files.select(whole, fit.channels, fit.exclude), fit)
        references = References.of(whole, like + more) if like else None
        outputs = Outputs([path, model or path, *whole.companions], force, display.note)
        if output:
            log, page = Path(f"{output}.unmix.json"), Path(f"{output}.{reporting.NAME}")
            outputs.check([*paths_of(results.one_file(output, whole)), log])
            outputs.check([] if no_report else [page])
        display.decisions(fitted, fits=not result)

        result = result or fitting.fit_matrix(fitted, fit, step)
        removal = references.find(result, fitted) if references else Removal.of(result, numbers)
        record = display.as_json(removal.record(path, model, fitted))
        if output:
            step("Writing")
            cleaned = cleaning.without(whole, fitted, result, removal.numbers)
            cleaned = cleaning.converted(cleaned, output)
            writers = results.one_file(output, cleaned)
            if not no_report:
                writers[page] = reporting.page(result, fitted, [path], model, fit, removal.numbers)
            written = outputs.write(writers | {log: lambda path: path.write_text(record + "\n")})
            for note in cleaned.notes:
                display.note(note)
            if no_report:
                reporting.remove_stale(page, outputs)
    if as_json:
        click.echo(record)
    else:
        removal.explain(dry_run, knows_rate=whole.rate is not None)
    if output:
        display.written(written)


def _check_usage(
    like: tuple[str, ...], remove: tuple[str, ...], model: Path | None, fit: options.Fit
) -> None:
    if bool(like) == bool(remove):
        raise InputError("Say what to remove, with either --like CHANNEL or --remove NUMBERS.")
    if remove and not model:
        raise InputError(
            "--remove needs the --model that its numbers refer to. "
            "Run `unmix separate` first, and give the model.npz that it writes."
        )
    if model and (words := fit.words(*FOR_A_FIT)):
        raise InputError(f"{words[0]} is for a new fit. Leave it out, or leave out --model.")


def _numbers(entries: tuple[str, ...]) -> list[int]:
    terms = re.findall(r"[^,\s]+", " ".join(entries))
    for term in terms:
        if not re.fullmatch(r"(source-)?[0-9]{1,9}", term):
            raise InputError(f"--remove takes numbers from 0, as in '0,3', and not {term!r}.")
    return sorted({int(term.removeprefix("source-")) for term in terms})
