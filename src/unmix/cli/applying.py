"""A model, of either kind, on a recording."""

from dataclasses import replace

import unmix
from unmix import files
from unmix.cli import display
from unmix.errors import InputError
from unmix.files import Recording, results
from unmix.files.tape import as_blocks, as_data
from unmix.loading import Result


def matched(recording: Recording, model: Result) -> Recording:
    """The channels that a saved model needs."""
    if model.method == "room" and recording.rate not in (None, model.rate):
        raise InputError(
            f"The model's filters are for {model.rate:g} Hz, but the input is sampled at "
            f"{recording.rate:g} Hz. Resample it, or fit a new model."
        )
    recording = files.match(recording, model.channels, len(model.mean))
    return replace(recording, rate=recording.rate or model.rate)


def sources(result: Result, recording: Recording) -> Recording:
    """The sources, ready to be written. Sound is as the first microphone hears it, if that does."""
    if not isinstance(result, unmix.AudioSeparation):
        return results.as_sources(recording, result.transform(recording.data))
    from unmix.audio.description import where_heard  # This loads the whole fit.

    heard = where_heard(result)
    for source, place in heard.items():
        if place != result.microphone:
            display.note(f"source-{source} is written as {recording.names[place]} hears it.")
    return results.as_sources(recording, as_data(result.heard(as_blocks(recording.data), heard)))
