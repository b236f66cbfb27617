"""Every kind of plot in the report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon

from unmix.audio.spectra import frame_length, hann, power
from unmix.blocks import Floats
from unmix.report.canvas import (
    BLUE,
    FAINT,
    GREY,
    INK,
    UNIT,
    VERMILION,
    Frame,
    Panel,
    Scale,
    legible,
    rounded_up,
)
from unmix.report.scalp import Scalp
from unmix.report.traces import COLUMNS, LONGEST_FRAME, Envelope, Traces

HEIGHT = 136
WIDE, SQUARE = 420, 280
FINE_STEPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
# Histograms reach this many deviations each way, in this many bins.
HISTOGRAM_REACH, N_BINS = 4.5, 45
# Spectra and spectrograms reach this many decibels below their top.
SPECTRUM_DEPTH, SPECTROGRAM_DEPTH = 60, 65
# Frames short enough to show syllables, and long enough to show their pitch.
SPECTROGRAM_SECONDS = 0.04
MOST_BARS, MOST_POINTS = 8, 2000
# Blue to red through white, in bands. Its ends differ in hue for every common kind of vision.
FIELD_COLOURS = colormaps["RdBu_r"].resampled(21)


def label(traces: Traces, i: int) -> str:
    """A signal's name and unit, for an axis."""
    name, unit = legible(traces.names[i], f"channel {i}"), legible(traces.units[i], "")
    return f"{name} ({unit})" if unit else name


def around_zero(name: str, reach: float, steps: Sequence[float] = FINE_STEPS) -> Scale:
    limit = rounded_up(reach, steps)
    return Scale(name, -limit, limit)


def clock(rows: range, rate: float | None, name: str = "time") -> tuple[Scale, float]:
    """An axis for these rows, and how many of them make its unit."""
    unit, size = ("samples", 1.0) if rate is None else ("s", rate)
    if rate and len(rows) > 600 * rate:
        unit, size = ("min", 60 * rate) if len(rows) < 36_000 * rate else ("h", 3600 * rate)
    return Scale(f"{name} ({unit})", rows.start / size, rows.stop / size, whole=not rate), size


def course(
    layers: Sequence[tuple[Envelope, str]],
    i: int,
    time: tuple[Scale, float],
    y: Scale,
    width: int = 2 * UNIT,
    height: int = HEIGHT,
) -> Panel:
    """Signal `i` of each envelope, one over another."""

    def marks(ax: Axes) -> None:
        for envelope, colour in layers:
            for outline in envelope.outlines(i):
                ax.add_artist(
                    Polygon(outline / [time[1], 1], color=colour, lw=0.7, joinstyle="bevel")
                )

    return Panel(Frame(time[0], y, width, height), marks, f"{y.label} against {time[0].label}")


def histogram(values: Floats, colour: str = BLUE) -> Panel:
    """Values of unit variance, against the Gaussian."""
    counts, edges = np.histogram(values, N_BINS, (-HISTOGRAM_REACH, HISTOGRAM_REACH))
    density = counts / (len(values) * (edges[1] - edges[0]))

    def marks(ax: Axes) -> None:
        steps = np.column_stack([edges.repeat(2), np.pad(density.repeat(2), 1)])
        ax.add_artist(Polygon(steps, color=colour, alpha=0.6, linewidth=0))
        gaussian = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
        ax.add_artist(Line2D(edges, gaussian, color=INK, linewidth=1))

    x = Scale("value (SD)", -HISTOGRAM_REACH, HISTOGRAM_REACH, steps=(1, 3, 10))
    y = Scale("density", 0, rounded_up(max(density.max(), 0.7), (1, 2, 4, 7, 10)))
    return Panel(Frame(x, y, UNIT, HEIGHT), marks, "Histogram, against a Gaussian")


def spectrum(frequencies: Floats, density: Floats) -> Panel:
    levels = decibels(density)

    def marks(ax: Axes) -> None:
        ax.add_artist(Line2D(frequencies, levels, color=BLUE, linewidth=1))

    log = len(frequencies) > 256
    x = Scale("frequency (Hz)", frequencies[0] if log else 0, frequencies[-1], log)
    y = Scale("power (dB)", -SPECTRUM_DEPTH, 3, steps=(1, 3, 10))
    return Panel(Frame(x, y, UNIT, HEIGHT), marks, "Power spectrum")


