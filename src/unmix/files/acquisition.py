"""What the EEG formats share: channel types, sensor positions, annotations and a start time.

They are kept in MNE's terms. Samples are in SI units, so a model fits any format's copy of them.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files import positions
from unmix.files.form import Form
from unmix.files.recording import Label, Recording
from unmix.files.tape import Tape, columns

# In hertz. Slower drift breaks the model, and blinks and heartbeats lie mostly above it.
HIGHPASS = 1.0
BRAIN = ("eeg", "mag", "grad", "seeg", "ecog", "dbs", "csd", "hbo", "hbr")
ROLES = {"stim": "stimulus", "eog": "EOG", "ecg": "ECG", "emg": "EMG"}
# Most formats call every channel EEG, and only its label tells otherwise.
TYPE_BY_LABEL = {
    "stim": re.compile(r"^(status|trig|sti\b|stim|event|marker)"),
    "eog": re.compile(r"eog|^[lr]oc\b"),
    "ecg": re.compile(r"e[ck]g"),
    "emg": re.compile(r"emg|^chin"),
    "misc": re.compile(
        r"^(resp|temp|s[ap]o2|pleth|pulse|ppg|gsr|eda\b|acc|gyro|aux|misc|bio\b|photic|count)"
    ),
}
# Annotations, as MNE gives those of each format.
BREAK = r"edge|(bad )?boundary|new segment"
BAD = r"bad"


@dataclass(frozen=True, eq=False)
class Acquisition:
    """All that an EEG file holds beside its samples.

    Attributes
    ----------
    info, annotations
        MNE's, with onsets in seconds from the first sample.
    first_sample
        How many samples the amplifier took before the file began.
    double
        Whether single precision would lose some of the samples' digits.
    records
        Those of the EDF or BDF file that was read, which holds more than `info` can.
    """

    info: Any
    annotations: Any
    first_sample: int = 0
    double: bool = False
    records: Any = None

    @cached_property
    def types(self) -> list[str]:
        return list(self.info.get_channel_types())


def types_by_label(labels: Sequence[str]) -> list[str]:
    """MNE's channel types. Where labels are marked ``EEG Fz``, the unmarked are something else."""
    marked = [bool(re.match(r"EEG \D", label)) for label in labels]
    unmarked = "misc" if sum(marked) > 1 else "eeg"
    return [
        next((kind for kind, word in TYPE_BY_LABEL.items() if word.search(label)), None)
        or ("eeg" if is_marked else unmarked)
        for label, is_marked in zip(map(str.lower, labels), marked, strict=True)
    ]


def as_recording(
    kind: str,
    samples: NDArray[Any] | Tape,
    acquisition: Acquisition,
    resampled: Collection[str] = (),
) -> Recording:
    """Sort samples of (n_samples, n_channels) into those to fit and those to carry."""
    info = acquisition.info
    names, places = info.ch_names, positions.measured(info)
    roles = {}
    for name, stated, named in zip(names, acquisition.types, types_by_label(names), strict=True):
        # Whatever its label, an electrode with a place on the head was recorded with the rest.
        sensor = named if stated == "eeg" and name not in places else stated
        if name in info["bads"]:
            roles[name] = "marked bad"
        elif sensor not in BRAIN:
            roles[name] = ROLES.get(sensor, "auxiliary")
        elif name in resampled:
            roles[name] = "another rate"
    if len(names) - len(roles) < 2:  # Not a recording of the brain: leads of an ECG, say.
        roles = {name: role for name, role in roles.items() if role in ("marked bad", "stimulus")}
    fitted = [i for i, name in enumerate(names) if name not in roles]
    if not fitted:
        raise InputError("all its channels are triggers or marked bad. Give a file of signals.")

    valid, breaks = marked_spans(acquisition.annotations, info["sfreq"], len(samples))
    carried = np.asarray(columns([samples], [*map(names.index, roles)])).T if roles else ()
    return Recording(
        columns([samples], fitted),
        kind,
        tuple(names[i] for i in fitted),
        float(info["sfreq"]),
        {name: Label(values, roles[name]) for name, values in zip(roles, carried, strict=True)},
        form=Form(columns=tuple(names), headings=(tuple(names),)),
        valid=None if valid.all() else valid,
        breaks=breaks,
        highpass=HIGHPASS if info["sfreq"] > 2 * HIGHPASS else None,
        positions=places or positions.standard(names),
        origin=acquisition,
    )


def from_recording(recording: Recording) -> tuple[Acquisition, NDArray[Any]]:
    """What to write of any recording: a description, and samples of (n_channels, n_samples)."""
    if recording.rate is None:
        raise InputError(
            "EEG formats need a sampling rate, and the input has none. "
            "Give --rate, or write .npy or .csv."
        )
    origin, given = recording.origin, [*recording.names, *recording.labels]
    if not isinstance(origin, Acquisition):
        info = mne.create_info(list(recording.names), recording.rate, "misc")
        return Acquisition(info, mne.Annotations([], [], [])), np.asarray(recording.data.T, float)

    places, known = {name: i for i, name in enumerate(given)}, set(origin.info.ch_names)
    kept = [name for name in origin.info.ch_names if name in places]
    new = [name for name in given if name not in known]
    carried = (np.asarray(label.values)[:, None] for label in recording.labels.values())
    samples = columns([recording.data, *carried], [places[name] for name in new + kept]).T
    if not new and kept == origin.info.ch_names:
        return origin, samples
    types = dict(zip(origin.info.ch_names, origin.types, strict=True))
    info = mne.create_info(
        new + kept, recording.rate, ["misc"] * len(new) + [*map(types.get, kept)]
    )
    info.set_meas_date(origin.info["meas_date"])
    info["bads"] = [name for name in origin.info["bads"] if name in kept]
    marks = origin.annotations  # Without the channels that they name, which may be gone.
    annotations = mne.Annotations(marks.onset, marks.duration, marks.description)
    return Acquisition(info, annotations, origin.first_sample, records=origin.records), samples


def marked_spans(annotations: Any, rate: float, n: int) -> tuple[NDArray[np.bool], tuple[int, ...]]:
    """Which samples are not marked bad, and which do not follow on from the one before."""
    valid, breaks = np.ones(n, bool), set()
    for onset, duration, text in zip(
        annotations.onset, annotations.duration, annotations.description, strict=True
    ):
        start, stop = (max(0, round(time * rate)) for time in (onset, onset + duration))
        if re.match(BREAK, text.lower()):
            breaks.add(start)
        elif re.match(BAD, text.lower()):
            valid[start:stop] = False
    return valid, tuple(sorted(row for row in breaks if 0 < row < n))
