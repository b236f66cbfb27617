"""The front door for sound: screen, take an excerpt, sphere, fit, describe."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from unmix.audio.description import DOUBTS, describe
from unmix.audio.excerpt import excerpt
from unmix.audio.fits import best_fit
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
from unmix.screening import rank_findings, without_missing
from unmix.sphering import sphere

# A room's time grows with the fourth power of this, and its memory with the square.
MAX_MICROPHONES = 8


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
        whole = np.isfinite(_mean(samples)).all()
        complete, missing = (samples, ()) if whole else without_missing(samples)
        stored = excerpt(complete, rate)
        fitted = high_pass(stored, cutoff) if cutoff else stored
        full = sphere(fitted, stored)
        if len(full.matrix) < 2:
            raise InputError(
                "There is only one distinct channel: the others are copies of it, or silent. "
                "Separation needs at least two microphones, in different places."
            )
        fit = best_fit(fitted, full, rate, n_components, progress)
        model = describe(fit, rate, microphone=int(np.argmax(full.deviation > 0)))

    findings = (*missing, *rank_findings(full, fitted.n_samples, names), *model.findings)
    for finding in findings:
        if finding.code in DOUBTS:
            warnings.warn(finding.message, SeparationWarning, stacklevel=3)
    mean = _mean(stored) if cutoff else full.mean
    return replace(model, mean=mean, n_samples=samples.n_samples, findings=findings, channels=names)


def _mean(samples: Blocks) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        return samples.mean(lambda x: (x.sum(axis=-1),))[0]
