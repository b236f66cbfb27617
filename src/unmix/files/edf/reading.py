"""From an EDF or BDF file to a recording with one rate and no gaps."""

import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import mne
import numpy as np
from numpy.typing import NDArray

from unmix.blocks.disk import PIECE_BYTES
from unmix.errors import InputError
from unmix.files.acquisition import Acquisition, as_recording, types_by_label
from unmix.files.edf.records import BDF_MARK, RECORD_COUNT, Records
from unmix.files.recording import Recording, distinct
from unmix.files.tape import Tape, too_long
from unmix.findings import listing

Floats = NDArray[np.float64]

# The header is ASCII by the standard and Latin-1 in practice, where a Greek mu shows as two signs.
VOLTS = {"v": 1.0, "mv": 1e-3, "nv": 1e-9} | dict.fromkeys(("uv", "µv", "âµv", "î¼v"), 1e-6)
EVENT_CODES = 1 << 17  # As in MNE. BioSemi keeps the amplifier's state in the bits above these.


def read(path: Path, channel_axis: int | None) -> Recording:
    """Read at the rate that most EEG signals have, and bring the others to it."""
    if channel_axis == 0:
        raise InputError("an EEG file names its own channels. Leave out --channel-axis.")
    long = _long(path)
    edf = load(path, long)
    signals = edf.signals
    names = names_of(edf)
    in_volts = [signal.physical_dimension.strip().lower() in VOLTS for signal in signals]
    types = [
        "misc" if kind == "eeg" and any(in_volts) and not volts else kind
        for kind, volts in zip(types_by_label(names), in_volts, strict=True)
    ]
    rates = [signal.sampling_frequency for signal in signals]
    counts = Counter([r for r, kind in zip(rates, types, strict=True) if kind == "eeg"] or rates)
    rate = max(counts, key=lambda rate: (counts[rate], rate))
    if long:
        length = round(edf.data_record_duration * rate)
        fetch = partial(_rows, long, types, length)
        samples: Any = Tape.reading(fetch, (long.count * length, len(signals)), float, length)
    else:
        samples = _samples(edf, types, round(edf.duration * rate))

    info = mne.create_info(list(names), rate, types)
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # It may be anonymised.
        info.set_meas_date(edf.startdatetime.replace(tzinfo=UTC))
    resampled = [name for name, own in zip(names, rates, strict=True) if own != rate]
    acquisition = Acquisition(info, _annotations(edf, rate), edf=path)
    recording = as_recording("edf", samples, acquisition, resampled)
    note = f"Read at {rate:g} Hz; only EDF and BDF output keeps the rates of {listing(resampled)}."
    return replace(recording, notes=(note,) if resampled else ())


def _long(path: Path) -> Records | None:
    with suppress(ValueError, ZeroDivisionError):  # `load` says what is wrong with a header.
        records = Records.of(path)
        return records if too_long(records.count * records.n_values) else None
    return None


def _samples(edf: Any, types: list[str], n: int) -> Floats:
    samples = np.empty((len(types), n))
    for row, signal, kind in zip(samples, edf.signals, types, strict=True):
        row[:] = samples_of(signal, kind, n)
    return samples.T


def _rows(records: Records, types: list[str], length: int, start: int, stop: int) -> Floats:
    """From records of this length, and one more, towards which slower signals are interpolated."""
    first, last = start // length, min((stop - 1) // length + 2, records.count)
    edf = parse(records.excerpt(first, last), records.header)
    return _samples(edf, types, (last - first) * length)[start % length :][: stop - start]


def parse(source: Path | bytes, header: bytes) -> Any:
    reader = edfio.read_bdf if header.startswith(BDF_MARK) else edfio.read_edf
    return reader(source, header_encoding="latin-1")


