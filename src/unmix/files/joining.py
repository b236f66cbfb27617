"""Several files as one recording."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from unmix.errors import InputError
from unmix.files.form import Form
from unmix.files.formats import format_of, read
from unmix.files.recording import Recording, distinct
from unmix.files.tape import columns


def read_channels(
    paths: Sequence[Path], channel_axis: int | None = None, variable: str | None = None
) -> Recording:
    """Read files that were recorded together, and put their channels side by side.

    A channel with a fault is refused only if `select` or `match` then chooses it.
    """
    return side_by_side(paths, read_alike(paths, channel_axis, variable))


def side_by_side(paths: Sequence[Path], parts: Sequence[Recording]) -> Recording:
    first = parts[0]
    if len(parts) == 1:
        return first
    if first.kind == "images":
        joined: Recording = format_of(first).module.join(paths, parts)
        return joined
    timed, rate = next(
        ((p, r.rate) for p, r in zip(paths, parts, strict=True) if r.rate), (None, None)
    )
    for path, part in zip(paths, parts, strict=True):
        if part.rate not in (None, rate):
            raise InputError(
                f"{timed} is sampled at {rate:g} Hz, but {path} at {part.rate:g} Hz. "
                "Channels must be recorded together: resample them to one rate."
            )
        if len(part.data) != len(first.data):
            raise InputError(
                f"{paths[0]} has {len(first.data):,} samples, but {path} has {len(part.data):,}. "
                "Channels must be recorded together: cut them to the same start and end."
            )
    masks = [part.valid for part in parts if part.valid is not None]
    named = all(part.channels for part in parts)
    recording = replace(
        first,
        rate=rate,
        form=Form(),
        data=columns([part.data for part in parts]),
        channels=distinct(name for part in parts for name in part.names) if named else None,
        notes=tuple(note for part in parts for note in part.notes),
        valid=np.all(masks, axis=0) if masks else None,
        breaks=tuple(sorted({row for part in parts for row in part.breaks})),
        companions=tuple(path for part in parts for path in part.companions),
    )
    faults = (part.faults.get(name) for part in parts for name in part.names)
    pairs = zip(recording.names, faults, strict=True)
    return replace(recording, faults={name: fault for name, fault in pairs if fault})


def read_alike(
    paths: Sequence[Path], channel_axis: int | None, variable: str | None
) -> list[Recording]:
    parts = [read(path, channel_axis, variable, keep_faults=True) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        if part.kind != parts[0].kind:
            raise InputError(
                f"{paths[0]} and {path} are different kinds of file. Give files of one kind."
            )
        if part is not parts[0] and part.companions and part.companions == parts[0].companions:
            raise InputError(f"{paths[0]} and {path} are one recording. Give only one of them.")
    return parts
