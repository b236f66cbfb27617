"""What a fit of sound found: the sources in their fixed order, and how far to trust them."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from unmix.audio.dependence import likeness
from unmix.audio.filters import Responses, filtered
from unmix.audio.result import AudioComponent, AudioSeparation
from unmix.blocks import Floats, row_lengths
from unmix.blocks.threads import run_all
from unmix.findings import Finding, listing
from unmix.sphering import leading_signs

# Well-separated outputs' levels correlate at 0.1 to 0.3, and parts of one source at 0.5 and above.
ALIKE = 0.45
# A room has a matrix to learn at every frequency, and a plain mix only one.
FEWEST_SECONDS = {"room": 3.0, "plain": 0.05}
# With long echoes, a room needs this many of its long frames, or else this many seconds.
ENOUGH_FRAMES, ENOUGH_SECONDS = 16, 8
# A source this far below its level at another microphone is lost in the others' leakage.
INAUDIBLE = 0.01
# These findings mean that the result as a whole should not be trusted.
DOUBTS = ("few_samples", "gaussian")


def describe(
    responses: Responses, x: Floats, rate: float, microphone: int, gaussian: bool
) -> AudioSeparation:
    """The model that these responses make of centred microphones of (p, samples)."""
    k, (p, n) = len(responses.shares), x.shape
    peak = np.abs(x).max()
    single = (x / peak).astype(np.float32)

    def images(source: int) -> tuple[Floats, Floats]:
        """A source's level at each microphone, and its signal at the loudest, at unit power."""
        y = filtered(responses.taps(responses.shares[source], range(p)), single)
        levels = row_lengths(y) / np.sqrt(n) + np.finfo(np.float32).tiny
        return levels * peak, y[levels.argmax()] / np.float32(levels.max())

    levels, signals = map(np.array, zip(*run_all(images, range(k)), strict=True))
    powers = np.sum((levels / peak) ** 2, axis=1)
    order = np.argsort(-powers, kind="stable")
    responses, mixing, signals = responses.ordered(order), levels[order].T, signals[order]
    plain = responses.frame == 1
    if plain:
        weights = responses.mixing[..., 0].real
        mixing = np.copysign(mixing, weights * leading_signs(weights))

    alike = np.flatnonzero((likeness(signals, rate) > ALIKE).any(axis=0))
    method: Literal["plain", "room"] = "plain" if plain else "room"
    for_echoes = min(ENOUGH_FRAMES * responses.frame, ENOUGH_SECONDS * rate)
    short = n < max(FEWEST_SECONDS[method] * rate, for_echoes)
    components = (
        AudioComponent(
            variance_share=float(share),
            excess_kurtosis=float(np.mean(np.square(y * y), dtype=np.float64) - 3),
            verdict="weak" if short or gaussian or i in alike else "reliable",
        )
        for i, (share, y) in enumerate(zip(powers[order] / powers.sum(), signals, strict=True))
    )
    impulses = (responses.unmixing, responses.mixing, responses.shares)
    analysis, synthesis, shares = (np.fft.irfft(r, responses.frame) for r in impulses)
    return AudioSeparation(
        mean=np.zeros(p),
        mixing=mixing,
        analysis=analysis,
        synthesis=synthesis,
        shares=shares,
        method=method,
        microphone=microphone,
        n_samples=n,
        components=tuple(components),
        findings=_findings(alike.tolist(), short, gaussian, _inaudible(mixing, microphone)),
        rate=float(rate),
    )


def where_heard(result: AudioSeparation) -> dict[int, int]:
    """For each source, the microphone to hear it at: the result's own, if that hears it."""
    usual = dict.fromkeys(range(len(result.components)), result.microphone)
    return usual | _inaudible(result.mixing, result.microphone)


def _inaudible(mixing: Floats, microphone: int) -> dict[int, int]:
    """The sources that this microphone hardly hears, and for each the one that hears it best."""
    levels = np.abs(mixing)
    faint = np.flatnonzero(levels[microphone] < INAUDIBLE * levels.max(axis=0))
    return {int(source): int(levels[:, source].argmax()) for source in faint}


def doubts(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that call for a warning."""
    return [finding for finding in findings if finding.code in DOUBTS]


def _findings(
    alike: list[int], short: bool, gaussian: bool, faint: dict[int, int]
) -> tuple[Finding, ...]:
    findings = []
    if short:
        message = "The recording is too short for a sure separation. Ten seconds or more are best."
        findings.append(Finding("few_samples", message))
    if gaussian:
        message = "Some sources are steady Gaussian noise of one colour, and cannot be told apart."
        findings.append(Finding("gaussian", message))
    if alike:
        message = (
            f"Sources {listing(alike)} rise and fall together. They may be parts of one sound, or "
            "there may be more sounds than microphones, or echoes too long to undo."
        )
        findings.append(Finding("dependent", message))
    for source, loudest in faint.items():
        message = f"The first microphone hardly hears source {source}. Channel {loudest} does."
        findings.append(Finding("inaudible", message, (loudest,)))
    return tuple(findings)
