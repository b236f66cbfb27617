"""Choosing the frame length and the number of sources in a room, by trying them.

Frames shorter than the echoes cannot undo them, and long ones are too few to learn from. The best
fit is the one whose outputs least often sound at the same time and frequency.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from unmix.audio.dependence import likeness, overlap
from unmix.audio.filters import Responses
from unmix.audio.room import fit_room
from unmix.audio.spectra import frame_length
from unmix.blocks import Floats
from unmix.blocks.threads import run_all

FRAME_SECONDS = (1.024, 0.512, 0.256, 0.128, 0.064, 0.032, 0.016, 0.008)
# A recording must last this many frames for them to be tried.
FEWEST_FRAMES = 6
# By fitting to chance, a frame lowers the overlap by about this times its share of the recording.
OPTIMISM = 1.5
# Frames are tried so many at a time. It is not the number of cores, on which no result depends.
AT_ONCE = 2
# A source that is not there is a splinter of another. It raises the overlap and the likeness of the
# outputs by 0.17 or more between them, and a real source by 0.11 at most.
SPARE_SOURCE = 0.14


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit, its outputs at the first microphone, and their overlap, allowing for chance."""

    responses: Responses
    outputs: Floats
    cost: float

    @classmethod
    def of(cls, responses: Responses, x: Floats, rate: float) -> "Trial":
        outputs = responses.heard(x)
        chance = OPTIMISM * responses.frame / x.shape[1]
        return cls(responses, outputs, overlap(outputs, rate) + chance)


def best_room(
    x: Floats, rate: float, counts: range, progress: Callable[[str], None]
) -> Trial | None:
    """The best fit with one of these numbers of sources, unless the recording is too short."""
    lengths = {frame_length(seconds, rate) for seconds in FRAME_SECONDS}
    frames = sorted((f for f in lengths if FEWEST_FRAMES * f <= x.shape[1]), reverse=True)
    if not frames:
        return None

    def attempt(k: int, frame: int) -> Trial:
        return Trial.of(fit_room(x, rate, k, frame), x, rate)

    def search(k: int) -> Trial:
        """Go to shorter frames for as long as the shortest so far is the best."""
        progress(f"Separating {k} sources in a room")
        trials: list[Trial] = []
        for start in range(0, len(frames), AT_ONCE):
            trials += run_all(partial(attempt, k), frames[start : start + AT_ONCE])
            trials = [min(trials, key=lambda trial: trial.cost)]
            if trials[0].responses.frame not in frames[start + AT_ONCE - 1 :]:
                break
        return trials[0]

    def dependence(trial: Trial) -> float:
        return trial.cost + float(likeness(trial.outputs, rate).max())

    best = search(counts[0])
    for k in counts[1:]:
        more = search(k)
        if dependence(more) > dependence(best) + SPARE_SOURCE:
            break
        best = more
    return best
