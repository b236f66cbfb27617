"""Signals of any length, and the few numbers that it takes to draw them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmix.audio.spectra import hann, power
from unmix.blocks import Blocks, Floats, Indices
from unmix.blocks.threads import run_all

# A time course has a column for about each point of its width.
COLUMNS = 360
# The pass holds this many values at a time on each core.
SPAN_VALUES = 1 << 17
# Histograms, spectra and clouds need no more samples than this, in at least so many runs.
SAMPLE_SIZE, FEWEST_RUNS = 1 << 15, 16
# A spectrum resolves about a hertz, but averages at least a few frames, of a bounded length.
FEWEST_FRAMES, SHORTEST_FRAME, LONGEST_FRAME = 8, 128, 4096


@dataclass(frozen=True, eq=False)
class Envelope:
    """The least and greatest value of each signal in each column, and the row of its peak."""

    rows: Floats
    low: Floats
    high: Floats
    peaks: Indices

    def reach(self, i: int) -> float:
        return float(np.nanmax([self.high[i], -self.low[i]], initial=0))

    def outlines(self, i: int) -> list[Floats]:
        """The corners of a polygon around each unbroken stretch of one signal."""
        top, bottom = (np.column_stack([self.rows, edge[i]]) for edge in (self.high, self.low))
        ends = np.flatnonzero(np.diff(np.isfinite(self.low[i]), prepend=False, append=False))
        return [np.vstack([top[a:b], bottom[a:b][::-1]]) for a, b in ends.reshape(-1, 2)]


@dataclass(frozen=True, eq=False)
class Traces:
    """Named signals on a recording's rows, worked out only as they are read.

    `blocks` hold the rows that are `kept`, or all of them, if that is `None`.
    """

    blocks: Blocks
    names: tuple[str, ...]
    units: tuple[str, ...]
    n_rows: int
    rate: float | None = None
    kept: Indices | None = None

    @classmethod
    def of(cls, X: Floats, stem: str, rate: float | None = None) -> "Traces":
        names = tuple(f"{stem} {i}" for i in range(X.shape[1]))
        return cls(Blocks.of(X), names, ("",) * len(names), len(X), rate)

    def mapped(self, matrix: Floats, names: tuple[str, ...], unit: str) -> "Traces":
        blocks = self.blocks.map(lambda x: matrix @ x)
        return replace(self, blocks=blocks, names=names, units=(unit,) * len(names))

    def only(self, chosen: list[int]) -> "Traces":
        names, units = (tuple(of[i] for i in chosen) for of in (self.names, self.units))
        return replace(self, blocks=self.blocks.map(lambda x: x[chosen]), names=names, units=units)

    def read(self, rows: range) -> Floats:
        """These rows, as (n_signals, n_rows), with NaN for those left out or past an end."""
        values = np.full((len(self.names), len(rows)), np.nan)
        start, stop = self._places(np.array([rows.start, rows.stop])).tolist()
        if start < stop:
            values[:, self._rows(np.arange(start, stop)) - rows.start] = self.blocks.read(
                start, stop
            )
        return values

    def envelope(self, rows: range) -> Envelope:
        """One pass, which misses no peak and holds only a span at a time."""
        n_columns = len(rows) if len(rows) <= 2 * COLUMNS else COLUMNS
        edges = np.linspace(rows.start, rows.stop, n_columns + 1).round().astype(int)
        places = self._places(edges)
        length = max(SPAN_VALUES // len(self.names), 8 * self.blocks.overlap, 1)

        def extremes(start: int) -> tuple[Indices, Floats, Floats, Indices]:
            stop = min(start + length, int(places[-1]))
            x, cuts = self.blocks.read(start, stop), places.clip(start, stop) - start
            columns = np.flatnonzero(np.diff(cuts))
            low, high = (f.reduceat(x, cuts[columns], axis=1) for f in (np.minimum, np.maximum))
            return columns, low, high, start + np.abs(x).argmax(axis=1)

        low, high = np.full((2, len(self.names), len(edges) - 1), np.nan)
        peaks, heights = np.full(len(low), rows.start), np.zeros(len(low))
        for columns, least, most, peak in run_all(extremes, range(places[0], places[-1], length)):
            low[:, columns] = np.fmin(low[:, columns], least)
            high[:, columns] = np.fmax(high[:, columns], most)
            height = np.maximum(most, -least).max(axis=1)
            peaks, heights = (
                np.where(height > heights, self._rows(peak), peaks),
                np.fmax(height, heights),
            )
        return Envelope((edges[:-1] + edges[1:] - 1) / 2, low, high, peaks)

    def within(self, rows: range) -> "Traces":
        """With only these rows left in, and held in memory."""
        values = self.read(rows)
        present = np.isfinite(values).all(axis=0)
        kept = rows.start + np.flatnonzero(present)
        return replace(self, blocks=Blocks.of(values[:, present].T), kept=kept)

    @cached_property
    def sample(self) -> Floats:
        """Whole frames from all over the recording, as (n_signals, n_samples)."""
        n_runs = max(FEWEST_RUNS, SAMPLE_SIZE // self._frame)
        runs = self.blocks.subsample(n_runs * self._frame, n_runs)
        return np.asarray(runs.collect(np.float64))

    @cached_property
    def spectra(self) -> tuple[Floats, Floats]:
        """Frequencies in hertz, and each signal's power density there, by Welch's method."""
        frame, rate, window = self._frame, self.rate or 1, hann(self._frame)
        whole = self.sample.shape[1] // frame * frame
        frames = self.sample[:, :whole].reshape(len(self.names), -1, frame)
        spectra = np.fft.rfft((frames - frames.mean(axis=2, keepdims=True)) * window)
        density = 2 * power(spectra).mean(axis=1) / (rate * window @ window)
        return np.fft.rfftfreq(frame, 1 / rate)[1:], density[:, 1:]

    @property
    def _frame(self) -> int:
        wanted = np.clip(2 ** np.ceil(np.log2(self.rate or 1)), SHORTEST_FRAME, LONGEST_FRAME)
        return max(1, min(int(wanted), self.blocks.n_samples // FEWEST_FRAMES))

    def _places(self, rows: Indices) -> Indices:
        """How many of the rows in `blocks` come before each of these."""
        return rows.clip(0, self.n_rows) if self.kept is None else np.searchsorted(self.kept, rows)

    def _rows(self, places: Indices) -> Indices:
        return places if self.kept is None else self.kept[places]


def liveliest(traces: Traces, length: int, n_tries: int = 6) -> range:
    """A stretch of `length` rows, from among a few, in which all the signals are most active."""
    if traces.blocks.n_samples <= length:
        return range(traces.n_rows) if traces.n_rows <= length else _from(traces, 0, length)
    places = np.linspace(0, traces.blocks.n_samples - length, n_tries).astype(int).tolist()
    spreads = np.array(run_all(lambda at: traces.blocks.read(at, at + length).std(axis=1), places))
    shares = spreads / (spreads.max(axis=0) + np.finfo(float).tiny)
    return _from(traces, places[np.sqrt(shares).sum(axis=1).argmax()], length)


def _from(traces: Traces, place: int, length: int) -> range:
    start = min(place if traces.kept is None else int(traces.kept[place]), traces.n_rows - length)
    return range(start, start + length)
