"""The samples that MNE's own ICA would fit, from its `Raw` or `Epochs`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import mne
import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, Floats, Indices
from unmix.errors import InputError
from unmix.files.acquisition import marked_spans
from unmix.findings import name_channels
from unmix.inputs import as_mask, check_choice
from unmix.screening import Rows
from unmix.screening.missing import complete


@dataclass(frozen=True, eq=False)
class Samples:
    """`data` of (n_channels, n_samples) with their `info`, and `valid` and `breaks` for a fit."""

    data: Floats
    info: Any
    valid: NDArray[np.bool]
    breaks: Indices

    @classmethod
    def of_raw(
        cls, raw: Any, picks: Any, start: float | None, stop: float | None, by_annotation: bool
    ) -> Self:
        chosen = _choose(raw.info, picks)
        start, stop = (
            int(raw.time_as_index(edge)[0]) if isinstance(edge, float | np.floating) else edge
            for edge in (start, stop)
        )
        rows = range(raw.n_times)[start:stop]
        if not rows:
            raise InputError("There are no samples from start to stop. Seconds must be floats.")
        marks = raw.annotations.copy()
        marks.onset -= raw.first_time
        valid, breaks = marked_spans(marks, raw.info["sfreq"], raw.n_times)
        data = raw.get_data(chosen, rows.start, rows.stop)
        valid = valid[rows.start : rows.stop] | (not by_annotation)
        inside = np.array([row - rows.start for row in breaks if row in rows], np.intp)
        return cls._present(data, raw.info, chosen, valid, inside)

    @classmethod
    def of_epochs(cls, epochs: Any, picks: Any) -> Self:
        """The epochs end to end."""
        chosen = _choose(epochs.info, picks)
        pieces = epochs.get_data(chosen) if len(epochs.events) else ()
        if not len(pieces):
            raise InputError("Every epoch was dropped. See their drop_log, and reject fewer.")
        data, breaks = np.hstack(pieces), np.arange(len(pieces)) * len(epochs.times)
        return cls._present(data, epochs.info, chosen, np.ones(data.shape[1], bool), breaks)

    @classmethod
    def _present(
        cls, data: Floats, info: Any, chosen: Indices, valid: NDArray[np.bool], breaks: Indices
    ) -> Self:
        """Leave out mostly missing channels, whose gaps MNE would spread over all the others."""
        if absent := _mostly_missing(data, valid, [info.ch_names[i] for i in chosen]):
            chosen, data = np.delete(chosen, absent), np.delete(data, absent, axis=0)
        info = mne.pick_info(info, chosen, verbose="error")
        with info._unlock():
            info["comps"] = []
        return cls(data, info, valid, breaks)

    def within_limits(
        self, segment: int, reject: Mapping[str, float], flat: Mapping[str, float]
    ) -> NDArray[np.bool]:
        """The samples of those segments in which no channel's range is too large or too small."""
        data, starts = self.data, np.arange(0, len(self.valid), segment)
        ranges = np.fmax.reduceat(data, starts, axis=1) - np.fmin.reduceat(data, starts, axis=1)
        good, by_type = np.ones(len(starts), bool), mne.channel_indices_by_type(self.info)
        for kind in {*reject, *flat}:
            check_choice(kind, "channel type", by_type)
            own = ranges[by_type[kind]]
            good &= ((own <= reject.get(kind, np.inf)) & (own >= flat.get(kind, 0))).all(axis=0)
        if not good.any():
            raise InputError("reject and flat leave nothing to fit. They are in volts and teslas.")
        return np.repeat(good, segment)[: len(self.valid)]


def _choose(info: Any, picks: Any) -> Indices:
    """The channels to fit, in the recording's order: MNE's ``apply`` assumes no other."""
    try:
        stub = mne.io.RawArray(np.zeros((info["nchan"], 1)), info, verbose="error")
        stub.pick("data" if picks is None else picks, exclude="bads", verbose="error")
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"No channels to fit: {error}. Give picks, or set the channels' types."
        ) from error
    types = zip(stub.ch_names, stub.get_channel_types(), strict=True)
    names = {name for name, kind in types if kind not in ("ref_meg", "stim")}
    if len(names) < 2:
        raise InputError("Separation needs at least two good channels of signals. Pick more.")
    return np.flatnonzero([name in names for name in info.ch_names])


def _mostly_missing(data: Floats, valid: NDArray[np.bool], names: list[str]) -> tuple[int, ...]:
    """The rows of `data` that `separate` would leave out for their gaps."""
    if np.isfinite(data.sum()):
        return ()
    rows = Rows(Blocks.of(data.T), as_mask(valid, len(valid)), tuple(names))
    if absent := complete(rows).noted("missing").channels:
        mne.utils.logger.info(f"Left out because mostly missing: {name_channels(absent, names)}.")
    return absent
