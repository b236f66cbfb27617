"""What a fit of sound found: the sources in their fixed order, and how far to trust them."""

import numpy as np

from unmix.audio.fits import Fit
from unmix.audio.result import AudioComponent, AudioSeparation
from unmix.blocks import Floats
from unmix.findings import Finding, listing

# Well-separated outputs' levels correlate at 0.1 to 0.3, and parts of one source at 0.5 and above.
ALIKE = 0.45
# A source this far below its level at another microphone is lost in the others' leakage.
INAUDIBLE = 0.01
# These findings mean that the result as a whole should not be trusted.
DOUBTS = ("few_samples", "gaussian")


def describe(fit: Fit, rate: float, microphone: int) -> AudioSeparation:
    """The model that a fit makes of centred microphones."""
    powers = np.sum((fit.mixing / np.abs(fit.mixing).max()) ** 2, axis=0)
    order = np.argsort(-powers, kind="stable")
    responses, mixing = fit.responses.ordered(order), fit.mixing[:, order]
    alike = fit.dependence.likeness.max(axis=0) > ALIKE

    def component(i: int) -> AudioComponent:
        squares = np.square(fit.signals[i])
        return AudioComponent(
            variance_share=float(powers[i] / powers.sum()),
            excess_kurtosis=float(squares @ squares) / len(squares) - 3,
            verdict="weak" if fit.short or fit.gaussian or alike[i] else "reliable",
        )

    impulses = (responses.unmixing, responses.mixing, responses.shares)
    analysis, synthesis, shares = (np.fft.irfft(r, responses.frame) for r in impulses)
    return AudioSeparation(
        mean=np.zeros(len(mixing)),
        mixing=mixing,
        analysis=analysis,
        synthesis=synthesis,
        shares=shares,
        method="plain" if responses.frame == 1 else "room",
        microphone=microphone,
        n_samples=fit.signals.shape[1],
        components=tuple(map(component, order)),
        findings=_findings(
            fit, np.flatnonzero(alike[order]).tolist(), _inaudible(mixing, microphone)
        ),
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


def _findings(fit: Fit, alike: list[int], faint: dict[int, int]) -> tuple[Finding, ...]:
    findings = []
    if fit.short:
        message = "The recording is too short for a sure separation. Ten seconds or more are best."
        findings.append(Finding("few_samples", message))
    if fit.gaussian:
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
