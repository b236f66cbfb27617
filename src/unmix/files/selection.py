"""Choosing a recording's channels: those that the user asks for, or that a model was fitted on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from unmix.errors import InputError
from unmix.files.recording import Recording
from unmix.findings import listing


def select(
    recording: Recording, channels: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Recording:
    """Keep `channels` (or all), less `exclude`.

    Each entry is a comma-separated list of names, patterns (``EXG*``), positions from 0, and
    ranges of positions (``0-7``). A label that holds numbers becomes a channel if named in full.
    """
    if not channels and not exclude:
        return recording
    wanted = _expand(recording, channels) if channels else recording.names
    unwanted = set(_expand(recording, exclude))
    kept = [name for name in wanted if name not in unwanted]
    if not kept:
        raise InputError("No channels are left. Widen --channels, or narrow --exclude.")
    return _take(recording, kept)


def match(recording: Recording, channels: Sequence[str] | None, count: int) -> Recording:
    """Line a recording up with a model's `count` channels: by name where both have names."""
    if channels is not None:
        present = {*recording.names, *recording.labels}
        missing = [name for name in channels if name not in present]
        if not missing:
            return _take(recording, channels)
        if _are_given(channels) and _are_given(recording.names):
            raise InputError(
                f"The input lacks channels that the model needs: {listing(missing)}. "
                f"It has {listing(recording.names)}. Rename them, or fit a model without them."
            )
    if len(recording.names) != count:
        raise InputError(
            f"The model needs {count} channels, but the input has {len(recording.names)}. "
            "Give the same channels, in the same order, as when it was fitted."
        )
    return recording


def _are_given(names: Sequence[str]) -> bool:
    """Whether the user gave these names, as opposed to unmix numbering the channels."""
    return not all(re.fullmatch(r"channel-\d+", name) for name in names)


def _expand(recording: Recording, entries: Sequence[str]) -> tuple[str, ...]:
    known = {*recording.names, *recording.labels}
    found: list[str] = []
    for entry in entries:
        for term in [entry] if entry in known else map(str.strip, entry.split(",")):
            found += [term] if term in known else _look_up(term, recording.names)
    return tuple(dict.fromkeys(found))


def _look_up(term: str, names: Sequence[str]) -> Sequence[str]:
    if span := re.fullmatch(r"(\d+)(?:-(\d+))?", term):
        first, last = int(span[1]), int(span[2] or span[1])
        found = names[first : last + 1] if last < len(names) else []
    else:
        found = [name for name in names if fnmatchcase(name.casefold(), term.casefold())]
    if not found:
        raise InputError(
            f"No channel matches {term!r}. Give positions from 0 to {len(names) - 1}, "
            f"or names among: {listing(names)}."
        )
    return found


def _take(recording: Recording, names: Sequence[str]) -> Recording:
    if tuple(names) == recording.names:
        return recording
    columns = dict(zip(recording.names, recording.data.T, strict=True))
    labels = dict(recording.labels)
    for name in [name for name in names if name not in columns]:
        try:
            columns[name] = np.asarray(labels.pop(name).values).astype(np.float64)
        except ValueError as error:
            raise InputError(f"Column {name!r} holds text. Choose columns of numbers.") from error
    data = np.column_stack([columns[name] for name in names])
    return replace(recording, data=data, channels=tuple(names), labels=labels)
