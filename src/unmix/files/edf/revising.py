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
)
from unmix.files.recording import Recording
from unmix.files.tape import Tape
from unmix.findings import listing


def revise(path: Path, recording: Recording, records: Records) -> list[str]:
    """In two passes, as a range must hold in every piece before the first is written."""
    held = [] if isinstance(recording.data, Tape) else list(_pieces(recording, records))
    extremes: dict[str, list[float]] = defaultdict(list)
    for *_, fresh in held or _pieces(recording, records):
        for name, values in fresh.items():
            extremes[name] += [values.min(), values.max()]
    reach = {name: np.array(ends) for name, ends in extremes.items()}
    kept, rate = {*recording.names, *recording.labels}, recording.rate or 0

    for number, (edf, originals, fresh) in enumerate(held or _pieces(recording, records)):
        widened = [n for n, old in originals.items() if n in reach and _exceeds(old, reach[n])]
        for name, old in originals.items():
            if name in widened:
                _widen(old, fresh.get(name, old.digital), reach[name])
            elif name in fresh:  # The range holds, to within rounding.
                old.digital[:] = np.rint(fresh[name]).clip(*old.digital_range)
        if new := [name for name in fresh if name not in originals]:
            edf.append_signals(
                [new_signal(type(edf), fresh[n], rate, reach[n], label=n) for n in new]
            )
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
    """Some records and their signals; the unrounded counts of changed ones, and values of new."""
    length = len(recording.data) // records.count
    for rows in recording.spans(length):
        edf = records.read(rows.start // length, rows.stop // length)
        (acquisition, samples), originals = from_recording(recording.rows(rows)), by_name(edf)
        fresh, names = {}, acquisition.info.ch_names
        for name, kind, row in zip(names, acquisition.types, samples, strict=True):
            if (old := originals.get(name)) is None:
                fresh[name] = row
            elif (change := change_to(row, old, kind)).any():
                fresh[name] = old.digital + change / _scale(old)[1]
        yield edf, originals, fresh


def _append(path: Path, edf: Any, count: int) -> None:
    with path.open("r+b") as file:
        file.seek(RECORD_COUNT.start)
        file.write(b"%-8d" % count)
        file.seek(0, 2)
        file.write(edf.to_bytes()[edf.bytes_in_header_record :])


def _scale(signal: Any) -> tuple[float, float]:
    """The value of a count of 0, and the step from one count to the next."""
    if not is_calibrated(signal):
        return 0, 1
    step = (signal.physical_max - signal.physical_min) / (signal.digital_max - signal.digital_min)
    return signal.physical_min - step * signal.digital_min, step


def _exceeds(signal: Any, counts: Floats) -> bool:
    return bool(
        round(counts.min()) < signal.digital_min or round(counts.max()) > signal.digital_max
    )


def _widen(signal: Any, counts: Floats, reach: Floats) -> None:
    zero, step = _scale(signal)
    values, ends = zero + step * counts, np.append(zero + step * reach, signal.physical_range)
    # edfio takes a new range only from the samples themselves.
    signal.update_data(np.resize(stated_range(ends), len(values)))
    signal.update_data(values.clip(*signal.physical_range), keep_physical_range=True)
