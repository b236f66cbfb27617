"""Signals of any length, and the few numbers that it takes to draw them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmix.audio.spectra import hann, power
from unmix.blocks import Blocks, Floats, Indices
from unmix.blocks.threads import run_all

# A time course has a column for about each point of its width.
COLUMNS = 360
# Histograms, spectra and clouds need no more samples than this, in about so many runs.
SAMPLE_SIZE, FEWEST_RUNS, MOST_RUNS = 1 << 15, 16, 32
# A spectrum resolves about a hertz, but averages at least a few frames, of a bounded length.
FEWEST_FRAMES, SHORTEST_FRAME, LONGEST_FRAME = 8, 128, 4096
# So many stretches are compared, to find a lively one.
N_TRIES = 6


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

    `finish` takes the `raw` signals to the rows that are `kept` (all, if that is `None`), and may
    filter them. It comes last, so that it works on only the signals that are wanted.
    """

    raw: Blocks
    names: tuple[str, ...]
    units: tuple[str, ...]
    n_rows: int
    rate: float | None = None
    kept: Indices | None = None
    finish: Callable[[Blocks], Blocks] | None = None

    @classmethod
    def of(cls, X: Floats, names: str | tuple[str, ...], rate: float | None = None) -> "Traces":
        """The columns of `X`, with these names, or numbered after this one."""
        if isinstance(names, str):
            names = tuple(f"{names} {i}" for i in range(X.shape[1]))
        return cls(Blocks.of(X), names, ("",) * len(names), len(X), rate)

    @cached_property
    def blocks(self) -> Blocks:
        return self.finish(self.raw) if self.finish else self.raw

    def mapped(self, matrix: Floats, names: tuple[str, ...], unit: str) -> "Traces":
        return replace(self, raw=self.raw.through(matrix), names=names, units=(unit,) * len(names))

    def only(self, chosen: list[int]) -> "Traces":
        names, units = (tuple(of[i] for i in chosen) for of in (self.names, self.units))
        return replace(self, raw=self.raw.map(lambda x: x[chosen]), names=names, units=units)

    def read(self, rows: range) -> Floats:
        """These rows, as (n_signals, n_rows), with NaN for those left out or past an end."""
        values = np.full((len(self.names), len(rows)), np.nan)
        start, stop = self._places(np.array([rows.start, rows.stop])).tolist()
        if start < stop:
            columns = self._rows(np.arange(start, stop)) - rows.start
            values[:, columns] = self.blocks.read(start, stop)
        return values

    def envelope(self, rows: range) -> Envelope:
        """One pass, which misses no peak and holds only a span at a time."""
        n_columns = len(rows) if len(rows) <= 2 * COLUMNS else COLUMNS
        edges = np.linspace(rows.start, rows.stop, n_columns + 1).round().astype(int)
        blocks, places = self.blocks, self._places(edges)
        length = max(blocks.block_bytes // (4 * len(self.names)), 8 * blocks.overlap, 1)

        def extremes(start: int) -> tuple[Indices, Floats, Floats, Indices]:
            stop = min(start + length, int(places[-1]))
            x, cuts = blocks.read(start, stop), places.clip(start, stop) - start
            columns = np.flatnonzero(np.diff(cuts))
            low, high = (f.reduceat(x, cuts[columns], axis=1) for f in (np.minimum, np.maximum))
            return columns, low, high, self._rows(start + np.abs(x).argmax(axis=1))

        low, high = np.full((2, len(self.names), n_columns), np.nan)
        peaks, heights = np.full(len(low), rows.start), np.zeros(len(low))
        for columns, least, most, peak in run_all(extremes, range(places[0], places[-1], length)):
            low[:, columns] = np.fmin(low[:, columns], least)
            high[:, columns] = np.fmax(high[:, columns], most)
            height = np.maximum(most, -least).max(axis=1)
            peaks, heights = np.where(height > heights, peak, peaks), np.fmax(height, heights)
        return Envelope((edges[:-1] + edges[1:] - 1) / 2, low, high, peaks)

    def within(self, rows: range) -> "Traces":
        """With only these rows left in, and held in memory."""
        values = self.read(rows)
        present = np.isfinite(values).all(axis=0)
        kept = rows.start + np.flatnonzero(present)
        return replace(self, raw=Blocks.of(values[:, present].T), kept=kept, finish=None)

    def liveliest(self, length: int) -> range:
        """Of a few stretches of `length` rows, that in which all the signals are most active."""
        place, blocks = 0, self.blocks
        if blocks.n_samples > length:
            places = np.linspace(0, blocks.n_samples - length, N_TRIES).astype(int).tolist()
            spreads = np.array(run_all(lambda at: blocks.read(at, at + length).std(axis=1), places))
            shares = spreads / (spreads.max(axis=0) + np.finfo(float).tiny)
            place = places[np.sqrt(shares).sum(axis=1).argmax()]
        start = max(0, min(int(self._rows(np.array(place))), self.n_rows - length))
        return range(start, min(start + length, self.n_rows))

    @cached_property
    def sample(self) -> Floats:
        """Whole frames from all over the recording, as (n_signals, n_samples)."""
        n_runs = min(max(FEWEST_RUNS, SAMPLE_SIZE // self._frame), MOST_RUNS)
        length = max(1, SAMPLE_SIZE // n_runs // self._frame) * self._frame
        runs = self.blocks.subsample(n_runs * length, n_runs)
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
