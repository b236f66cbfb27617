"""From an EDF or BDF file to a recording with one rate and no gaps."""

import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np

from unmix.blocks import Floats
from unmix.errors import InputError
from unmix.files.acquisition import Acquisition, as_recording, types_by_label
from unmix.files.edf.records import RECORD_COUNT, Records
from unmix.files.edf.signals import by_name, is_calibrated, samples_of, volts_of
from unmix.files.recording import Recording
from unmix.files.refusal import refusing
from unmix.files.tape import fetched
from unmix.findings import listing


def read(path: Path) -> Recording:
    """Read at the rate that most EEG signals have, and bring the others to it."""
    records, edf = opened(path)
    signals = by_name(edf)
    names, in_volts = list(signals), [volts_of(signal) for signal in signals.values()]
    types = [
        "misc" if kind == "eeg" and not volts and any(in_volts) else kind
        for kind, volts in zip(types_by_label(names), in_volts, strict=True)
    ]
    rates = [signal.sampling_frequency for signal in signals.values()]
    counts = Counter([r for r, kind in zip(rates, types, strict=True) if kind == "eeg"] or rates)
    rate = max(counts, key=lambda rate: (counts[rate], rate))
    length = round(edf.data_record_duration * rate)
    fetch = partial(_rows, records, types, length)
    samples = fetched(fetch, (records.count * length, len(names)), length)

    info = mne.create_info(names, rate, types)
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # It may be anonymised.
        info.set_meas_date(edf.startdatetime.replace(tzinfo=UTC))
    resampled = [name for name, own in zip(names, rates, strict=True) if own != rate]
    acquisition = Acquisition(info, _annotations(edf, rate), records=records)
    recording = as_recording("edf", samples, acquisition, resampled)
    note = f"Read at {rate:g} Hz; only EDF and BDF output keeps the rates of {listing(resampled)}."
    return replace(recording, notes=(note,) if resampled else ())


def opened(path: Path) -> tuple[Records, Any]:
    """A whole file's records, and its header and annotations as edfio has them."""
    damaged = "its header is cut short or damaged, or it is not EDF or BDF ({}). Copy it again."
    with refusing(damaged):
        records = Records.of(path)
        promised = max(int(records.header[RECORD_COUNT]), 1)  # -1 if the recorder did not know
        if records.count < promised:
            raise InputError(
                f"it is cut short: it has {records.count:,} of its {promised:,} data records. "
                "Copy it again."
            )
        edf = records.annotated()
        # Every range is parsed now, or edfio would take a bad one to mean uncalibrated samples.
        n_calibrated = sum(map(is_calibrated, edf.signals))
    if not n_calibrated:
        raise InputError("it holds annotations only, and no signals. Give the recording itself.")
    return records, edf


def _rows(records: Records, types: list[str], length: int, start: int, stop: int) -> Floats:
    """From records of this length, and one more, towards which slower signals are interpolated."""
    edf = records.read(start // length, (stop - 1) // length + 2)
    samples = np.empty((len(types), edf.num_data_records * length))
    for row, signal, kind in zip(samples, edf.signals, types, strict=True):
        samples_of(signal, kind, out=row)
    return samples.T[start % length :][: stop - start]


def _annotations(edf: Any, rate: float) -> Any:
    """On the clock of the samples: gaps between data records are closed, and marked."""
    length = edf.data_record_duration
    packed = starts = np.arange(edf.num_data_records) * length
    # edfio tells whether there are gaps, but has no public way to tell where.
    texts = [signal.digital for signal in edf._annotation_signals]
    for text in texts:  # It also gives up on all annotations if one letter is not UTF-8.
        legible = text.tobytes().decode(errors="surrogateescape").encode(errors="replace")
        text[:] = np.frombuffer(legible, np.uint8)
    with refusing("its annotations are damaged. Copy or export it again."):
        marks = edf.annotations
        if texts and edf.reserved.startswith("+D", len("EDF")):
            records = texts[0].reshape(len(starts), -1)
            starts = np.array([float(record.tobytes().split(b"\x14")[0]) for record in records])
            starts -= starts[0]

    def closed(times: list[float]) -> Floats:
        record = np.maximum(np.searchsorted(starts, times, side="right") - 1, 0)
        return np.asarray(packed[record] + np.minimum(times - starts[record], length))

    onsets = closed([mark.onset for mark in marks])
    ends = closed([mark.onset + (mark.duration or 0) for mark in marks])
    annotations = mne.Annotations(onsets, ends - onsets, [mark.text for mark in marks])
    for joint in packed[1:][np.abs(np.diff(starts) - length) > 1 / rate]:
        annotations.append(joint, 0, "EDGE boundary")
    return annotations
