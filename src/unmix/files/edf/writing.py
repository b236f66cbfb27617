"""To an EDF or BDF file: the one that was read, revised, or else a new one."""

import math
import unicodedata
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import MAX_PREC, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from pathlib import Path
from typing import Any

import edfio
import mne
import numpy as np

from unmix.errors import InputError
from unmix.files.acquisition import Acquisition, from_recording
from unmix.files.edf.reading import (
    Floats,
    load,
    names_of,
    parse,
    samples_of,
    stretch,
    unit_of,
    values_of,
)
from unmix.files.edf.records import BDF_MARK, RECORD_COUNT, Records
from unmix.files.recording import Recording
from unmix.files.tape import Tape
from unmix.findings import listing

DECIMALS = 6  # The header gives a number eight characters, and "0." takes two.
# Units for signals that come from other formats: MNE's code, then the name and the size.
UNITS = {107: ("uV", 1e-6), 112: ("fT", 1e-15), 201: ("fT/m", 1e-15)}
# A range is stated in whole steps of this, as edfio cannot fit an exponent into the header.
RANGE_STEP = Decimal("0.0001")
TRIGGER_CODES = 1 << 16  # All that EDF holds. Above these, BioSemi marks the start of an epoch.


def write(path: Path, recording: Recording) -> list[str]:
    """Write EDF or BDF, by the name. No sample is ever clipped."""
    notes: list[str] = []
    container: Any = edfio.Bdf if path.suffix.lower() == ".bdf" else edfio.Edf
    try:
        if isinstance(recording.data, Tape):
            return _write_long(path, container, recording, recording.data)
        acquisition, samples = _finite(recording)
        if acquisition.edf is None:
            edf = _compose(container, acquisition, samples, notes)
        else:
            edf = _revise(container, load(acquisition.edf), acquisition, samples, notes)
    except InputError:
        raise
    except (ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"This does not fit an EDF or BDF header ({error}). Write .fif."
        ) from error
    edf.write(path)
    return notes


def revises(path: Path, recording: Recording) -> bool:
    """Whether this file would have the same size of sample as the one that was read."""
    return _records(recording).header.startswith(BDF_MARK) == (path.suffix.lower() == ".bdf")


def _records(recording: Recording) -> Records:
    origin: Any = recording.origin
    return Records.of(origin.edf)


def _finite(recording: Recording) -> tuple[Acquisition, Floats]:
    acquisition, samples = from_recording(recording)
    if not np.isfinite(samples).all():
        raise InputError("EDF and BDF cannot hold missing values. Write .fif, .npy or .csv.")
    return acquisition, samples


