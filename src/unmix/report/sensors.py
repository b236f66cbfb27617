"""What kind of sensor each channel is, and the unit to show it in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix.blocks import Floats
from unmix.files import Recording

# For each of MNE's types, the unit that it is read in, and how many make an SI unit.
UNITS = dict.fromkeys(["eeg", "seeg", "ecog", "dbs", "eog"], ("µV", 1e6))
UNITS |= {"ecg": ("mV", 1e3), "mag": ("fT", 1e15), "grad": ("fT/cm", 1e13)}


@dataclass(frozen=True, eq=False)
class Sensors:
    """Types and units are empty where unknown. `gains` take the samples to those units."""

    types: list[str]
    units: tuple[str, ...]
    gains: Floats

    @classmethod
    def of(cls, recording: Recording) -> "Sensors":
        info: Any = getattr(recording.origin, "info", None)
        known = dict(zip(info.ch_names, info.get_channel_types(), strict=True)) if info else {}
        types = [known.get(name, "") for name in recording.names]
        columns, headings = recording.form.columns, recording.form.headings
        stated = dict(zip(columns, headings[-1], strict=True)) if headings[1:] else {}
        shown = [
            UNITS.get(kind, (stated.get(name, "").strip("'\"()[] "), 1.0))
            for name, kind in zip(recording.names, types, strict=True)
        ]
        units, gains = zip(*shown, strict=True)
        return cls(types, units, np.array(gains))
