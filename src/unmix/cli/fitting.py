"""The fit that ``separate`` and ``clean`` share, so that both number the components alike."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace

import unmix
from unmix.audio.pipeline import MAX_MICROPHONES, fit_audio
from unmix.cli import audio, display, places
from unmix.files import Recording, results
from unmix.files.tape import as_blocks
from unmix.loading import Result

# Fewer samples show no distribution's shape, and the shape is what tells sources apart.
FEWEST_SAMPLES = 16


def timed(
    recording: Recording, rate: float | None, highpass: float | None, unordered: bool = False
) -> Recording:
    """The recording, with what the user says of time in place of what the file says."""
    if rate is not None:
        if not 0 < rate < math.inf:
            raise unmix.InputError(f"--rate is {rate:g}. Give the samples per second, above 0.")
        if recording.rate not in (None, rate) and recording.kind not in ("tables", "arrays"):
            raise unmix.InputError(
                f"The input is sampled at {recording.rate:g} Hz, not {rate:g} Hz. Leave out --rate."
            )
        recording = replace(recording, rate=rate, ordered=recording.picture is None)
    if unordered:
        recording = replace(recording, ordered=False, highpass=None)
    if highpass and unordered:
        raise unmix.InputError("--unordered rows cannot be filtered. Leave out --highpass.")
    if highpass and recording.rate is None:
        raise unmix.InputError("--highpass is in hertz, and the input has no rate. Give --rate.")
    return recording if highpass is None else replace(recording, highpass=highpass or None)


def fit_any(
    recording: Recording,
    n_components: int | float | str | None,
    method: str,
    step: Callable[[str], None],
) -> Result:
    """Fit sound as sound, unless a method is named, and all else with one matrix."""
    if recording.kind != "sound" or method != "auto" or not recording.ordered:
        return fit(recording, n_components, method, step)
    if len(recording.names) > MAX_MICROPHONES:
        display.note(
            f"Fitting one matrix. For a room, choose up to {MAX_MICROPHONES} with --channels."
        )
        return fit(recording, n_components, method, step)
    _check_size(recording)
    if isinstance(n_components, float | str):
        raise unmix.InputError(f"For sound, -n takes a whole number, not {n_components}.")
    if places.chosen("scheduler") or places.chosen("device"):
        display.note("Sound is fitted on an excerpt, here. To fit elsewhere, name a --method.")
    samples, rate = as_blocks(recording.data), recording.rate or 0
    with warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning):
        return fit_audio(samples, rate, n_components, recording.highpass, recording.channels, step)


def sources(result: Result, recording: Recording) -> Recording:
    """The sources in a recording, ready to be written."""
    if isinstance(result, unmix.AudioSeparation):
        return audio.sources(result, recording)
    return results.as_sources(recording, result.transform(recording.data))


def fit(
    recording: Recording,
    n_components: int | float | str | None,
    method: str,
    step: Callable[[str], None],
) -> "unmix.Separation":
    """Fit as the recording asks. Warnings only repeat findings, which the caller prints."""
    _check_size(recording)
    if recording.valid is not None and not recording.valid.any():
        raise unmix.InputError("The whole input is marked bad. Take away some of the marks.")
    with (
        warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning),
        places.placed(recording.data) as samples,
    ):
        return unmix.separate(
            samples,
            n_components,
            method=method,
            channels=recording.channels,
            rate=recording.rate,
            highpass=recording.highpass,
            ordered=recording.ordered,
            valid=recording.valid,
            breaks=recording.breaks or None,
            device=places.chosen("device"),
            progress=step,
        )


def _check_size(recording: Recording) -> None:
    if (n := len(recording.data)) < FEWEST_SAMPLES:
        raise unmix.InputError(
            f"The input is too short to separate: that takes at least {FEWEST_SAMPLES} samples, "
            f"and usually thousands, but it has {n}. Give a longer recording."
        )
    if len(recording.names) < 2:
        raise unmix.InputError(
            "There is only one channel to fit, and separation needs at least two. "
            "Give a file with more, or one file for each."
        )
