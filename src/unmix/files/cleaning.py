"""A recording less some components, with all else in it as it was."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from unmix.audio.result import AudioSeparation
from unmix.errors import SeparationWarning
from unmix.files.formats import format_to_write
from unmix.files.recording import Recording
from unmix.files.selection import put_back, select
from unmix.files.tape import Tape, as_blocks, as_data
from unmix.findings import listing
from unmix.separation import Separation

EEG = ("edf", "eeg")
# Artefacts in a long recording are judged on this many stretches, with this many values in all.
N_STRETCHES, EXCERPT_VALUES = 8, 1 << 22


def without(
    whole: Recording,
    fitted: Recording,
    result: Separation | AudioSeparation,
    components: Sequence[int],
) -> Recording:
    """Take components out of the channels that were `fitted`, and put those back in the `whole`."""
    whole = replace(whole, cleaned=True, notes=())
    if not components:
        return whole
    if isinstance(result, AudioSeparation):
        data = as_data(result.without(as_blocks(fitted.data), components))
        return put_back(whole, replace(fitted, data=data))
    with warnings.catch_warnings(record=True, action="always", category=SeparationWarning) as said:
        data = result.remove(fitted.data, components)
    notes = tuple(str(warning.message) for warning in said)
    return replace(put_back(whole, replace(fitted, data=data)), notes=notes)


def excerpt(recording: Recording) -> Recording:
    """Stretches from all through a recording that is too long to hold, or else the whole."""
    n = len(recording.data)
    length = EXCERPT_VALUES // (N_STRETCHES * (len(recording.names) + len(recording.labels)))
    if not isinstance(recording.data, Tape):
        return recording
    good = np.ones(n, bool) if recording.valid is None else recording.valid
    starts = np.arange(N_STRETCHES) * (n // N_STRETCHES)
    starts = np.array([start + good[start:].argmax() for start in starts])
    rows = np.unique(np.minimum(starts[:, None] + np.arange(max(length, 1)), n - 1))
    joints = np.flatnonzero((np.diff(rows) > 1) | np.isin(rows[1:], recording.breaks)) + 1
    runs = [slice(run[0], run[-1] + 1) for run in np.split(rows, joints)]
    return replace(
        recording,
        data=np.concatenate([recording.data[run] for run in runs]),
        labels={
            name: replace(label, values=np.concatenate([label.values[run] for run in runs]))
            for name, label in recording.labels.items()
        },
        valid=good[rows],
        breaks=tuple(joints.tolist()),
    )


def converted(recording: Recording, path: Path) -> Recording:
    """Keep as much as the format of `path` can hold, and add notes on the rest."""
    kind, notes = format_to_write(path).kind, recording.notes
    if recording.kind in EEG and kind not in EEG:
        recording = select(recording, recording.form.columns)
        notes += (f"{path.name} has the samples in SI units, such as volts, and no annotations.",)
    elif recording.labels and recording.kind not in EEG and kind != "tables":
        notes += (f"{path.name} has only channels, and not {listing(list(recording.labels))}.",)
    return replace(recording, notes=notes)
