"""Reading and fitting as the options say, so that every command numbers the components alike."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import unmix
from unmix import files
from unmix.cli import display, places
from unmix.cli.options import Fit
from unmix.errors import InputError
from unmix.files import Recording
from unmix.files.formats import format_of
from unmix.files.tape import as_blocks
from unmix.inputs import looks_transposed
from unmix.loading import Result

# Fewer samples show no distribution's shape, and the shape is what tells sources apart.
FEWEST_SAMPLES = 16


def read(inputs: Sequence[Path], fit: Fit, unordered: bool = False) -> Recording:
    """The recording, with what the user says of time in place of what the file says."""
    if (fit.channels or fit.exclude) and (stray := [p for p in inputs[1:] if not p.exists()]):
        raise InputError(f"{stray[0]} is not a file. If it is a channel, put a comma before it.")
    recording = files.read_channels(inputs, fit.channel_axis, fit.variable)
    rate, highpass = fit.rate, fit.highpass
    if rate is not None:
        if not 0 < rate < math.inf:
            raise InputError(f"--rate is {rate:g}. Give the samples per second, above 0.")
        if recording.rate not in (None, rate) and not format_of(recording).bare:
            raise InputError(
                f"The input is sampled at {recording.rate:g} Hz, not {rate:g} Hz. Leave out --rate."
            )
        recording = replace(recording, rate=rate, ordered=recording.picture is None)
    if unordered:
        recording = replace(recording, ordered=False, highpass=None)
    if highpass and unordered:
        raise InputError("--unordered rows cannot be filtered. Leave out --highpass.")
    if highpass and recording.rate is None:
        raise InputError("--highpass is in hertz, and the input has no rate. Give --rate.")
    return recording if highpass is None else replace(recording, highpass=highpass or None)


def like_eeg(recording: Recording, fit: Fit) -> Recording:
    """A table or array with blinks or beats in it is fitted as an EEG file is, without drift."""
    from unmix.artefacts import BAND, USUAL_RATE

    rate, timed = recording.rate or USUAL_RATE, format_of(recording).bare and recording.ordered
    if fit.highpass is not None or not timed or rate <= 2 * BAND[0]:
        return recording
    notes = () if recording.rate else (f"Took the rate to be about {rate:g} Hz (--rate sets it).",)
    return replace(recording, rate=rate, highpass=BAND[0], notes=recording.notes + notes)


def fit_any(recording: Recording, fit: Fit, step: Callable[[str], None]) -> Result:
    """Fit sound as sound, unless a method is named, and all else with one matrix."""
    if recording.kind != "sound" or fit.method != "auto" or not recording.ordered:
        return fit_matrix(recording, fit, step)
    from unmix.audio.pipeline import MAX_MICROPHONES, fit_audio  # Only sound waits for these.

    if len(recording.names) > MAX_MICROPHONES:
        display.note(
            f"Fitting one matrix. For a room, choose up to {MAX_MICROPHONES} with --channels."
        )
        return fit_matrix(recording, fit, step)
    _check_size(recording, fit)
    if isinstance(count := fit.n_components, float | str):
        raise InputError(f"For sound, -n takes a whole number, not {count}.")
    if fit.scheduler or fit.device:
        display.note("Sound is fitted on an excerpt, here. To fit elsewhere, name a --method.")
    samples, rate = as_blocks(recording.data), recording.rate or 0
    with warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning):
        return fit_audio(samples, rate, count, recording.highpass, recording.channels, step)


def fit_matrix(recording: Recording, fit: Fit, step: Callable[[str], None]) -> "unmix.Separation":
    """Fit as the recording asks. Warnings only repeat findings, which the caller prints."""
    _check_size(recording, fit)
    if recording.valid is not None and not recording.valid.any():
        raise InputError("The whole input is marked bad. Take away some of the marks.")
    with (
        warnings.catch_warnings(action="ignore", category=unmix.SeparationWarning),
        places.placed(recording.data, fit) as samples,
    ):
        return unmix.separate(
            samples,
            fit.n_components,
            method=fit.method,
            channels=recording.channels,
            rate=recording.rate,
            highpass=recording.highpass,
            ordered=recording.ordered,
            valid=recording.valid,
            breaks=recording.breaks or None,
            device=fit.device,
            progress=step,
        )


def _check_size(recording: Recording, fit: Fit) -> None:
    n, p = recording.data.shape
    counted = isinstance(fit.n_components, int) and n >= FEWEST_SAMPLES
    if format_of(recording).bare and looks_transposed(n, p) and not counted:
        raise InputError(
            f"The input has {p:,} channels and only {n} samples, so it may be on its side. Give "
            f"--channel-axis {1 - recording.form.channel_axis} or, if it is not, a number of "
            "sources with -n."
        )
    if n < FEWEST_SAMPLES:
        raise InputError(
            f"The input is too short to separate: that takes at least {FEWEST_SAMPLES} samples, "
            f"and usually thousands, but it has {n}. Give a longer recording."
        )
    if p < 2:
        raise InputError(
            "There is only one channel to fit, and separation needs at least two. "
            "Give a file with more, or one file for each."
        )
