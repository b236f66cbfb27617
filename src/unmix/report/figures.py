"""The report's plots as Matplotlib figures.

Each takes a result and, where it shows signals, `X`: an array, a frame or a
`unmix.files.Recording` with the result's channels. None of them touches pyplot.
"""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.figure import Figure

from unmix.errors import InputError
from unmix.loading import Result
from unmix.mapping import as_numbers
from unmix.report import panels, sections
from unmix.report.canvas import LINE, POINTS, Panel, styled
from unmix.report.scene import Scene
from unmix.separation import Separation
from unmix.summary import facts


def plot_components(
    result: Result, X: Any, components: int | Iterable[int] | None = None
) -> Figure:
    """A row for each component, or for those numbered, with the plots of its card."""
    k, scene = len(result.components), Scene.of(result, X)
    chosen = as_numbers(range(k) if components is None else components, k)
    if not chosen:
        raise InputError("No components are chosen. Give their numbers, or None for all.")
    return sheet([_titled(sections.card(scene, i), _caption(result, i)) for i in chosen])


def plot_stages(result: Result, X: Any) -> Figure:
    """Two signals as mixed, sphered and rotated: their time courses beside a scatter plot."""
    stages = sections.stages(Scene.of(result, X))
    if not stages:
        raise InputError("The stages need a mixing matrix, and two components or more.")
    return sheet([_titled([*s.courses, s.cloud], name.title()) for name, s in stages.items()])


def plot_kurtosis_curve(result: Result, X: Any) -> Figure:
    """For two components, the kurtosis criterion against the angle, with the fit's angle marked."""
    dial = sections.dial_of(Scene.of(result, X))
    if not dial:
        raise InputError("The kurtosis curve needs a mixing matrix, and exactly two components.")
    return sheet([[dial.curve]])


def plot_eigenvalues(result: Separation) -> Figure:
    """The variance in each principal direction, and how many directions were kept."""
    if not isinstance(result, Separation):
        raise InputError("A model of sound holds no eigenvalues. Plot one from unmix.separate.")
    return sheet([[panels.eigenvalues(result.eigenvalues, len(result.components))]])


def plot_convergence(result: Result) -> Figure:
    """The largest entry of the gradient at each step of the solver."""
    panel = sections.convergence(result)
    if not panel:
        raise InputError(f"This fit ({result.method}) kept no record of its gradient to plot.")
    return sheet([[panel]])


def plot_cleaning(result: Result, X: Any, components: int | Iterable[int]) -> Figure:
    """The channels that change most when these components are removed, before and after."""
    scene = Scene.of(result, X)
    first, *rest = sections.cleaning(scene, as_numbers(components, len(result.components)))
    title = "" if scene.recording.picture else "Before (orange) and after (blue)"
    return sheet([_titled(first, title), *rest])


class Sheet(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def sheet(rows: Sequence[Sequence[Panel]]) -> Figure:
    """Rows of panels, as one figure."""
    heights = [max(panel.frame.height for panel in row) + LINE for row in rows]
    width = max(sum(panel.frame.width for panel in row) for row in rows)
    with styled():
        figure = Sheet((width / POINTS, sum(heights) / POINTS))
        for i, row in enumerate(rows):
            left = 0
            for panel in row:
                ax = panel.frame.add_to(figure)
                panel.frame.place(ax, left, sum(heights[i + 1 :]) + LINE / 2)
                panel.frame.letter(ax)
                panel.marks(ax)
                left += panel.frame.width
    return figure


def _caption(result: Result, i: int) -> str:
    known = facts(result.components[i])
    verdict = known.pop("verdict")
    return ",  ".join([f"source-{i}: {verdict}", *map(" ".join, known.items())])


def _titled(row: list[Panel], title: str) -> list[Panel]:
    return [row[0].titled(title), *row[1:]]
