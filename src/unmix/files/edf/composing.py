"""A new EDF or BDF file: from the other of the two, or from a recording in any format."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import edfio
import mne
import numpy as np

from unmix.blocks import Floats
from unmix.files.acquisition import Acquisition
from unmix.files.edf.signals import as_ascii, by_name, change_to, new_signal, values_of

DECIMALS = 6  # The header gives a number eight characters, and "0." takes two.
# Units for signals that come from other formats: MNE's code, then the name and the size.
UNITS = {107: ("uV", 1e-6), 112: ("fT", 1e-15), 201: ("fT/m", 1e-15)}
TRIGGER_CODES = 1 << 16  # All that EDF holds. Above these, BioSemi marks the start of an epoch.
TEXTS = ("label", "transducer_type", "physical_dimension", "prefiltering")


def converted(container: Any, acquisition: Acquisition, samples: Floats, notes: list[str]) -> Any:
    """From the file that was read, with its rates, units and texts."""
    info, edf = acquisition.info, acquisition.records.read(0, acquisition.records.count)
    originals, signals = by_name(edf), []
    for name, kind, values in zip(info.ch_names, acquisition.types, samples, strict=True):
        rate, texts = info["sfreq"], {"label": name}
        if old := originals.get(name):
            rate, texts = old.sampling_frequency, {field: getattr(old, field) for field in TEXTS}
            own = values_of(old, kind)
            own = own % TRIGGER_CODES if kind == "stim" and container is edfio.Edf else own
            values = own + change_to(values, old, kind)
        signals.append(new_signal(container, values, rate, values, **texts))
    new = _assemble(container, signals, edf.data_record_duration, acquisition)
    new.starttime = edf.starttime  # It is known even where the date is withheld.
    new.local_patient_identification = as_ascii(edf.local_patient_identification)
    new.local_recording_identification = as_ascii(edf.local_recording_identification)
    if not edf.is_continuous:
        notes.append("Closed the gaps between data records, and marked each as an EDGE boundary.")
    return new


def composed(container: Any, acquisition: Acquisition, samples: Floats, notes: list[str]) -> Any:
    """From a recording in another format."""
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
    for channel, kind, row in zip(info["chs"], acquisition.types, samples, strict=True):
        name, unit = ("", 1) if kind == "stim" else UNITS.get(channel["unit"], ("", 1))
        texts = {"label": channel["ch_name"], "physical_dimension": name}
        values = row / unit
        signals.append(new_signal(container, values, size / seconds, values, **texts))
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
