"""Where the sensors are on the head: as measured, or else as their labels say."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import mne
import numpy as np

Positions = dict[str, tuple[float, float, float]]


def measured(info: Any) -> Positions:
    places = np.array([channel["loc"][:3] for channel in info["chs"]])
    known = np.isfinite(places).all(axis=1) & places.any(axis=1)
    if info["dev_head_t"]:
        device = mne.io.constants.FIFF.FIFFV_COORD_DEVICE
        moved = [channel["coord_frame"] == device for channel in info["chs"]] & known
        places[moved] = mne.transforms.apply_trans(info["dev_head_t"], places[moved])
    return {info.ch_names[i]: tuple(places[i].tolist()) for i in np.flatnonzero(known)}


def standard(labels: Sequence[str]) -> Positions:
    """For labels of the 10-5 system: ``Fp1.``, ``EEG FP1-Ref``."""
    known = _standard_head()
    sites = {label: re.split(r"[-.: ]", label.lower().removeprefix("eeg "))[0] for label in labels}
    found = {label: site for label, site in sites.items() if site in known}
    # BioSemi's A1 to C32 share a few names with the system. A bipolar montage repeats sites.
    if 2 * len(set(found.values())) <= len(labels):
        return {}
    return {label: known[site] for label, site in found.items()}


@cache
def _standard_head() -> Positions:
    montage = mne.channels.make_standard_montage("colin27_1005")
    montage.apply_trans(mne.channels.compute_native_head_t(montage))
    places = montage.get_positions()["ch_pos"]
    return {name.lower(): tuple(place.tolist()) for name, place in places.items()}
