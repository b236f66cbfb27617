"""A result beside its recording, as the signals that the figures show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from unmix.audio.description import where_heard
from unmix.audio.result import AudioSeparation
from unmix.blocks import Blocks, Floats, Indices, row_lengths, to_host
from unmix.blocks.device import OnDevice
from unmix.errors import InputError
from unmix.files import Recording, match
from unmix.files.recording import numbered
from unmix.files.tape import Tape, as_blocks
from unmix.inputs import as_samples
from unmix.loading import Result
from unmix.placing import checked, measured, place_of
from unmix.report.scalp import Scalp, scalps
from unmix.report.traces import Envelope, Traces, liveliest
from unmix.screening import Rows
from unmix.sphering import common_units

# What each of MNE's types is called, the unit that it is read in, and how many make an SI unit.
SENSORS = {"eeg": ("µV", 1e6), "seeg": ("µV", 1e6), "ecog": ("µV", 1e6), "dbs": ("µV", 1e6)}
SENSORS |= {"eog": ("µV", 1e6), "ecg": ("mV", 1e3), "mag": ("fT", 1e15), "grad": ("fT/cm", 1e13)}
DEVIATIONS = "SD"
# Pictures are thinned to this many pixels a side.
LONGEST_SIDE = 720
# Each player holds this many seconds, and fewer if all together would hold more than that.
PLAYER_SECONDS, ALL_PLAYERS_SECONDS = 15, 160
# A room's filters are too dear to run again over more than this many seconds.
ROOM_SECONDS = 120
# A closer look takes this many seconds, but stays within these numbers of samples.
CLOSE_SECONDS, CLOSE_SAMPLES = 3, (200, 4000)


@dataclass(frozen=True, eq=False)
class Scene:
    """`recording` has the channels of `result`, in their order."""

    result: Result
    recording: Recording

    @classmethod
    def of(cls, result: Result, X: Any) -> "Scene":
        """For a Recording, a frame, or an array in any place."""
        p = len(result.mean)
        if isinstance(X, Recording):
            recording = match(X, result.channels, p)
        else:
            kind = "sound" if isinstance(result, AudioSeparation) else "arrays"
            check = partial(as_samples, n_columns=p, channels=result.channels)
            recording = Recording(_within_reach(checked(measured(X), check)), kind, result.channels)
        if not len(recording.data):
            raise InputError("X is empty, so there is nothing to show.")
        return cls(result, _thinned(replace(recording, rate=recording.rate or result.rate)))

    @property
    def is_sound(self) -> bool:
        return self.recording.kind == "sound" and self.recording.rate is not None

    @property
    def cutoff(self) -> float | None:
        """The high-pass under which the signals are shown. Sound has none, as it is to be heard."""
        return (
            None
            if self.is_sound or isinstance(self.result, AudioSeparation)
            else self.result.cutoff
        )

    @cached_property
    def channels(self) -> Traces:
        """The channels less their means, as the fit saw them, in units that suit them."""
        return self._in_units(self._centred)

    @cached_property
    def sources(self) -> Traces:
        """The sources, at unit variance."""
        result, names = self.result, numbered("source", len(self.result.components))
        if isinstance(result, AudioSeparation):
            places = where_heard(result)
            levels = np.abs(result.mixing[list(places.values()), list(places)])
            heard = replace(result, mean=0 * result.mean).heard(self._centred.blocks, places)
            return replace(self._centred, blocks=heard).mapped(
                np.diag(1 / levels), names, DEVIATIONS
            )
        return self._centred.mapped(result.unmixing, names, DEVIATIONS)

    def without(self, components: Sequence[int]) -> Traces:
        """As `channels`, less these components."""
        result, centred, chosen = self.result, self._centred, list(components)
        if isinstance(result, AudioSeparation):
            rest = replace(result, mean=0 * result.mean).without(centred.blocks, chosen)
        else:
            mixing, unmixing = result.mixing[:, chosen], result.unmixing[chosen]
            rest = centred.blocks.map(lambda x: x - mixing @ (unmixing @ x))
        return self._in_units(replace(centred, blocks=rest))

    @cached_property
    def span(self) -> range:
        """The rows that time courses show: all, unless they take a room's filters to work out."""
        n = len(self.recording.data)
        too_dear = self.result.method == "room" and n > ROOM_SECONDS * (self.recording.rate or 0)
        return self.excerpt if too_dear else range(n)

    @cached_property
    def excerpt(self) -> range:
        """The rows for a closer look, or for a player."""
        if self.recording.picture:
            return range(len(self.recording.data))
        if not self.is_sound:
            return liveliest(self.sources, 2 * self.close_length)
        seconds = min(PLAYER_SECONDS, ALL_PLAYERS_SECONDS / sum(self.result.mixing.shape))
        return liveliest(self.sources, math.ceil(seconds * (self.recording.rate or 0)))

    @property
    def close_length(self) -> int:
        return int(np.clip(CLOSE_SECONDS * (self.recording.rate or 0), *CLOSE_SAMPLES))

    @cached_property
    def courses(self) -> Envelope:
        return self.sources.envelope(self.span)

    @cached_property
    def pictures(self) -> Floats:
        return self.sources.read(self.span)

    @cached_property
    def near_sources(self) -> Traces:
        """The sources to take statistics of: for sound, in the excerpt."""
        return self.sources.within(self.excerpt) if self.is_sound else self.sources

    @cached_property
    def near_channels(self) -> Traces:
        return self.channels.within(self.excerpt) if self.is_sound else self.channels

    @cached_property
    def weights(self) -> Floats:
        """The mixing, with channels of different units each on its own scale."""
        mixing = self.result.mixing
        return mixing / common_units(row_lengths(mixing))[:, None]

    @cached_property
    def scalps(self) -> list[Scalp]:
        return scalps(self.recording.names, self._types, self.recording.positions)

    @cached_property
    def gains(self) -> Floats:
        """From the recording's own units to those of `channels`."""
        return np.array([SENSORS.get(kind, ("", 1.0))[1] for kind in self._types])

    @cached_property
    def _types(self) -> list[str]:
        info: Any = getattr(self.recording.origin, "info", None)
        known = dict(zip(info.ch_names, info.get_channel_types(), strict=True)) if info else {}
        return [known.get(name, "") for name in self.recording.names]

    @cached_property
    def _centred(self) -> Traces:
        recording, mean = self.recording, self.result.mean[:, None]
        samples = replace(as_blocks(recording.data), breaks=np.array(recording.breaks, np.intp))
        used = np.asarray(self.result.mixing.any(axis=1))
        if not used.all():  # The others may be missing.
            samples = samples.map(lambda x: np.where(used[:, None], x, mean))
        if isinstance(self.result, AudioSeparation):  # It takes a missing value for silence.
            samples, keep = samples.map(lambda x: np.where(np.isfinite(x), x, mean)), None
        else:
            keep = self._fitted_rows(samples)
        kept: Indices | None = None if keep is None else np.flatnonzero(keep)
        rows = Rows(samples, keep)
        if self.cutoff:
            samples = rows.high_passed(self.cutoff)
        else:
            samples = rows.blocks.map(np.subtract, mean)
        names = recording.names
        return Traces(samples, names, ("",) * len(names), len(recording.data), recording.rate, kept)

    def _fitted_rows(self, samples: Blocks) -> Any:
        """A mask without the rows that the fit left out, if there are any."""
        keep = samples.map(lambda x: np.isfinite(x).all(axis=0, keepdims=True)).collect(bool)[0]
        if not keep.any():
            raise InputError("Every row has a missing value, so no source is known. Fill them in.")
        good = keep.copy() if self.recording.valid is None else keep & self.recording.valid
        # A picture's plain areas are left out of the fit as stuck, but are part of the picture.
        unseen = ("glitches",) if self.recording.picture else ("glitches", "stuck")
        for finding in self.result.findings:
            if finding.code in unseen and self.result.n_samples == len(keep):
                good[list(finding.samples)] = False
        keep = good if good.any() else keep
        return None if keep.all() else keep

    def _in_units(self, traces: Traces) -> Traces:
        form = self.recording.form
        stated = (
            dict(zip(form.columns, form.headings[-1], strict=True)) if form.headings[1:] else {}
        )
        units = tuple(
            SENSORS[kind][0] if kind in SENSORS else stated.get(name, "").strip("'\"()[] ")
            for name, kind in zip(traces.names, self._types, strict=True)
        )
        blocks = traces.blocks.map(np.multiply, self.gains[:, None])
        return replace(traces, blocks=blocks, units=units)


def _within_reach(samples: Any) -> Any:
    """An array that is in memory, or else a tape that fetches a few of its rows at a time."""
    if place_of(samples) == "device":
        blocks = OnDevice.of(samples)
        return Tape.reading(lambda a, b: to_host(blocks.read(a, b)).T, samples.shape, float)
    return samples if place_of(samples) == "memory" else Tape.of(samples)


def _thinned(recording: Recording) -> Recording:
    """Large pictures with every so many pixels, and any other recording as it is."""
    if not recording.picture:
        return recording
    step = -(-max(recording.picture) // LONGEST_SIDE)
    pixels = recording.data.reshape(*recording.picture, -1)[::step, ::step]
    return replace(recording, data=pixels.reshape(-1, pixels.shape[-1]), picture=pixels.shape[:-1])
