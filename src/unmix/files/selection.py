"""Choosing a recording's channels: those that the user asks for, or that a model was fitted on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from unmix.errors import InputError
from unmix.files.recording import Recording
from unmix.files.tape import columns
from unmix.findings import listing


def select(
    recording: Recording, channels: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Recording:
    """Keep `channels` (or all), less `exclude`.

    Each entry is a comma-separated list of names, patterns (``EXG*``), positions from 0, and
    ranges of either (``0-7``, ``F7:O2``). A label that holds numbers becomes a channel if it is
    named in full, or by a pattern that fits no channel.
    """
    wanted = expand(recording, channels) if channels else recording.names
    unwanted = set(expand(recording, exclude))
    kept = [name for name in wanted if name not in unwanted]
    if not kept:
        raise InputError("No channels are left. Widen --channels, or narrow --exclude.")
    return _take(recording, kept)


def match(recording: Recording, channels: Sequence[str] | None, count: int) -> Recording:
    """Line a recording up with a model's `count` channels: by name where both have names."""
    if channels is not None:
        found = [_by_name(recording, name) for name in channels]
        missing = [name for name, own in zip(channels, found, strict=True) if own is None]
        if not missing and len(set(found)) == count:
            return _take(recording, [name for name in found if name is not None])
        if _are_given(channels) and _are_given(recording.names):
            missing = missing or [name for name in channels if name not in found]
            raise InputError(
                f"The input lacks channels that the model needs: {listing(missing)}. "
                f"It has {listing(recording.names)}. Rename them, or fit a model without them."
            )
    if len(recording.names) != count:
        raise InputError(
            f"The model needs {count} channels, but the input has {len(recording.names)}. "
            "Give the same channels, in the same order, as when it was fitted."
        )
    return _take(recording, recording.names)


def put_back(whole: Recording, part: Recording) -> Recording:
    """`whole`, with new values in the channels that `select` or `match` took from it as `part`."""
    if part.names == whole.names:
        return replace(whole, data=part.data)
    labels = dict(whole.labels)
    for i, name in enumerate(part.names):
        if name not in whole.places:
            labels[name] = replace(labels[name], values=np.asarray(columns([part.data], [i]))[:, 0])
    places = _places(whole.names, among=(*whole.names, *part.names))
    return replace(whole, data=columns([whole.data, part.data], places), labels=labels)


def expand(recording: Recording, entries: Sequence[str]) -> tuple[str, ...]:
    """The names that `entries` stand for, each once."""
    found: list[str] = []
    for entry in entries:
        terms = [entry] if _by_name(recording, entry) else map(str.strip, entry.split(","))
        found += [name for term in terms if term for name in _look_up(recording, term)]
    return tuple(dict.fromkeys(found))


def _are_given(names: Sequence[str]) -> bool:
    """Whether the user gave these names, as opposed to unmix numbering the channels."""
    return not all(re.fullmatch(r"channel-\d+", name) for name in names)


def _by_name(recording: Recording, name: str) -> str | None:
    """The channel or label of this name, or the only one that differs from it just in case."""
    if name in recording.places or name in recording.labels:
        return name
    alike = [
        own for own in (*recording.names, *recording.labels) if own.casefold() == name.casefold()
    ]
    return alike[0] if len(alike) == 1 else None


def _look_up(recording: Recording, term: str) -> Sequence[str]:
    names = recording.names
    found = [own] if (own := _by_name(recording, term)) else _range(recording, term)
    for among in (names, recording.labels):
        found = found or [name for name in among if fnmatchcase(name.casefold(), term.casefold())]
    if not found:
        raise InputError(
            f"No channel matches {term!r}. Give positions from 0 to {len(names) - 1}, "
            f"or names among: {listing(names)}."
        )
    return found


def _range(recording: Recording, term: str) -> Sequence[str]:
    """The channels from one name or position to another, both included."""
    names = recording.names
    for mark in re.finditer("[-:]", term):
        first, last = (
            _by_name(recording, t.strip()) for t in (term[: mark.start()], term[mark.end() :])
        )
        if first in names and last in names:
            return names[names.index(first) : names.index(last) + 1]
    span = re.fullmatch(r"(\d+)(?: ?[-:] ?(\d+))?", term)
    if span and (end := int(span[2] or span[1])) < len(names):
        return names[int(span[1]) : end + 1]
    return ()


def _take(recording: Recording, names: Sequence[str]) -> Recording:
    for name in names:
        if name in recording.faults:
            raise InputError(recording.faults[name].message)
    if tuple(names) == recording.names:
        return recording
    promoted, labels = {}, dict(recording.labels)
    for name in [name for name in names if name not in recording.places]:
        try:
            promoted[name] = np.asarray(labels.pop(name).values).astype(np.float64)[:, None]
        except (TypeError, ValueError) as error:
            raise InputError(f"Column {name!r} holds text. Choose columns of numbers.") from error
    places = _places(names, among=(*recording.names, *promoted))
    data = columns([recording.data, *promoted.values()], places)
    return replace(recording, data=data, channels=tuple(names), labels=labels, faults={})


def _places(names: Sequence[str], among: Sequence[str]) -> list[int]:
    """Where each name is last found."""
    places = {name: i for i, name in enumerate(among)}
    return [places[name] for name in names]
