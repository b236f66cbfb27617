"""A result beside its recording, as the signals that the figures show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from unmix.audio.description import where_heard
from unmix.audio.result import AudioSeparation
from unmix.blocks import Blocks, Floats, row_lengths, to_host
from unmix.blocks.device import OnDevice
from unmix.errors import InputError
from unmix.files import Recording, match
from unmix.files.recording import numbered
from unmix.files.tape import Tape
from unmix.inputs import as_samples
from unmix.loading import Result
from unmix.placing import checked, measured, place_of
from unmix.report.centring import centred
from unmix.report.scalp import Scalp, scalps
from unmix.report.sensors import Sensors
from unmix.report.traces import Envelope, Traces
from unmix.sphering import common_units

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
        return None if self.is_sound else getattr(self.result, "cutoff", None)

    @cached_property
    def channels(self) -> Traces:
        """The channels less their means, as the fit saw them, in units that suit them."""
        return self._in_units(self._centred.raw)

    @cached_property
    def sources(self) -> Traces:
        """The sources, at unit variance."""
        result, names = self._model, numbered("source", len(self.result.components))
        if not isinstance(result, AudioSeparation):
            return self._centred.mapped(result.unmixing, names, DEVIATIONS)
        places = where_heard(result)
        levels = np.abs(result.mixing[list(places.values()), list(places)])
        heard = replace(self._centred, raw=result.heard(self._centred.raw, places))
        return heard.mapped(np.diag(1 / levels), names, DEVIATIONS)

    def without(self, components: Sequence[int]) -> Traces:
        """As `channels`, less these components."""
        result, samples, chosen = self._model, self._centred.raw, list(components)
        if isinstance(result, AudioSeparation):
            return self._in_units(result.without(samples, chosen))
        mixing, unmixing = result.mixing[:, chosen], result.unmixing[chosen]
        return self._in_units(samples.map(lambda x: x - mixing @ (unmixing @ x)))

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
            return self.sources.liveliest(2 * self.close_length)
        seconds = min(PLAYER_SECONDS, ALL_PLAYERS_SECONDS / sum(self.result.mixing.shape))
        return self.sources.liveliest(math.ceil(seconds * (self.recording.rate or 0)))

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
        return scalps(self.recording.names, self.sensors.types, self.recording.positions)

    @cached_property
    def sensors(self) -> Sensors:
        return Sensors.of(self.recording)

    @cached_property
    def _centred(self) -> Traces:
        return centred(self.result, self.recording, self.cutoff)

    @property
    def _model(self) -> Result:
        """The result, for channels that are centred already."""
        return replace(self.result, mean=0 * self.result.mean)

    def _in_units(self, channels: Blocks) -> Traces:
        scaled = channels.map(np.multiply, self.sensors.gains[:, None])
        return replace(self._centred, raw=scaled, units=self.sensors.units)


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
