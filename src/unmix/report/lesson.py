"""The demonstration's page. Every number in it is worked out from the examples."""

import os

import numpy as np
from matplotlib.figure import Figure

from unmix.blocks import Floats
from unmix.demo import NAMES, RATE, Example, best_angle
from unmix.report import panels, sections
from unmix.report.canvas import GREY
from unmix.report.figures import sheet
from unmix.report.rendering import write
from unmix.report.traces import Traces
from unmix.whitening import whiten

# One wild sample, this many deviations out, shows how little it takes to mislead kurtosis.
OUTLIER = 8


def write_lesson(path: str | os.PathLike[str], toy: Example, sounds: Example) -> None:
    sphering = whiten(toy.mixtures, "zca")
    V = sphering.transform(toy.mixtures)
    dial = sections.dial(V.T)
    spoilt = np.vstack([V, OUTLIER * _direction(dial.chosen + 45)])
    write(
        path,
        "lesson.html",
        title="How to unmix two signals",
        toy=toy,
        stages=_stages(toy, V),
        correlation=np.asarray(np.corrcoef(toy.mixtures.T))[0, 1],
        covariances=[np.cov(X.T, bias=True) for X in (toy.mixtures, V)],
        sphering=sphering.matrix.T,
        rotation=sphering.inverse.T @ toy.unmixing,
        inverse=np.linalg.inv(toy.unmixing),
        error=np.abs(toy.estimated_matrix - toy.matrix).max(),
        histograms=[
            (name, panels.histogram(y, colour), np.mean(y**4) - 3)
            for name, y, colour in [
                ("sine", toy.sources[:, 0], GREY),
                ("noise", toy.sources[:, 1], GREY),
                ("mixture 1", toy.mixtures[:, 1] / toy.mixtures[:, 1].std(), sections.MIXED),
            ]
        ],
        dial=dial,
        outlier=OUTLIER,
        misled=np.degrees(best_angle(whiten(spoilt, "zca").transform(spoilt))),
        sounds=sounds,
        names=NAMES,
        tracks=[
            (Traces.of(sounds.sources, NAMES, RATE), GREY),
            (Traces.of(sounds.mixtures, "microphone", RATE), sections.MIXED),
            (Traces.of(sounds.estimates, "output", RATE), sections.SEPARATED),
        ],
        sections=sections,
    )


def overview(toy: Example) -> Figure:
    """The first example from mixtures to sources, side by side. The README shows this."""
    stages = _stages(toy, whiten(toy.mixtures, "zca").transform(toy.mixtures))
    del stages["sources"]
    size = {"width": panels.SQUARE, "height": 104}
    return sheet(
        [
            [s.courses[0].framed(**size).titled(name.title()) for name, s in stages.items()],
            [s.courses[1].framed(**size) for s in stages.values()],
            [s.cloud for s in stages.values()],
        ]
    )


def _stages(toy: Example, V: Floats) -> dict[str, sections.Stage]:
    pairs = {
        "sources": (Traces.of(toy.sources, ("sine", "noise")), GREY),
        "mixed": (Traces.of(toy.mixtures, "mixture"), sections.MIXED),
        "sphered": (Traces.of(V, "sphered"), sections.SPHERED),
        "rotated": (Traces.of(toy.estimates, "output"), sections.SEPARATED),
    }
    rows = range(len(V))
    return {name: sections.stage(pair, rows, colour) for name, (pair, colour) in pairs.items()}


def _direction(degrees: float) -> Floats:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
