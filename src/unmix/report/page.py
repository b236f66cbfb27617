"""The report of a separation, or of a cleaning."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix import summary
from unmix.findings import counted, listing
from unmix.loading import Result
from unmix.mapping import as_numbers
from unmix.report import panels, sections
from unmix.report.rendering import write
from unmix.report.scene import Scene

# A card names the channels that have this share of its largest weight, up to this many.
NOTABLE_WEIGHT, MOST_NAMED = 0.5, 4


@dataclass(frozen=True)
class Command:
    """A shell command with a gap for the numbers of the components, and a word on using it."""

    before: str
    after: str
    advice: str = ""


def write_report(
    path: str | os.PathLike[str],
    result: Result,
    X: Any,
    *,
    title: str = "Separation",
    removed: int | Iterable[int] | None = None,
    command: Command | None = None,
) -> None:
    """Write one page of HTML that shows a result, and needs no other file and no network.

    Parameters
    ----------
    path
        Written whole or not at all.
    result
        From `unmix.separate` or `unmix.separate_audio`.
    X
        An array, a frame or a `unmix.files.Recording` of its channels.
    title
        The page's heading.
    removed
        Also show the channels before and after these components are taken out.
    command
        What ticking the cards builds. By default, a call of ``result.remove``.
    """
    scene = Scene.of(result, X)
    write(
        path,
        "report.html",
        title=title,
        result=result,
        scene=scene,
        recording=scene.recording,
        picture=scene.recording.picture and X.picture,  # at its size before thinning
        removed=None if removed is None else as_numbers(removed, len(result.components)),
        command=command or Command("cleaned = result.remove(X, [", "])"),
        verdicts=Counter(component.verdict for component in result.components),
        strongest=lambda i: _strongest(scene.weights[:, i], scene.recording.names),
        duration=_duration,
        counted=counted,
        listing=listing,
        summary=summary,
        sections=sections,
        panels=panels,
    )


def _strongest(weights: np.ndarray, names: Sequence[str]) -> list[str]:
    sizes = np.abs(weights)
    order = np.argsort(-sizes, kind="stable")[:MOST_NAMED]
    return [names[i] for i in order if sizes[i] >= NOTABLE_WEIGHT * sizes.max()]


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 2:
        return f"{seconds:.3g} s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes} min {rest} s"