def _write_long(path: Path, container: Any, recording: Recording, tape: Tape) -> list[str]:
    """Revise the file that was read a few records at a time, once the ranges are known."""
    pieces = (_finite(piece)[1] for piece in recording.pieces())
    extremes = np.hstack([np.column_stack([x.min(axis=1), x.max(axis=1)]) for x in pieces])
    records = _records(recording)
    length, notes = len(tape) // records.count, list[str]()
    with path.open("wb") as file:
        for rows in tape.pieces(length):
            edf = parse(records.excerpt(rows.start // length, rows.stop // length), records.header)
            edf = _revise(container, edf, *_finite(recording.rows(rows)), notes, extremes)
            content = bytearray(edf.to_bytes())
            content[RECORD_COUNT] = b"%-8d" % records.count
            file.write(content[edf.bytes_in_header_record if rows.start else 0 :])
    return notes[:1]


def _revise(
    container: Any,
    edf: Any,
    acquisition: Acquisition,
    samples: Floats,
    notes: list[str],
    extremes: Floats | None = None,
) -> Any:
    """The file that was read, with the samples that changed and the signals that came or went.

    If it is a piece of one, the ranges follow from each channel's `extremes` in all the pieces.
    """
    info, same = acquisition.info, isinstance(edf, container)
    originals = dict(zip(names_of(edf), edf.signals, strict=True))
    made, widened = [], []
    for i, (name, kind) in enumerate(zip(info.ch_names, info.get_channel_types(), strict=True)):
        old, row, reach = originals.get(name), samples[i], None if extremes is None else extremes[i]
        if old is None:
            made.append(_signal(container, row, info["sfreq"], reach, label=name))
            continue
        values = values_of(old, kind)
        change = stretch(row - samples_of(old, kind, len(row)), len(values)) / unit_of(old, kind)
        if not same:
            if kind == "stim" and container is edfio.Edf:
                values = values % TRIGGER_CODES
            fields = ("label", "transducer_type", "physical_dimension", "prefiltering")
            texts = {field: getattr(old, field) for field in fields}
            made.append(_signal(container, values + change, old.sampling_frequency, None, **texts))
        elif reach is not None and kind != "stim" and _exceeds(old, reach / unit_of(old, kind)):
            _widen(old, values + change, reach / unit_of(old, kind))
            widened.append(name)
        elif change.any() and not _store(old, change, clip=reach is not None):
            widened.append(name)
    if widened:
        notes.append(f"Widened the range of {listing(widened)}, so that nothing is clipped.")
    if same:
        if made:
            edf.append_signals(made)
        edf.drop_signals([i for i, name in enumerate(originals) if name not in info.ch_names])
        return edf
    converted = _assemble(container, made, edf.data_record_duration, acquisition)
    converted.starttime = edf.starttime  # It is known even where the date is withheld.
    converted.local_patient_identification = _ascii(edf.local_patient_identification)
    converted.local_recording_identification = _ascii(edf.local_recording_identification)
    if not edf.is_continuous:
        notes.append("Closed the gaps between data records, and marked each as an EDGE boundary.")
    return converted


def _exceeds(signal: Any, values: Floats) -> bool:
    low, high = sorted(signal.physical_range)
    slack = (high - low) / (signal.digital_max - signal.digital_min) / 2
    return bool(low < high and (values.min() < low - slack or values.max() > high + slack))


def _store(signal: Any, change: Floats, clip: bool) -> bool:
    """Add `change` to a signal, and tell whether its range could stay as it was.

    With `clip`, the range is known to hold, to within rounding.
    """
    low, high = signal.physical_range
    steps = signal.digital_max - signal.digital_min
    counts = np.rint(signal.digital + change * (steps / (high - low) if high != low else 1))
    counts = counts.clip(*signal.digital_range) if clip else counts
    if signal.digital_min <= counts.min() and counts.max() <= signal.digital_max:
        signal.digital[:] = counts
        return True
    values = signal.data + change
    _widen(signal, values, values)
    return False


def _widen(signal: Any, values: Floats, reach: Floats) -> None:
    # edfio takes a new range only from the samples themselves.
    signal.update_data(np.resize(_range(np.append(reach, signal.physical_range)), len(values)))
    signal.update_data(values.clip(*signal.physical_range), keep_physical_range=True)


def _compose(container: Any, acquisition: Acquisition, samples: Floats, notes: list[str]) -> Any:
    """A new file, for a recording from another format."""
    info, n = acquisition.info, samples.shape[1]
    size, seconds = _record(n, info["sfreq"])
    if padding := -n % size:
        samples = np.pad(samples, [(0, 0), (0, padding)], "edge")
        filler = mne.Annotations(n / info["sfreq"], padding / info["sfreq"], "BAD_ACQ_SKIP")
        acquisition = replace(acquisition, annotations=acquisition.annotations + filler)
        notes.append(f"Filled the last data record with {padding} samples, marked BAD_ACQ_SKIP.")
    if not math.isclose(size / seconds, info["sfreq"]):
        notes.append(f"The header can only state the rate as {size / seconds:.9g} Hz.")
    signals = []
    for channel, kind, row in zip(info["chs"], info.get_channel_types(), samples, strict=True):
        name, unit = ("", 1) if kind == "stim" else UNITS.get(channel["unit"], ("", 1))
        texts = {"label": channel["ch_name"], "physical_dimension": name}
        signals.append(_signal(container, row / unit, size / seconds, None, **texts))
    if info["bads"] or info["projs"] or info["dig"]:
        notes.append(
            "Sensor positions, projectors and the list of bad channels survive only in FIF."
        )
    return _assemble(container, signals, seconds, acquisition)


def _record(n: int, rate: float) -> tuple[int, float]:
    """Samples and seconds in a data record: a second at most, unless the rate needs more.

    The header must state its length exactly, and whole records should hold all `n` samples.
    """

    def seconds(size: int) -> float:
        return round(size / rate, DECIMALS)

    def flaws(size: int) -> tuple[bool, int, int]:
        return not math.isclose(seconds(size) * rate, size), -n % size, -size

    if rate > 10**DECIMALS:
        raise ValueError(f"a rate of {rate:g} Hz is too high")
    size = min(range(math.ceil(rate / 100), math.ceil(rate) + 1), key=flaws)
    return size, seconds(size)


def _signal(container: Any, values: Floats, rate: float, reach: Floats | None, **texts: str) -> Any:
    """A signal over the format's whole digital range. Whole numbers that fit it stay exact.

    The range is that of the values, or that of `reach` if they are only some.
    """
    reach = values if reach is None else reach
    kind, top = (edfio.BdfSignal, 1 << 23) if container is edfio.Bdf else (edfio.EdfSignal, 1 << 15)
    low, high = _range(reach)
    if 0 < np.ptp(reach) < float(RANGE_STEP) / 100:
        raise ValueError(f"the values of {texts['label']} are too small")
    digital = (-top, top - 1)
    if high - low < 2 * top and not (reach % 1).any():
        digital = (
            (int(low), int(high)) if -top <= low < high < top else (-top, int(high - low) - top)
        )
    fields: dict[str, Any] = {field: _ascii(text) for field, text in texts.items()}
    values = values.clip(low, high)  # A piece read again may differ in its last digit.
    return kind(values, rate, physical_range=(low, high), digital_range=digital, **fields)


def _range(values: Floats) -> tuple[float, float]:
    low, high = (
        float(Decimal(edge).quantize(RANGE_STEP, way, Context(prec=MAX_PREC)))
        for edge, way in [(values.min(), ROUND_FLOOR), (values.max(), ROUND_CEILING)]
    )
    return low, high if high > low else low + 1


def _assemble(container: Any, signals: list[Any], seconds: float, acquisition: Acquisition) -> Any:
    start: datetime | None = acquisition.info["meas_date"]
    if start:
        start += timedelta(seconds=acquisition.first_sample / acquisition.info["sfreq"])
    return container(
        signals,
        recording=edfio.Recording(startdate=start and start.date()),
        starttime=start and start.time(),
        data_record_duration=seconds,
        annotations=[
            edfio.EdfAnnotation(mark["onset"], mark["duration"] or None, mark["description"])
            for mark in acquisition.annotations
        ],
    )


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text.replace("µ", "u")).encode("ascii", "ignore").decode()
