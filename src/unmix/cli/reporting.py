"""The page that ``separate`` and ``clean`` write, and the command that its cards build."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from unmix.cli.options import Fit
from unmix.errors import InputError
from unmix.files import Recording
from unmix.files.formats import format_of, format_to_write
from unmix.files.outputs import Outputs, Writer
from unmix.findings import listing
from unmix.loading import Result

NAME = "report.html"
READING = ("channel_axis", "variable")
FITTING = ("n_components", "method", "channels", "exclude")
# Our own pages have this tag within their first few hundred bytes.
MARK, HEAD = b'<meta name="generator" content="unmix">', 512


def page(
    result: Result,
    recording: Recording,
    inputs: Sequence[Path],
    model: Path | None,
    fit: Fit,
    removed: Sequence[int] | None = None,
) -> Writer:
    """With no saved `model`, the command first makes the same fit again, and saves it."""
    from unmix.report.page import Command, write_report

    path, advice = inputs[0], "Run it in the folder where you ran unmix."
    if len(inputs) > 1:
        path = Path("INPUT" + Path(format_of(recording).sources).suffix)
        advice = f"clean reads one file. Put all the channels in {path}, in the same order."
    refit = ""
    if model is None:
        model = Path(f"{path.stem}-fit", "model.npz")
        words = *fit.words(*READING, *FITTING), *_timing(recording), "--no-report"
        refit = _quoted("unmix", "separate", path, *words, "-o", model.parent) + " && "
    command = Command(
        refit
        + _quoted("unmix", "clean", path, *fit.words(*READING), "--model", model, "--remove")
        + " ",
        " " + _quoted("-o", _cleaned(path, recording)),
        advice,
    )
    # `separate` fits sound as sound, so it could not make this fit again.
    repeats = not (refit and recording.kind == "sound" and result.method == "auto")
    title = listing([path.name for path in inputs]) + ("" if removed is None else ", cleaned")
    return partial(
        write_report,
        result=result,
        X=recording,
        title=title,
        removed=removed,
        command=command if repeats else None,
    )


def remove_stale(path: Path, outputs: Outputs) -> None:
    """After a run with no report, an earlier run's would describe files that are gone."""
    if outputs.force and path.is_file():
        with path.open("rb") as file:
            is_ours = MARK in file.read(HEAD)
        if is_ours:
            outputs.remove([path])


def _cleaned(path: Path, recording: Recording) -> Path:
    """A name like the input's, in its own format if that can be written."""
    try:
        endings = format_to_write(path).writes
        ending = max((end for end in endings if path.name.lower().endswith(end)), key=len)
        stem = path.name[: -len(ending)]
    except InputError:
        stem, ending = path.stem, Path(format_of(recording).sources).suffix
    return Path(f"{stem}-clean{ending}")


def _timing(recording: Recording) -> list[str]:
    rate = ["--rate", str(recording.rate)] if format_of(recording).bare else []
    return [*rate, "--highpass", str(recording.highpass or 0)] if recording.rate else []


def _quoted(*words: str | Path) -> str:
    """For this system's shell. A path must not be taken for an option."""
    texts = [
        f"./{word}" if isinstance(word, Path) and str(word)[0] == "-" else str(word)
        for word in words
    ]
    return subprocess.list2cmdline(texts) if os.name == "nt" else shlex.join(texts)
