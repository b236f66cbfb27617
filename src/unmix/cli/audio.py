"""What the commands do differently for sound."""

from unmix.audio.description import where_heard
from unmix.audio.result import AudioSeparation
from unmix.cli import display
from unmix.errors import InputError
from unmix.files import Recording, results
from unmix.files.tape import as_blocks, as_data


def check_rate(result: AudioSeparation, recording: Recording) -> None:
    if result.method == "room" and recording.rate not in (None, result.rate):
        raise InputError(
            f"The model's filters are for {result.rate:g} Hz, but the input is sampled at "
            f"{recording.rate:g} Hz. Resample it, or fit a new model."
        )


def sources(result: AudioSeparation, recording: Recording) -> Recording:
    """The sources as the first microphone hears them, if it does."""
    check_rate(result, recording)
    places = where_heard(result)
    for source, place in places.items():
        if place != result.microphone:
            display.note(f"source-{source} is written as {recording.names[place]} hears it.")
    return results.as_sources(recording, as_data(result.heard(as_blocks(recording.data), places)))