def _outline(records: Records) -> Any:
    """All the file's annotations, with only its first record of samples."""
    edf, step = parse(records.excerpt(0, 1), records.header), -(-PIECE_BYTES // records.n_bytes)
    firsts = range(0, records.count if edf._annotation_signals else 0, step)
    pieces = (parse(records.excerpt(first, first + step), records.header) for first in firsts)
    texts = [[signal.digital for signal in piece._annotation_signals] for piece in pieces]
    for signal, parts in zip(edf._annotation_signals, zip(*texts, strict=True), strict=True):
        signal._digital = np.concatenate(parts)
    edf._set_num_data_records(records.count)
    return edf


def load(path: Path, long: Records | None = None) -> Any:
    with path.open("rb") as file:
        header = file.read(RECORD_COUNT.stop)
    try:
        with warnings.catch_warnings(action="ignore"):
            edf = _outline(long) if long else parse(path, header)
        promised = int(header[RECORD_COUNT])  # -1 if the recorder did not know
        # edfio would take a range that it cannot parse to mean uncalibrated samples.
        blank = [
            s.label for s in edf.signals if not np.ptp(s.physical_range) * np.ptp(s.digital_range)
        ]
    except (ValueError, ArithmeticError, LookupError, UnboundLocalError) as error:
        raise InputError(
            f"its header is cut short or damaged, or it is not EDF or BDF ({error}). Copy it again."
        ) from error
    if edf.num_data_records < max(promised, 1):
        raise InputError(
            f"it is cut short: it has {edf.num_data_records:,} of its {max(promised, 1):,} "
            "data records. Copy it again."
        )
    if len(blank) == len(edf.signals):
        raise InputError("it holds annotations only, and no signals. Give the recording itself.")
    return edf


def names_of(edf: Any) -> tuple[str, ...]:
    return distinct(label.strip() or f"channel-{i}" for i, label in enumerate(edf.labels))


def unit_of(signal: Any, kind: str) -> float:
    return 1.0 if kind == "stim" else VOLTS.get(signal.physical_dimension.strip().lower(), 1.0)


def values_of(signal: Any, kind: str) -> Floats:
    """In the signal's own unit. BioSemi's triggers are bits, whatever range the header gives."""
    if kind == "stim" and isinstance(signal, edfio.BdfSignal):
        return np.asarray(signal.digital % EVENT_CODES, float)
    with warnings.catch_warnings(action="ignore"):  # With no range, the counts are the values.
        return np.asarray(signal.data)


def samples_of(signal: Any, kind: str, n: int) -> Floats:
    """`n` samples over the signal's whole length, in SI units."""
    values = values_of(signal, kind)
    if kind == "stim":  # Halfway between two codes is no code.
        return values[np.arange(n) * len(values) // n]
    return stretch(values * unit_of(signal, kind), n)


def stretch(values: Floats, n: int) -> Floats:
    if len(values) == n:
        return values
    return np.interp(np.arange(n) * len(values) / n, np.arange(len(values)), values)


def _annotations(edf: Any, rate: float) -> Any:
    """On the clock of the samples: gaps between data records are closed, and marked."""
    length = edf.data_record_duration
    packed = starts = np.arange(edf.num_data_records) * length
    # edfio tells whether there are gaps, but has no public way to tell where.
    texts = [signal.digital for signal in edf._annotation_signals]
    for text in texts:  # It also gives up on all annotations if one letter is not UTF-8.
        legible = text.tobytes().decode(errors="surrogateescape").encode(errors="replace")
        text[:] = np.frombuffer(legible, np.uint8)
    try:
        marks = edf.annotations
        if texts and edf.reserved.startswith("+D", len("EDF")):
            records = texts[0].reshape(len(starts), -1)
            starts = np.array([float(record.tobytes().split(b"\x14")[0]) for record in records])
            starts -= starts[0]
    except (ValueError, IndexError) as error:
        raise InputError("its annotations are damaged. Copy or export it again.") from error

    def closed(times: list[float]) -> Floats:
        record = np.maximum(np.searchsorted(starts, times, side="right") - 1, 0)
        return np.asarray(packed[record] + np.minimum(times - starts[record], length))

    onsets = closed([mark.onset for mark in marks])
    ends = closed([mark.onset + (mark.duration or 0) for mark in marks])
    annotations = mne.Annotations(onsets, ends - onsets, [mark.text for mark in marks])
    for joint in packed[1:][np.abs(np.diff(starts) - length) > 1 / rate]:
        annotations.append(joint, 0, "EDGE boundary")
    return annotations