def spectrogram(sound: Floats, rows: range, rate: float) -> Panel:
    """With octaves at equal steps, as they are heard."""
    frame = min(frame_length(SPECTROGRAM_SECONDS, rate), LONGEST_FRAME)
    starts = np.linspace(0, len(sound) - 1, 2 * COLUMNS).astype(int)
    frames = np.pad(np.nan_to_num(sound), frame // 2)[starts[:, None] + np.arange(frame)]
    powers = power(np.fft.rfft(frames * hann(frame)))
    x, y = clock(rows, rate)[0], Scale("frequency (Hz)", 3 * rate / frame, rate / 2, log=True)
    bins = np.geomspace(3, frame // 2, 2 * HEIGHT).round().astype(int)
    levels = decibels(np.maximum.reduceat(powers, bins, axis=1))

    def marks(ax: Axes) -> None:
        colours = colormaps["magma"](1 + levels.T / SPECTROGRAM_DEPTH, bytes=True)
        ax.imshow(colours[::-1], aspect="auto", extent=(0, 1, 0, 1), transform=ax.transAxes)

    return Panel(Frame(x, y, 2 * UNIT, HEIGHT), marks, "Spectrogram", photographic=True)


def decibels(powers: Floats) -> Floats:
    """Below the greatest."""
    return np.asarray(10 * np.log10(np.maximum(powers / (powers.max() or 1), 1e-20)))


def weights(values: Floats, names: Sequence[str], width: int) -> Panel:
    """A bar for each channel: named if they are few, and merged if they are very many."""
    shares, n = values / (np.abs(values).max() or 1), len(values)
    weight = Scale("relative weight", -1.05, 1.05)
    few = n <= MOST_BARS
    firsts = np.arange(0, n, -(-n // (2 * COLUMNS)))
    gap = 0.18 * few
    edges = np.column_stack([firsts + gap, np.append(firsts[1:], n) - gap]).repeat(2) - 0.5

    def marks(ax: Axes) -> None:
        for extreme, colour in (np.maximum, VERMILION), (np.minimum, BLUE):
            outline = np.outer(extreme(extreme.reduceat(shares, firsts), 0), [0, 1, 1, 0]).ravel()
            corners = np.column_stack((outline, n - 1 - edges) if few else (edges, outline))
            ax.add_artist(Polygon(corners, color=colour, linewidth=0 if few else 0.3))

    if few:
        labels = tuple(legible(name, f"channel {i}") for i, name in enumerate(names))
        frame = Frame(weight, Scale("", -0.6, n - 0.4, names=labels[::-1]), width, HEIGHT)
    else:
        frame = Frame(Scale("channel", -1, n, whole=True), weight, width, HEIGHT)
    return Panel(frame, marks, "Weights on the channels")


def scalp_map(scalp: Scalp, values: Floats) -> Panel:
    field = scalp.field(values) / (np.abs(values[scalp.columns]).max() or 1)
    radius, turn = scalp.radius, np.exp(1j * np.linspace(0, 2 * np.pi, 73))
    ear = 1 + 0.09 * turn[:37].imag + 0.2j * turn[:37].real
    nose = [-0.16 + 0.99j, 1.16j, 0.16 + 0.99j]
    head = np.concatenate([turn, [np.nan], nose, [np.nan], ear, [np.nan], -ear])

    def marks(ax: Axes) -> None:
        image = ax.imshow(
            field,
            FIELD_COLOURS,
            vmin=-1.3,
            vmax=1.3,
            origin="lower",
            aspect="auto",
            extent=(-radius, radius, -radius, radius),
            interpolation="bilinear",
            interpolation_stage="data",
        )
        image.set_clip_path(Circle((0, 0), radius, transform=ax.transData))
        ax.add_artist(Line2D(radius * turn.real, radius * turn.imag, color=FAINT, linewidth=0.5))
        ax.add_artist(Line2D(head.real, head.imag, color=INK, linewidth=1))
        ax.plot(scalp.places.real, scalp.places.imag, ".", color=INK, markersize=2.2, mew=0)

    reach = max(1.01 * radius, 1.18)
    x = Scale(f"{scalp.kind.upper()} weight".strip(), -reach, reach)
    frame = Frame(x, replace(x, label=""), UNIT, HEIGHT, square=True, bare=True)
    return Panel(frame, marks, "Scalp map of the weights: red is positive, and blue negative")


def picture(values: Floats, shape: tuple[int, ...], side: int, name: str = "") -> Panel:
    low, high = np.nanquantile(values, [0.002, 0.998])
    levels = np.nan_to_num((values - low) / ((high - low) or 1)).clip(0, 1).reshape(shape)

    def marks(ax: Axes) -> None:
        ax.imshow(levels, "gray", vmin=0, vmax=1, aspect="auto", extent=(0, shape[1], 0, shape[0]))

    height = min(side, 24 + side * shape[0] // shape[1])
    x, y = Scale(name, 0, shape[1]), Scale("", 0, shape[0])
    frame = Frame(x, y, side, height, square=True, bare=True)
    return Panel(frame, marks, f"Picture of {name or 'the source'}", photographic=True)


def cloud_points(pair: Floats) -> Floats:
    """Enough points to show the shape of (2, n_samples), in steps that no period locks on to."""
    n = pair.shape[1]
    places = np.arange(MOST_POINTS) * 0.6180339887 % 1 * n
    return pair if n <= MOST_POINTS else pair[:, places.astype(int)]


def cloud(pair: Floats, labels: Sequence[str], colour: str) -> Panel:
    """Two signals against each other, on equal axes."""
    points = cloud_points(pair)
    x = around_zero(labels[0], 1.05 * np.quantile(np.hypot(*points), 0.995))

    def marks(ax: Axes) -> None:
        alpha = 0.65 if points.shape[1] < MOST_POINTS / 2 else 0.35
        ax.plot(*points, ".", color=colour, markersize=4.5, mew=0, alpha=alpha)

    frame = Frame(x, replace(x, label=labels[1]), SQUARE, SQUARE - 10, square=True)
    return Panel(frame, marks, f"Scatter plot of {labels[1]} against {labels[0]}")


def criterion(angles: Floats, values: Floats, chosen: float) -> Panel:
    """The kurtosis criterion against the angle, in degrees."""
    top = rounded_up(1.15 * values.max(), FINE_STEPS)

    def marks(ax: Axes) -> None:
        ax.plot(angles, values, color=BLUE, linewidth=1.8)
        _boundary(ax, chosen, f"chosen: {chosen:.1f}°", on_left=chosen > 45)

    x = Scale("angle (degrees)", 0, 90, steps=(1, 1.5, 3, 10))
    frame = Frame(x, Scale("sum of squared excess kurtoses", 0, top), WIDE, SQUARE - 10)
    return Panel(frame, marks, f"The kurtosis criterion, with {chosen:.1f} degrees marked")


def eigenvalues(values: Floats, k: int) -> Panel:
    shares = np.maximum(values / values.sum(), 1e-16)
    n, size = len(shares), 9 if len(shares) < 40 else 5

    def marks(ax: Axes) -> None:
        ax.plot(range(1, k + 1), shares[:k], ".", color=BLUE, markersize=size)
        ax.plot(range(k + 1, n + 1), shares[k:], "x", color=GREY, markersize=size / 2, mew=0.8)
        _boundary(ax, k + 0.5, f"{k} of {n} kept", on_left=k > n / 2)

    x = Scale("principal direction", 0.4, 1.02 * n + 0.6, whole=True)
    y = Scale("share of the variance", min(shares.min() / 2, 0.09), 2.5, log=True)
    return Panel(Frame(x, y, WIDE, 220), marks, f"Eigenvalues, of which {k} of {n} are kept")


def convergence(history: Sequence[float]) -> Panel:
    gradients = np.clip(history, 1e-12, None)

    def marks(ax: Axes) -> None:
        style = ".-" if len(gradients) < 60 else "-"
        ax.plot(range(1, len(gradients) + 1), gradients, style, color=BLUE)

    x = Scale("step", 0, len(gradients) + 1, whole=True)
    y = Scale("largest gradient entry", gradients.min() / 4, gradients.max() * 4, log=True)
    return Panel(Frame(x, y, WIDE, 220), marks, "The solver's gradient at each step")


def _boundary(ax: Axes, x: float, text: str, on_left: bool) -> None:
    ax.axvline(x, color=VERMILION, linestyle=(0, (4, 3)), linewidth=1)
    side = "right" if on_left else "left"
    ax.text(x, 0.99, f"  {text}  ", transform=ax.get_xaxis_transform(), ha=side, va="top")
