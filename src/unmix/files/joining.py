"""Several files as one recording."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from unmix.errors import InputError
from unmix.files.formats import read
from unmix.files.recording import Recording, distinct
from unmix.mixtures import level, resample


def read_channels(paths: Sequence[Path], channel_axis: int | None = None) -> Recording:
    """Read files that were recorded together, and put their channels side by side."""
    parts = _read_alike(paths, channel_axis)
    first = parts[0]
    if len(parts) == 1:
        return first
    for path, part in zip(paths, parts, strict=True):
        if part.rate != first.rate:
            raise InputError(
                f"{paths[0]} is sampled at {first.rate:g} Hz, but {path} at {part.rate:g} Hz. "
                "Channels must be recorded together: resample them to one rate."
            )
        if len(part.data) != len(first.data):
            raise InputError(
                f"{paths[0]} has {len(first.data):,} samples, but {path} has {len(part.data):,}. "
                "Channels must be recorded together: cut them to the same start and end."
            )
    named = all(part.channels for part in parts)
    return replace(
        first,
        data=np.hstack([part.data for part in parts]),
        channels=distinct(name for part in parts for name in part.names) if named else None,
        notes=tuple(note for part in parts for note in part.notes),
    )


def read_sources(paths: Sequence[Path]) -> Recording:
    """Read signals to be mixed: centred, at unit variance, and padded to the longest.

    Each channel is a source, except that among several sound files each file is one.
    """
    parts = _read_alike(paths, None)
    rate = max((part.rate for part in parts if part.rate), default=None)
    notes = [note for part in parts for note in part.notes]
    signals = []
    for path, part in zip(paths, parts, strict=True):
        data = part.data
        if part.kind == "sound" and len(parts) > 1 and data.shape[1] > 1:
            notes.append(f"Averaged the {data.shape[1]} channels of {path.name}.")
            data = data.mean(axis=1, keepdims=True)
        if rate and part.rate and part.rate != rate:
            notes.append(f"Resampled {path.name} from {part.rate:g} Hz to {rate:g} Hz.")
            data = resample(data, part.rate, rate)
        for name, signal in zip(part.names, data.T, strict=False):
            signals.append(level(signal, name=f"{path}: {name}"))
    sources = np.zeros((max(map(len, signals)), len(signals)))
    for column, signal in zip(sources.T, signals, strict=True):
        column[: len(signal)] = signal
    labels = parts[0].labels if len(parts[0].data) == len(sources) else {}
    return Recording(sources, parts[0].kind, rate=rate, labels=labels, notes=tuple(notes))


def _read_alike(paths: Sequence[Path], channel_axis: int | None) -> list[Recording]:
    parts = [read(path, channel_axis) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        if part.kind != parts[0].kind:
            raise InputError(
                f"{paths[0]} and {path} are different kinds of file. Give files of one kind."
            )
    return parts
