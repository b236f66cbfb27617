"""The two models of sound, each fitted as far as its sources, and the choice between them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unmix.audio.alignment import find_order
from unmix.audio.choice import Trial, best_room
from unmix.audio.dependence import Dependence
from unmix.audio.filters import Responses, filtered
from unmix.audio.ownership import find_shares
from unmix.audio.plain import fit_plain
from unmix.blocks import Blocks, Floats, row_lengths
from unmix.blocks.threads import run_all
from unmix.errors import SeparationWarning
from unmix.mapping import project
from unmix.pipeline import separate
from unmix.sphering import Whitening, leading_signs

# Plain mixes reach a tenth of the first coherence, and rooms start at the second.
PLAIN_COHERENCE, ROOM_COHERENCE = 0.02, 0.08
# By chance, independent outputs have a coherence of up to this much over the number of frames.
CHANCE_COHERENCE = 2
# With this many frames, that is small.
ENOUGH_FRAMES = 256
# A room must lower the overlap by this much, for where both models hold, one matrix is more exact.
PLAIN_LEAD = 0.05
# A plain mix has one matrix to learn, and a room one at every frequency.
PLAIN_SECONDS, ROOM_SECONDS = 0.05, 3
# A room also needs this many of its frames and this much evidence, or else this many seconds.
ROOM_FRAMES, ROOM_EVIDENCE, ENOUGH_SECONDS = 16, 50, 8


@dataclass(frozen=True, eq=False)
class Fit:
    """A model of p microphones and k sources, and what there is to judge it by.

    `mixing` (p, k) is each source's root mean square at each microphone, and `signals` (k, samples)
    are the sources at unit power. `short` says that there was too little to go on, and `gaussian`
    that some sources are steady Gaussian noise.
    """

    responses: Responses
    mixing: Floats
    signals: Floats
    dependence: Dependence
    short: bool
    gaussian: bool = False


def best_fit(
    samples: Blocks,
    full: Whitening,
    rate: float,
    n_components: int | None,
    progress: Callable[[str], None],
) -> Fit:
    """Try one matrix on samples that `full` spheres, and if delays and echoes defeat it, a room."""
    sphering = full.principal(full.units, n_components)
    sphered = samples.map(project, full.mean, sphering.matrix)
    v = sphered.collect(np.float32)
    rotation, varied = fit_plain(v, rate)
    plain = _plain(v, sphering, rotation, rate)

    if plain.dependence.coherence > PLAIN_COHERENCE + CHANCE_COHERENCE / plain.dependence.n_frames:
        # A room is fitted on the live microphones, standardised.
        scale = np.diag(full.deviation)[:, full.deviation > 0]
        x = samples.map(project, full.mean, np.linalg.pinv(scale, rtol=0)).collect(np.float32)
        counts = range(len(v) if n_components else 2, len(v) + 1)
        room = best_room(x, rate, counts, progress)
        if room and room.cost < Dependence.of(plain.signals, rate).overlap - PLAIN_LEAD:
            return _room(x, scale, room, rate)
    if varied:
        return plain
    # Steady sources can be told apart only by their densities.
    with warnings.catch_warnings(action="ignore", category=SeparationWarning):
        steady = separate(sphered.fetch().T, len(v), rate=rate)
    gaussian = any(finding.code == "gaussian" for finding in steady.findings)
    return replace(_plain(v, sphering, steady.unmixing, rate), gaussian=gaussian)


def _plain(v: Floats, sphering: Whitening, rows: Floats, rate: float) -> Fit:
    """The fit whose sources are these `rows` times the sphered samples `v`."""
    rows = rows / row_lengths(rows)[:, None]
    unmixing, mixing = rows @ sphering.matrix, sphering.inverse @ np.linalg.inv(rows)
    responses = Responses.whole(unmixing[..., None] + 0j, mixing[..., None] + 0j)
    signals = rows.astype(np.float32) @ v
    dependence = Dependence.of(signals, rate, ENOUGH_FRAMES)
    needed = ROOM_SECONDS if dependence.coherence > ROOM_COHERENCE else PLAIN_SECONDS
    short = v.shape[1] < needed * rate
    return Fit(responses, mixing * leading_signs(mixing), signals, dependence, short)


def _room(x: Floats, scale: Floats, trial: Trial, rate: float) -> Fit:
    """A trial with its outputs given to their owners. `scale` takes `x` to the microphones."""
    frame = trial.responses.frame
    aligned = trial.responses.realigned(find_order(trial.outputs, rate, frame))
    owned = replace(aligned, shares=find_shares(aligned.heard(x), rate, frame, trial.evidence))

    def images(shares: Floats) -> tuple[Floats, Floats]:
        """A source's level at each microphone, and its signal at the loudest, at unit power."""
        y = filtered(owned.taps(shares, range(len(x))), x)
        levels = row_lengths(y) / np.sqrt(x.shape[1]) + np.finfo(np.float32).tiny
        return levels, y[levels.argmax()] / np.float32(levels.max())

    levels, signals = map(np.array, zip(*run_all(images, list(owned.shares)), strict=True))
    responses = owned.between(np.linalg.pinv(scale, rtol=0), scale)
    brief = trial.seconds < max(ROOM_SECONDS, ROOM_FRAMES * frame / rate)
    short = trial.seconds < ENOUGH_SECONDS and (brief or trial.evidence < ROOM_EVIDENCE)
    return Fit(responses, scale @ levels.T, signals, Dependence.of(signals, rate), short)
