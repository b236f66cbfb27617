"""What a mixture is made from: sources, and a room's responses to them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files.formats import read
from unmix.files.joining import read_alike, side_by_side
from unmix.files.recording import Recording
from unmix.files.selection import select
from unmix.files.tape import columns
from unmix.mixtures import level, resample


def read_sources(paths: Sequence[Path], variable: str | None = None) -> Recording:
    """Read signals to be mixed: centred, at unit variance, and padded to the longest.

    Each channel is a source, except that among several sounds or pictures each file is one.
    """
    parts = [_with_codes(part) for part in read_alike(paths, None, variable)]
    if parts[0].kind == "images":
        parts = [side_by_side(paths, parts)]
    rate = max((part.rate for part in parts if part.rate), default=None)
    notes = [note for part in parts for note in part.notes]
    signals = []
    for path, part in zip(paths, parts, strict=False):
        data = np.asarray(part.data)
        if part.kind == "sound" and len(parts) > 1 and data.shape[1] > 1:
            notes.append(f"Averaged the {data.shape[1]} channels of {path.name}.")
            data = data.mean(axis=1, keepdims=True)
        if rate and part.rate and part.rate != rate:
            if not (float(rate).is_integer() and float(part.rate).is_integer()):
                raise InputError(
                    f"{path} is not sampled at {rate:g} Hz as another is. Resample it."
                )
            notes.append(f"Resampled {path.name} from {part.rate:g} Hz to {rate:g} Hz.")
            data = resample(data, part.rate, rate)
        signals.append(level(data, [n if part.picture else f"{path}: {n}" for n in part.names]))
    length = max(map(len, signals))
    sources = columns(
        [np.pad(x, [(0, length - len(x)), (0, 0)]) if len(x) < length else x for x in signals]
    )
    labels = parts[0].labels if len(parts[0].data) == len(sources) else {}
    kind, picture = parts[0].kind, parts[0].picture
    return Recording(sources, kind, rate=rate, labels=labels, notes=tuple(notes), picture=picture)


def read_responses(paths: Sequence[Path], rate: float | None) -> list[NDArray[np.float64]]:
    """Read impulse responses, each of (n_taps, n_microphones), at the rate of the sources."""
    responses: list[NDArray[np.float64]] = []
    for path in paths:
        part = select(read(path))
        data = np.asarray(part.data, np.float64)
        if not (np.isfinite(data).all() and data.any()):
            raise InputError(f"{path} is silent or has missing values. Give an impulse response.")
        if responses and data.shape[1] != responses[0].shape[1]:
            raise InputError(
                f"{paths[0]} has {responses[0].shape[1]} channels, but {path} has {data.shape[1]}. "
                "Each response needs one channel for each microphone."
            )
        if rate and part.rate and part.rate != rate:
            data = resample(data, part.rate, rate) * part.rate / rate  # More taps, the same gain.
        responses.append(data)
    return responses


def _with_codes(part: Recording) -> Recording:
    """A column that only steps between a few levels cannot be a mixture, but may be a source."""
    wanted = {*part.names, *(name for name, label in part.labels.items() if label.role == "codes")}
    return select(part, [name for name in part.form.columns if name in wanted])
