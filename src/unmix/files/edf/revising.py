"""The file that was read, with the samples that changed and the signals that came or went."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from unmix.blocks import Floats
from unmix.files.acquisition import from_recording
from unmix.files.edf.records import RECORD_COUNT, Records
from unmix.files.edf.signals import (
    by_name,
    change_to,
    is_calibrated,
    new_signal,
    stated_range,
    values_of,
)
from unmix.files.recording import Recording
from unmix.files.tape import Tape
from unmix.findings import listing


def revise(path: Path, recording: Recording, records: Records) -> list[str]:
    """In two passes, as a range must hold in every piece before the first is written."""
    held = [] if isinstance(recording.data, Tape) else list(_pieces(recording, records))
    extremes: dict[str, list[float]] = defaultdict(list)
    for _, originals, changes in held or _pieces(recording, records):
        for name, change in changes.items():
            values = change + _physical(originals[name]) if name in originals else change
            extremes[name] += [values.min(), values.max()]
    reach = {name: np.array(ends) for name, ends in extremes.items()}
    kept, rate = {*recording.names, *recording.labels}, recording.rate or 0

    for number, (edf, originals, changes) in enumerate(held or _pieces(recording, records)):
        widened = [name for name in reach if _exceeds(originals.get(name), reach[name])]
        for name, signal in originals.items():
            if name in widened:
                _widen(signal, _physical(signal) + changes.get(name, 0), reach[name])
            elif name in changes:
                _add(signal, changes[name])
        if new := [name for name in changes if name not in originals]:
            made = [new_signal(type(edf), changes[n], rate, reach[n], label=n) for n in new]
            edf.append_signals(made)
        edf.drop_signals([i for i, name in enumerate(originals) if name not in kept])
        if number:
            _append(path, edf, records.count)
        else:
            edf.write(path)
    note = f"Widened the range of {listing(widened)}, so that nothing is clipped."
    return [note] if widened else []


def _pieces(
    recording: Recording, records: Records
) -> Iterator[tuple[Any, dict[str, Any], dict[str, Floats]]]:
    """Some records, their signals, and what to add to those that differ or are new."""
    length = len(recording.data) // records.count
    for rows in recording.spans(length):
        edf = records.read(rows.start // length, rows.stop // length)
        (acquisition, samples), originals = from_recording(recording.rows(rows)), by_name(edf)
        names, types, changes = acquisition.info.ch_names, acquisition.types, {}
        for name, kind, row in zip(names, types, samples, strict=True):
            change = change_to(row, originals[name], kind) if name in originals else row
            if name not in originals or change.any():
                changes[name] = change
        yield edf, originals, changes


def _append(path: Path, edf: Any, count: int) -> None:
    with path.open("r+b") as file:
        file.seek(RECORD_COUNT.start)
        file.write(b"%-8d" % count)
        file.seek(0, 2)
        file.write(edf.to_bytes()[edf.bytes_in_header_record :])


def _physical(signal: Any) -> Floats:
    return values_of(signal, "misc")


def _scale(signal: Any) -> tuple[float, float, float]:
    """The values of the least and the greatest count, and the step from one count to the next."""
    if not is_calibrated(signal):
        return signal.digital_min, signal.digital_max, 1
    low, high = signal.physical_range
    return low, high, (high - low) / (signal.digital_max - signal.digital_min)


def _exceeds(signal: Any, values: Floats) -> bool:
    if signal is None:
        return False
    *ends, step = _scale(signal)
    return bool(max(min(ends) - values.min(), values.max() - max(ends)) > abs(step) / 2)


def _add(signal: Any, change: Floats) -> None:
    counts = np.rint(signal.digital + change / _scale(signal)[2])
    signal.digital[:] = counts.clip(*signal.digital_range)  # It holds, to within rounding.


def _widen(signal: Any, values: Floats, reach: Floats) -> None:
    # edfio takes a new range only from the samples themselves.
    ends = stated_range(np.append(reach, signal.physical_range))
    signal.update_data(np.resize(ends, len(values)))
    signal.update_data(values.clip(*signal.physical_range), keep_physical_range=True)
