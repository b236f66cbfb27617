"""FIF, EEGLAB and BrainVision files, through MNE."""

import io
import re
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mne

from unmix.errors import InputError
from unmix.files.acquisition import Acquisition, as_recording, from_recording
from unmix.files.recording import Recording
from unmix.files.refusal import refusing
from unmix.files.tape import fetched

HEADER_OF = {".fdt": ".set", ".eeg": ".vhdr", ".vmrk": ".vhdr"}
# MNE reads what is left of a truncated file, with no more than one of these warnings.
CUT_SHORT = r"Invalid tag|tag directory missing|could not be read"
MARKERS_PAST_END = r"Omitted \d+ annotation"
NOT_CONTINUOUS = r"No raw data in|The number of trials is"  # Its errors for FIF and for EEGLAB.
BRAINVISION_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}
# MNE spreads more than 2 GB over several files. This leaves room for the header and the tags.
FIF_CAPACITY = 2_000_000_000
BUFFER = 8192  # Samples to write at a time.
HEADER_BYTES = 4096  # In a file of sources, the first channel is described within these.


def read(path: Path) -> Recording:
    """Read a continuous recording, given any of its files."""
    header = path.with_suffix(HEADER_OF.get(path.suffix.lower(), path.suffix))
    if not header.exists():
        raise InputError(f"it cannot be read without {header.name}. Put the two in one folder.")
    if header.suffix.lower() not in (header.suffix, ".fif"):
        raise InputError(f"MNE reads {header.suffix} only in lower case. Rename the file.")
    with (
        refusing("it is cut short or damaged ({}). Copy it again, or save it as continuous data."),
        refusing("a file that goes with it is missing ({}). Copy it too.", FileNotFoundError),
        warnings.catch_warnings(record=True, action="always") as caught,
        redirect_stdout(io.StringIO()),  # MNE may repeat its warnings there, among the results.
    ):
        raw = _continuous(header)
        samples = fetched(partial(_rows, raw), (int(raw.n_times), len(raw.ch_names)))
    doubts = " ".join(str(warning.message) for warning in caught)
    is_brainvision = header.suffix.lower() == ".vhdr"
    if re.search(CUT_SHORT, doubts) or (is_brainvision and _lacks_samples(header, raw, doubts)):
        raise InputError("it is cut short: samples are missing from its end. Copy it again.")

    marks = raw.annotations
    annotations = mne.Annotations(
        marks.onset - raw.first_time,
        marks.duration,
        marks.description,
        ch_names=marks.ch_names,
        extras=marks.extras,
    )
    double = isinstance(raw, mne.io.Raw) and raw.orig_format in ("double", "int")
    recording = as_recording(
        "eeg", samples, Acquisition(raw.info, annotations, raw.first_samp, double)
    )
    return replace(recording, companions=(header, *map(Path, raw.filenames)))


def _continuous(header: Path) -> Any:
    try:
        return mne.io.read_raw(header.absolute(), verbose="warning")
    except (ValueError, TypeError, RuntimeError) as error:
        if not re.search(NOT_CONTINUOUS, str(error)):
            raise
        raise InputError(
            "it holds no continuous recording, and may be cut into epochs. Give the "
            "recording that they came from or, in Python, fit them with unmix.mne.fit_ica."
        ) from error


def _rows(raw: Any, start: int, stop: int) -> Any:
    return raw.get_data(start=start, stop=stop).T


def _lacks_samples(header: Path, raw: Any, doubts: str) -> bool:
    """MNE takes a BrainVision recording's length from the size of its file, unchecked."""
    fields = dict(re.findall(r"^(\w+)=(\w+)", header.read_text("latin-1"), re.MULTILINE))
    frame = BRAINVISION_BYTES.get(fields.get("BinaryFormat", ""), 0) * len(raw.ch_names)
    return bool(
        int(fields.get("DataPoints", 0)) > raw.n_times
        or (frame and Path(raw.filenames[0]).stat().st_size % frame)
        or re.search(MARKERS_PAST_END, doubts)
    )


class _Unread(mne.io.BaseRaw):  # type: ignore[misc]
    """A recording from which MNE takes a buffer at a time."""

    def __init__(self, recording: Recording, acquisition: Acquisition) -> None:
        first = acquisition.first_sample
        super().__init__(
            acquisition.info,
            first_samps=[first],
            last_samps=[first + len(recording.data) - 1],
            raw_extras=[{"recording": recording, "first": first}],
            buffer_size_sec=max(1, BUFFER / acquisition.info["sfreq"]),
        )

    def _read_segment_file(
        self, data: Any, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any
    ) -> None:
        recording, first = (self._raw_extras[fi][key] for key in ("recording", "first"))
        data[:] = from_recording(recording.rows(slice(start - first, stop - first)))[1][idx]


def write(path: Path, recording: Recording) -> None:
    """Write FIF, in floating point."""
    acquisition = from_recording(recording.rows(slice(1)))[0]
    n_values = len(recording.data) * acquisition.info["nchan"]
    if n_values * (8 if acquisition.double else 4) > FIF_CAPACITY:
        raise InputError("One FIF file holds 2 GB, and this is more. Write .bdf or .npy.")
    with mne.use_log_level("error"):
        raw = _Unread(recording, acquisition)
        raw.set_annotations(acquisition.annotations)
        raw.save(path, fmt="double" if acquisition.double else "single")


def is_ours(path: Path) -> bool:
    """Whether this file's first channel has the name that unmix gives to a source."""
    with path.open("rb") as file:
        return b"source-0\0" in file.read(HEADER_BYTES)
