"""Choosing the components to remove: those that follow a channel through its blinks or beats.

Correlation alone cannot choose, since every channel follows the brain activity beneath it. So the
channel must first show events, brief deflections far above its usual level. A component is then an
artefact if it correlates with the channel and, at those events, rises far above its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from unmix.blocks import Blocks, Floats, own_cores
from unmix.blocks.threads import run_all
from unmix.errors import InputError
from unmix.filtering import HALF_AMPLITUDE
from unmix.findings import listing
from unmix.inputs import as_breaks, as_mask, as_samples, check_positive
from unmix.screening import Rows, prepare
from unmix.separation import Separation

Signal = NDArray[np.float64]

# In hertz: above drift, below muscle and mains.
BAND = 1.0, 20.0
# Assumed where the rate is unknown. Blinks are found at a few times more or less.
USUAL_RATE = 250.0
# In seconds. Beats and blinks are further apart than the first, and over within the second.
SPACING, REACH = 0.25, 0.15
# Heights are in quiet deviations, which come from the median and so ignore the events. Brain
# activity reaches the lower one a few times a minute, and hardly ever the higher.
HIGH, VERY_HIGH = 4.0, 8.0
# Very high peaks are events if this many recur, and bring more variance than a heavy tail would.
RECURRING, NOTICEABLE = 5, 0.05
# Peaks that are fewer, or so frequent that they raise the median, must bring most of the variance.
DOMINANT = 0.5
# A peak with this much of its height again on either side is part of a rhythm, such as alpha.
RHYTHM = 0.5
# A component follows a channel from this correlation: it is then 4% of the channel's variance.
FOLLOWS = 0.2
# The brain's own responses to events average under one deviation. An artefact's must pass the first
# number, by the second in standard errors.
PROMINENT, CHANCE = 2.0, 3.0


@dataclass(frozen=True)
class Match:
    """A component that follows a channel.

    Attributes
    ----------
    component, like
        Its number, and the channel's name.
    correlation
        Between the two, from 1 to 20 Hz.
    events
        How many blinks, beats or other brief deflections the channel shows.
    prominence
        The component's average height at those events, in its own quiet deviations.
    is_artefact
        Whether that is high enough to remove it.
    """

    component: int
    like: str
    correlation: float
    events: int
    prominence: float
    is_artefact: bool


@dataclass(frozen=True)
class Artefacts:
    """Every component that follows one of the channels, strongest first for each channel.

    Attributes
    ----------
    matches
        Those components with their scores, whether or not they are artefacts.
    """

    matches: tuple[Match, ...]

    @property
    def components(self) -> tuple[int, ...]:
        """The numbers to pass to `Separation.remove`."""
        return tuple(sorted({match.component for match in self.matches if match.is_artefact}))


def find_artefacts(
    result: Separation,
    X: ArrayLike,
    like: str | int | Sequence[str | int] | Mapping[str, ArrayLike] | NDArray[Any],
    *,
    rate: float | None = None,
    valid: ArrayLike | None = None,
    breaks: ArrayLike | None = None,
) -> Artefacts:
    """Find the components that follow the blinks or heartbeats of some channels.

    Parameters
    ----------
    result
        The fit whose components are to be judged.
    X : (n_samples, n_channels)
        The recording, filtered or not.
    like
        One or several of the fit's channels, by name or column. Or signals that were left out of
        the fit, such as EOG and ECG: one array of (n_samples,), or a mapping of names to them.
    rate
        Samples a second. By default, the fit's.
    valid, breaks
        As for `unmix.separate`.

    Examples
    --------
    >>> import unmix
    >>> S = np.random.default_rng(0).uniform(-1, 1, size=(5000, 3))
    >>> S[:, 0] += 30 * np.exp(-(((np.arange(5000) % 500 - 250) / 20) ** 2))
    >>> X = S @ [[1, 0.4, 0.1], [0.5, 1, 0.3], [0.2, 0.4, 1]]
    >>> find_artefacts(unmix.separate(X, rate=250), X, like=0).components
    (0,)
    """
    rate = (result.rate or USUAL_RATE) if rate is None else rate
    check_positive(rate, "rate")
    samples = as_samples(X, "X", len(result.mean), result.channels)
    table, references = _with_references(like, samples, result.channels)
    weights = np.zeros((len(references) + len(result.rotation), table.shape[1]))
    weights[range(len(references)), list(references.values())] = 1
    weights[len(references) :, : samples.shape[1]] = result.unmixing
    if not (used := weights.any(axis=0)).all():  # gaps in the others must cost no rows
        table, weights = table[:, used], weights[:, used]
    usable = np.isfinite(table).all(axis=1)
    usable &= True if valid is None else as_mask(valid, len(table))
    if usable.sum() < 2:
        raise InputError("The channels to follow have no samples where the others do. Name others.")
    channels = replace(
        Blocks.of(table), breaks=as_breaks(() if breaks is None else breaks, len(table))
    )
    with own_cores():
        filtered = _in_band(Rows(channels, usable), weights, rate)
    sources = filtered[len(references) :]
    lengths = np.sqrt(np.vecdot(sources, sources)).clip(np.finfo(float).tiny)
    spacing, reach = (max(1, round(time * rate)) for time in (SPACING, REACH))

    matches = []
    for name, reference in zip(references, filtered, strict=False):
        if not reference.any():
            raise InputError(f"{name} never varies, so nothing follows it. Name another channel.")
        correlations = sources @ reference / np.linalg.norm(reference) / lengths
        events = _events(reference, spacing, reach)
        for i in np.argsort(-np.abs(correlations))[: np.sum(np.abs(correlations) >= FOLLOWS)]:
            waveform = _average(sources[i], events, np.sign(reference[events]), reach)
            prominence = float(np.abs(waveform).max() / _quiet(sources[i]))
            enough = bool(len(events)) and prominence >= PROMINENT + CHANCE / len(events) ** 0.5
            matches.append(
                Match(int(i), name, float(correlations[i]), len(events), prominence, enough)
            )
    return Artefacts(tuple(matches))


def _with_references(
    like: Any, X: NDArray[Any], names: Sequence[str] | None
) -> tuple[NDArray[Any], dict[str, int]]:
    """`X` and any signals to follow that it lacks, and the column of each that is followed."""
    if np.ndim(like) == 1 and len(like) == len(X) > X.shape[1]:
        like = {"reference": like}
    if not isinstance(like, Mapping):
        columns = [_column(one, X.shape[1], names) for one in (like if np.ndim(like) else [like])]
        return X, {names[i] if names else f"channel-{i}": i for i in columns}
    references = {}
    for name, values in like.items():
        signal = as_samples(np.reshape(values, (-1, 1)), "like")[:, 0]
        if len(signal) != len(X):
            raise InputError(f"Each signal in like must have {len(X):,} samples, as X has.")
        # In two columns, a glitch would not be seen to strike one channel alone.
        same = (i for i, own in enumerate(X.T) if np.array_equal(signal, own, equal_nan=True))
        references[str(name)] = column = next(same, X.shape[1])
        X = X if column < X.shape[1] else np.column_stack([X, signal])
    return X, references


def _column(channel: object, n_channels: int, names: Sequence[str] | None) -> int:
    if names and isinstance(channel, str) and channel in names:
        return names.index(channel)
    if not isinstance(channel, Integral) or not 0 <= int(channel) < n_channels:
        raise InputError(
            f"like must give columns from 0 to {n_channels - 1}, a mapping of names to "
            f"signals, or the fit's own names: {listing(names or ['it has none'])}."
        )
    return int(channel)


def _in_band(rows: Rows, weights: Floats, rate: float) -> Signal:
    """Sums of the channels with these weights, filtered, and without the rows that a fit would
    leave out: one glitch can outweigh every blink."""
    low, high = (hertz / rate for hertz in BAND)
    data = prepare(rows, rows.everything.n_channels, True, low)
    band: Signal = data.sphered.through(weights @ data.kept.inverse).collect(np.float64)
    width = max(2 * round((HALF_AMPLITUDE / high - 1) / 2) + 1, 3)

    def smooth(signal: Signal) -> None:
        """What `high_pass` would take out. With drift gone, it may cross gaps."""
        uniform_filter1d(uniform_filter1d(signal, width), width, output=signal)

    if high < 0.5:
        run_all(smooth, list(band))
    return band


def _events(reference: Signal, spacing: int, reach: int) -> NDArray[np.intp]:
    """The samples at which the channel's blinks or beats peak, if it has any."""
    heights = np.abs(reference) / _quiet(reference)
    peaks = np.flatnonzero(
        (heights > HIGH) & (heights == maximum_filter1d(heights, 2 * spacing + 1))
    )
    events, needed = peaks[heights[peaks] > VERY_HIGH], NOTICEABLE
    if len(events) < RECURRING:
        events, needed = peaks[heights[peaks] > min(VERY_HIGH, heights.max() / 2)], DOMINANT
    between = np.ones(len(heights), bool)
    between[_around(events, reach, len(heights))] = False
    if not between.any() or np.mean(heights[between] ** 2) > (1 - needed) * np.mean(heights**2):
        return events[:0]
    waveform = _average(reference, events, np.sign(reference[events]), spacing)
    sides = waveform[spacing::-1], waveform[spacing:]
    echo = min(side[np.cumsum(side < 0) > 0].max(initial=0) for side in sides)
    return events[:0] if echo > RHYTHM * waveform[spacing] else events


def _average(signal: Signal, events: NDArray[np.intp], signs: Signal, reach: int) -> Signal:
    """The signal around the events, without the tenth at each extreme, which may be glitches."""
    if not len(events):
        return np.zeros(2 * reach + 1)
    epochs = np.sort(signs[:, None] * signal[_around(events, reach, len(signal))], axis=0)
    trim = (len(events) + 5) // 10
    return np.asarray(epochs[trim : len(events) - trim].mean(axis=0))


def _around(events: NDArray[np.intp], reach: int, n: int) -> NDArray[np.intp]:
    return np.asarray(np.clip(events[:, None] + np.arange(-reach, reach + 1), 0, n - 1))


def _quiet(signal: Signal) -> float:
    """The deviation between events. A noiseless signal is given a trace of noise."""
    size, middle = np.abs(signal), len(signal) // 2
    size.partition(middle)
    return float(max(size[middle] / 0.6745, 1e-6 * size.max()) or 1)
