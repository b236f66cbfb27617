"""The files that hold a separation's results."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files.form import Form
from unmix.files.formats import FORMATS, format_of, format_to_write
from unmix.files.outputs import Outputs, Writers
from unmix.files.recording import Recording, numbered
from unmix.files.spreadsheets import inert
from unmix.files.tape import Tape, columns, too_long

OPEN_FILES = 128  # Half of what macOS allows a process.


def as_sources(recording: Recording, sources: NDArray[Any]) -> Recording:
    """The sources of a recording, with its rate and labels."""
    names = numbered("source", sources.shape[1])
    return replace(recording, data=sources, channels=names, faults={}, form=Form())


def one_file(path: Path, recording: Recording) -> Writers:
    """All channels in one file, of the format that its name gives.

    A PNG holds one picture, so for several ``x.png`` stands for ``x-0.png``, ``x-1.png`` and so on.
    """
    if path.suffix.lower() == ".png" and recording.picture and len(recording.names) > 1:
        stem = path.stem.replace("{", "{{").replace("}", "}}")
        return file_each(path.parent, stem + "-{}" + path.suffix, recording)
    family = format_to_write(path)
    if isinstance(recording.data, Tape) and not _goes_in_pieces(path, recording):
        if too_long(recording.data.size):
            raise InputError(
                f"{path} can only be written whole, and the recording is too long for the memory. "
                "Write .npy, .fif, .parquet, .csv or .wav, or give a larger --memory-limit."
            )
        recording = replace(recording, data=np.asarray(recording.data))
    return {path: partial(family.module.write, recording=recording)}


def _goes_in_pieces(path: Path, recording: Recording) -> bool:
    """EDF and BDF do only as a revision of the file that was read."""
    if (family := format_to_write(path)).kind == "edf":
        return bool(family.module.goes_in_pieces(path, recording))
    return path.name.lower().endswith(family.in_pieces)


def file_each(folder: Path, pattern: str, recording: Recording) -> Writers:
    """A file for each channel, with its number in place of the pattern's ``{}``.

    Sounds are written together, or a long recording would be gone through again for each.
    """
    family, count, writers = format_to_write(Path(pattern)), len(recording.names), Writers()
    step = OPEN_FILES if family.kind == "sound" else 1
    for numbers in (range(count)[first : first + step] for first in range(0, count, step)):
        part = replace(recording, data=columns([recording.data], numbers), channels=None)
        paths = tuple(folder / pattern.format(i) for i in numbers)
        writers[paths] = partial(family.module.write, recording=part)
    return writers


def earlier_sources(folder: Path, recording: Recording) -> list[Path]:
    """Where this recording's first source will go, and the files that later ones may replace."""
    pattern = _sources_name(recording)
    return sorted({folder / pattern.format(0), *_named_like(folder, pattern)})


def write_sources(
    folder: Path, sources: Recording, outputs: Outputs, beside: Writers | None = None
) -> list[Path]:
    """Write sources in their input's kind of file, together with the files `beside` them.

    With `force`, the sources that an earlier run left are then removed: those of this kind, and,
    if a model beside them is replaced, those of every kind.
    """
    pattern = _sources_name(sources)
    writers = (
        file_each(folder, pattern, sources)
        if "{}" in pattern
        else one_file(folder / pattern, sources)
    )
    writers |= beside or {}
    outdated = FORMATS if any(path.exists() for path in beside or ()) else [format_of(sources)]
    written, stale = outputs.write(writers), []
    for name in {family.sources for family in outdated} if outputs.force else ():
        for path in set(_named_like(folder, name)) - set(written):
            with suppress(InputError):  # It is damaged, or its format's extra is missing.
                if path.is_file() and format_to_write(path).module.is_ours(path):
                    stale.append(path)
    outputs.remove(stale)
    return written


def write_mixing(path: Path, mixing: NDArray[Any], channels: Sequence[str]) -> None:
    """Write a row for each channel and a column for each source."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["channel", *numbered("source", mixing.shape[1])])
        table.writerows([inert(n), *row] for n, row in zip(channels, mixing.tolist(), strict=True))


def _sources_name(recording: Recording) -> str:
    """Sources too long for their input's kind of file are an array. FIF holds only 2 GB."""
    name = format_of(recording).sources
    fits = recording.kind != "eeg" and _goes_in_pieces(Path(name), recording)
    return name if fits or not isinstance(recording.data, Tape) else "sources.npy"


def _named_like(folder: Path, pattern: str) -> list[Path]:
    name = re.escape(pattern).replace(r"\{\}", r"(0|[1-9]\d*)")
    return [path for path in folder.glob(pattern.format("*")) if re.fullmatch(name, path.name)]
