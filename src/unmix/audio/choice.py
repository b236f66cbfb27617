"""Choosing the frame length and the number of sources in a room, by trying them.

Frames shorter than the echoes cannot undo them, and long ones are too few to learn from. The best
fit is the one whose outputs least often sound at the same time and frequency.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from unmix.audio.dependence import Dependence
from unmix.audio.filters import Responses
from unmix.audio.room import fit_room
from unmix.audio.spectra import frame_length
from unmix.blocks import Floats
from unmix.blocks.threads import run_all

FRAME_SECONDS = (1.024, 0.512, 0.256, 0.128, 0.064, 0.032, 0.016, 0.008)
# A recording must last this many frames for them to be tried.
FEWEST_FRAMES = 4
# By fitting to chance, a frame lowers the overlap by about this times its share of the recording.
OPTIMISM = 0.75
# More than two sources have more to learn from each frame. In choosing theirs, this is added.
CROWDED_OPTIMISM = 0.75
# Frames are tried so many at a time. It is not the number of cores, on which no result depends.
AT_ONCE = 2
# A source that is not there is a splinter of another. In ten seconds it nearly always raises the
# outputs' overlap and likeness by more than this between them, as one real source in six does.
SPARE_SOURCE = 0.17
# To lower the overlap by this much tells as much of a fit's worth as e times the length does.
OVERLAP_PER_LENGTH = 0.3


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit, its outputs at the first microphone, and how well they came apart.

    `cost` is their overlap, allowing for chance, and `seconds` is how long they sound.
    """

    responses: Responses
    outputs: Floats
    cost: float
    likeness: float
    seconds: float

    @classmethod
    def of(cls, x: Floats, rate: float, k: int, frame: int) -> "Trial":
        responses, n = fit_room(x, rate, k, frame), x.shape[1]
        outputs = responses.heard(x)
        measured = Dependence.of(outputs, rate)
        cost = measured.overlap + OPTIMISM * frame / n
        likeness = float(measured.likeness.max())
        return cls(responses, outputs, cost, likeness, measured.sounding * n / rate)

    @property
    def evidence(self) -> float:
        """The seconds of sound, each of which counts for more, the less the outputs overlap."""
        return self.seconds * math.exp(-self.cost / OVERLAP_PER_LENGTH)


def best_room(
    x: Floats, rate: float, counts: range, progress: Callable[[str], None]
) -> Trial | None:
    """The best fit with one of these numbers of sources, unless the recording is too short."""
    lengths = {frame_length(seconds, rate) for seconds in FRAME_SECONDS}
    frames = sorted((f for f in lengths if FEWEST_FRAMES * f <= x.shape[1]), reverse=True)
    if not frames:
        return None

    def search(k: int, frames: Sequence[int]) -> list[Trial]:
        """The best few, going to shorter frames for as long as the shortest so far is the best."""
        progress(f"Separating {k} sources in a room")
        trials: list[Trial] = []
        charge = CROWDED_OPTIMISM / x.shape[1] if k > 2 else 0
        for start in range(0, len(frames), AT_ONCE):
            trials += run_all(partial(Trial.of, x, rate, k), frames[start : start + AT_ONCE])
            trials = sorted(trials, key=lambda t: t.cost + charge * t.responses.frame)[:AT_ONCE]
            if trials[0].responses.frame not in frames[start + AT_ONCE - 1 :]:
                break
        return trials

    leaders = search(counts[0], frames)
    best, suitable = leaders[0], [trial.responses.frame for trial in leaders]
    for k in counts[1:]:
        more = search(k, suitable)[0]
        if more.cost + more.likeness > best.cost + best.likeness + SPARE_SOURCE:
            break
        best = more
    return best
