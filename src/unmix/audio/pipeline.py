"""The front door for sound: try one matrix, and if delays and echoes defeat it, a room."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from unmix.audio.alignment import find_order
from unmix.audio.choice import Trial, best_room
from unmix.audio.dependence import are_coherent
from unmix.audio.description import describe, doubts
from unmix.audio.excerpt import excerpt
from unmix.audio.filters import Responses
from unmix.audio.ownership import find_shares
from unmix.audio.plain import fit_plain
from unmix.audio.result import AudioSeparation
from unmix.blocks import Blocks, Floats, own_cores
from unmix.errors import InputError, SeparationWarning
from unmix.filtering import high_pass
from unmix.inputs import (
    as_cutoff,
    as_names,
    as_recording,
    check_components,
    check_count,
    check_positive,
)
from unmix.pipeline import separate
from unmix.screening import rank_findings, without_missing
from unmix.sphering import sphere

# A room's time grows with the fourth power of this, and its memory with the square.
MAX_MICROPHONES = 8
# A room must lower the overlap by this much, for where both models hold, one matrix is more exact.
PLAIN_LEAD = 0.05


def separate_audio(
    x: ArrayLike,
    rate: float,
    n_components: int | None = None,
    *,
    highpass: float | None = None,
    channels: Sequence[str] | None = None,
    progress: Callable[[str], None] | None = None,
) -> AudioSeparation:
    """Find the sources in a recording by 2 to 8 microphones, in a room or a plain mix.

    Parameters
    ----------
    x : (n_samples, n_microphones)
        Any real type. It is never modified.
    rate
        The samples a second.
    n_components
        The number of sources. By default it is found, up to the number of microphones.
    highpass
        Fit on a copy with what is slower than this many hertz taken out.
    channels
        The microphones' names, which the result keeps. By default, those of a frame's columns.
    progress
        Called with a few words whenever the fit moves on.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.standard_normal((2, 32000)) * rng.random((2, 32)).repeat(1000, axis=1) ** 3
    >>> x = np.column_stack([a + np.roll(b, 5) / 2, np.roll(a, 9) / 2 + b])
    >>> result = separate_audio(x, 8000)
    >>> result.method, bool(np.corrcoef(a, result.sources.T)[0, 1:].max() > 0.99)
    ('room', True)
    """
    samples = as_recording(x, n_components, min_channels=2)
    names = as_names(channels, samples.shape[1], x)
    model = fit_audio(Blocks.of(samples), rate, n_components, highpass, names, progress)
    return replace(model, sources=model.transform(samples))


def fit_audio(
    samples: Blocks,
    rate: float,
    n_components: int | None = None,
    highpass: float | None = None,
    channels: Sequence[str] | None = None,
    progress: Callable[[str], None] | None = None,
) -> AudioSeparation:
    """As `separate_audio`, without the sources: memory does not grow with the length."""
    check_positive(rate, "rate")
    if n_components is not None:
        check_count(n_components, "n_components")
        check_components(n_components, samples.n_channels)
    cutoff, names = as_cutoff(highpass, rate, True), as_names(channels, samples.n_channels)
    progress = progress or (lambda step: None)
    if samples.n_channels > MAX_MICROPHONES:
        raise InputError(
            f"There are {samples.n_channels:,} channels, and separate_audio takes at most "
            f"{MAX_MICROPHONES}. Give a column for each microphone, choose fewer, or use separate."
        )

    with own_cores():
        progress("Listening")
        complete, missing = without_missing(samples)
        stored = excerpt(complete, rate)
        fitted = high_pass(stored, cutoff) if cutoff else stored
        full = sphere(fitted, stored)
        if len(full.matrix) < 2:
            raise InputError(
                "There is only one distinct channel: the others are copies of it, or silent. "
                "Separation needs at least two microphones, in different places."
            )
        live = full.deviation > 0
        x = (fitted.collect(np.float64) - full.mean[:, None])[live] / full.deviation[live, None]
        sphering = full.principal(full.units, n_components).matrix[:, live] * full.deviation[live]
        counts = range(len(sphering) if n_components else 2, len(sphering) + 1)

        responses, gaussian = _fit(x, rate, sphering, counts, progress)
        # Back from standardised, live microphones to the recording's own.
        scale = np.diag(full.deviation)[:, live]
        responses = responses.between(np.linalg.pinv(scale, rtol=0), scale)
        first = int(live.argmax())
        model = describe(responses, scale @ x, rate, first, gaussian)

    findings = (*missing, *rank_findings(full, fitted.n_samples, names), *model.findings)
    for finding in doubts(findings):
        warnings.warn(finding.message, SeparationWarning, stacklevel=3)
    mean = stored.mean(lambda x: (x.sum(axis=-1),))[0] if cutoff else full.mean
    return replace(model, mean=mean, n_samples=samples.n_samples, findings=findings, channels=names)


def _fit(
    x: Floats, rate: float, sphering: Floats, counts: range, progress: Callable[[str], None]
) -> tuple[Responses, bool]:
    """Fit standardised microphones of (p, samples), and say if some sources are Gaussian noise."""
    v = sphering @ x
    rotation, varied = fit_plain(v, rate)
    if are_coherent(rotation @ v, rate):
        single = x.astype(np.float32)
        room = best_room(single, rate, counts, progress)
        plain = Trial.of(_plain(rotation @ sphering, x), single, rate)
        if room and room.cost < plain.cost - PLAIN_LEAD:
            frame = room.responses.frame
            aligned = room.responses.realigned(find_order(room.outputs, rate, frame))
            return replace(aligned, shares=find_shares(aligned.heard(single), rate, frame)), False
    if varied:
        return _plain(rotation @ sphering, x), False
    # Steady sources can be told apart only by their densities.
    with warnings.catch_warnings(action="ignore", category=SeparationWarning):
        steady = separate(v.T, len(v), rate=rate)
    hopeless = any(finding.code == "gaussian" for finding in steady.findings)
    return _plain(steady.unmixing @ sphering, x), hopeless


def _plain(unmixing: Floats, x: Floats) -> Responses:
    """The mixing is that which leaves least of the microphones unexplained."""
    y = unmixing @ x
    mixing = np.linalg.solve(y @ y.T, y @ x.T).T
    return Responses.whole(unmixing[..., None] + 0j, mixing[..., None] + 0j)
