"""Which plots make up each part of the report. The page and the figures share them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmix.audio.result import AudioSeparation
from unmix.blocks import Floats
from unmix.curve import kurtosis_curve
from unmix.errors import InputError
from unmix.loading import Result
from unmix.report import panels
from unmix.report.canvas import BLUE, GREEN, ORANGE, UNIT, Panel
from unmix.report.scene import DEVIATIONS, Scene
from unmix.report.traces import Traces
from unmix.whitening import whiten

# A colour for each stage, throughout.
MIXED, SPHERED, SEPARATED = ORANGE, GREEN, BLUE
# A spectrum needs a few frames of a few samples.
FEWEST_FOR_SPECTRUM = 64
MOST_CHANGED, MOST_PICTURES = 3, 6


@dataclass(frozen=True, eq=False)
class Stage:
    """Two signals over time, and against each other."""

    courses: list[Panel]
    cloud: Panel


@dataclass(frozen=True, eq=False)
class Dial:
    """A sphered pair, and the kurtosis criterion for each tenth of a degree that it may turn."""

    points: Floats
    criterion: Floats
    chosen: float
    curve: Panel
    backdrop: Panel


def card(scene: Scene, i: int) -> list[Panel]:
    """All the plots of one component."""
    recording, near = scene.recording, scene.near_sources
    names, rate = recording.names, recording.rate
    histogram = panels.histogram(near.sample[i])
    if recording.picture:
        source = panels.picture(scene.pictures[i], recording.picture, 2 * UNIT)
        return [source, panels.weights(scene.weights[:, i], names, UNIT), histogram]

    timed = recording.ordered and rate and near.blocks.n_samples >= FEWEST_FOR_SPECTRUM
    spectrum = [panels.spectrum(near.spectra[0], near.spectra[1][i])] if timed else []
    y = panels.around_zero("value (SD)", max(3, scene.courses.reach(i)), (1, 2, 5, 10))
    time = panels.clock(scene.span, rate)
    if not recording.ordered:
        time = replace(time[0], label="row"), time[1]
    courses = [panels.course([(scene.courses, SEPARATED)], i, time, y)]
    if scene.is_sound and rate:
        courses.append(panels.spectrogram(near.read(scene.excerpt)[i], scene.excerpt, rate))
    elif recording.ordered and len(scene.span) > 3 * scene.close_length:
        half, peak = scene.close_length // 2, int(scene.courses.peaks[i])
        close = scene.sources.only([i]).envelope(range(peak - half, peak + half))
        time = panels.clock(range(-half, half), rate, "from peak")
        layer = replace(close, rows=close.rows - peak), SEPARATED
        courses.append(panels.course([layer], 0, time, y, UNIT if spectrum else 2 * UNIT))

    weights = [panels.scalp_map(scalp, scene.result.mixing[:, i]) for scalp in scene.scalps]
    room = len(courses) < 2 or max(map(len, names)) > 10
    weights = weights or [panels.weights(scene.weights[:, i], names, UNIT * (1 + room))]
    return [*weights, *courses, histogram, *spectrum]


def stage(pair: Traces, rows: range | None, colour: str) -> Stage:
    """With time courses of these `rows`, if there are any."""
    labels, courses = [panels.label(pair, i) for i in (0, 1)], []
    if rows:
        envelope, time = pair.envelope(rows), panels.clock(rows, pair.rate)
        for i, label in enumerate(labels):
            y = panels.around_zero(label, max(envelope.reach(0), envelope.reach(1)))
            courses.append(panels.course([(envelope, colour)], i, time, y, panels.WIDE))
    return Stage(courses, panels.cloud(pair.sample, labels, colour))


def stages(scene: Scene) -> dict[str, Stage]:
    """Two signals at each stage. A room has no matrix, and so none of them."""
    sphered = _sphered(scene)
    if sphered is None:
        return {}
    strongest = np.argsort(-np.abs(scene.weights[:, :2]), axis=0, kind="stable")
    first = int(strongest[0, 0])
    second = int(next(channel for channel in strongest[:, 1] if channel != first))
    rows = scene.excerpt if scene.recording.ordered else None
    return {
        "mixed": stage(scene.near_channels.only(sorted([first, second])), rows, MIXED),
        "sphered": stage(sphered, rows, SPHERED),
        "rotated": stage(scene.near_sources.only([0, 1]), rows, SEPARATED),
    }


def dial(V: Floats, chosen: float | None = None) -> Dial:
    """For a sphered pair of (2, n_samples). By default, the best angle is the `chosen` one."""
    radians, criterion = kurtosis_curve(V.T)
    angles = np.degrees(radians)
    chosen = float(angles[criterion.argmax()]) if chosen is None else chosen
    backdrop = panels.cloud(V, ["output 0 (SD)", "output 1 (SD)"], SPHERED)
    curve = panels.criterion(angles, criterion, chosen)
    empty = replace(backdrop, marks=lambda ax: None)
    return Dial(panels.cloud_points(V), criterion, chosen, curve, empty)


def dial_of(scene: Scene) -> Dial | None:
    """For two sources, with the angle that the fit chose."""
    sphered = _sphered(scene) if len(scene.result.components) == 2 else None
    if sphered is None:
        return None
    try:  # A sample is only nearly sphered by the matrix for the whole.
        V = whiten(sphered.sample.T, "zca").transform(sphered.sample.T).T
        # The axes of a free rotation are not quite square. Average them, a quarter turn apart.
        axes = np.array([1, 1j]) @ V @ scene.near_sources.sample.T
        return dial(V, float(np.degrees(np.angle(np.exp(4j * np.angle(axes)).sum())) / 4 % 90))
    except InputError:  # The sample has missed one of the sources.
        return None


def _sphered(scene: Scene) -> Traces | None:
    """Two sphered signals: for two channels, those nearest to them."""
    result, channels = scene.result, scene.near_channels
    if result.method == "room" or len(result.components) < 2:
        return None
    if isinstance(result, AudioSeparation):
        variances, axes = np.linalg.eigh(channels.sample @ channels.sample.T)
        if not variances[-2] > 0:
            return None
        matrix = (axes[:, :-3:-1] * np.sqrt(channels.sample.shape[1] / variances[:-3:-1])).T
    else:
        matrix = result.sphering[:2] / scene.sensors.gains
    if len(result.mean) == 2:
        left, _, right = np.linalg.svd(matrix)
        matrix = (left @ right).T @ matrix
    return channels.mapped(matrix, ("sphered 0", "sphered 1"), DEVIATIONS)


def eigenvalues(scene: Scene) -> Panel:
    """A model of sound keeps none, so they are taken from the excerpt."""
    result = scene.result
    if isinstance(result, AudioSeparation):
        values = np.linalg.svdvals(scene.near_channels.sample) ** 2
    else:
        values = result.eigenvalues
    return panels.eigenvalues(values, len(result.components))


def convergence(result: Result) -> Panel | None:
    history = [step for step in getattr(result, "history", ()) if np.isfinite(step)]
    return panels.convergence(history) if history else None


def sound(traces: Traces, i: int, rows: range, colour: str, peak: float | None) -> list[Panel]:
    """A waveform, with room for this `peak`, and a spectrogram."""
    one = traces.only([i])
    envelope = one.envelope(rows)
    y = panels.around_zero("amplitude", max(peak or 0, envelope.reach(0)))
    course = panels.course([(envelope, colour)], 0, panels.clock(rows, traces.rate), y)
    return [course, panels.spectrogram(one.read(rows)[0], rows, traces.rate or 1)]


def gallery(scene: Scene) -> list[Panel]:
    """The first few mixed pictures."""
    shown = scene.channels.only(list(range(min(len(scene.channels.names), MOST_PICTURES))))
    return [
        panels.picture(values, scene.recording.picture or (), UNIT, panels.label(shown, i))
        for i, values in enumerate(shown.read(scene.span))
    ]


def most_changed(scene: Scene, removed: Sequence[int]) -> list[int]:
    change = np.sum(scene.weights[:, list(removed)] ** 2, axis=1)
    return [int(i) for i in np.argsort(-change, kind="stable")[:MOST_CHANGED]]


def cleaning(scene: Scene, removed: Sequence[int]) -> list[list[Panel]]:
    """Before and after, for each of the channels that change most."""
    chosen, recording = most_changed(scene, removed), scene.recording
    before, after = scene.channels.only(chosen), scene.without(removed).only(chosen)
    labels = [panels.label(scene.channels, i) for i in chosen]
    if shape := recording.picture:
        pairs = zip(labels, before.read(scene.span), after.read(scene.span), strict=True)
        return [
            [
                panels.picture(old, shape, 2 * UNIT, f"{label}, before"),
                panels.picture(new, shape, 2 * UNIT, f"{label}, after"),
            ]
            for label, old, new in pairs
        ]
    spans, length = [scene.span], 3 * scene.close_length
    if removed and recording.ordered and not scene.is_sound and len(scene.span) > 2 * length:
        start = int(
            np.clip(scene.courses.peaks[removed[0]] - length // 2, 0, before.n_rows - length)
        )
        spans.append(range(start, start + length))
    rows: list[list[Panel]] = [[] for _ in chosen]
    for span in spans:
        layers = [(before.envelope(span), MIXED), (after.envelope(span), SEPARATED)]
        for i, row in enumerate(rows):
            y = panels.around_zero(labels[i], max(envelope.reach(i) for envelope, _ in layers))
            row.append(panels.course(layers, i, panels.clock(span, before.rate), y, panels.WIDE))
    return rows
