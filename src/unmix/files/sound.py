"""Sound files, through libsndfile."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from unmix.errors import InputError
from unmix.files.recording import Recording
from unmix.files.refusal import refusing
from unmix.files.tape import LONG, Tape, too_long
from unmix.mapping import output_type

PEAK = 0.89  # 1 dB below full scale, which leaves a player room to resample without clipping.
SUBTYPE = "PCM_24"  # Rounding 140 dB below the peak, in a form that every player takes.
SOFTWARE = "unmix"  # The tag that marks our own files.
# A recorder that writes to a pipe cannot know the length, and declares about 2 or 4 GiB.
UNKNOWN_LENGTHS = (range(0x7F000000, 0x80000001), range(0xFFFFF000, 0x100000000))
WAV_CAPACITY = 2**32 - 4096  # Bytes of samples that fit a WAV's 32-bit sizes; RF64 has more.
MAX_RATE = 2**31 - 1  # A header holds a whole number of hertz, in 32 bits.
BYTES = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
CACHED = 1 << 16  # Values to scale at a time, which are still in the cache when they are written.
DAMAGED = "it is damaged, or is not sound ({}). Copy it again, or save it as WAV."


def read(path: Path) -> Recording:
    """Read at the file's own precision, with full scale at 1."""
    with refusing(DAMAGED, soundfile.LibsndfileError), soundfile.SoundFile(path) as file:
        dtype = "float64" if file.subtype in ("DOUBLE", "PCM_32") else "float32"
        if _is_cut_short(file.extra_info):
            raise InputError("it is cut short. Copy it again, or save what is left from an editor.")
        # Lossy formats cannot be relied on to seek to a sample, or to do so quickly.
        shape, size = (file.frames, file.channels), file.frames * file.channels
        if (size > LONG or too_long(size)) and file.subtype in BYTES and file.seekable():
            data: Any = Tape.reading(partial(_rows, path.resolve(), dtype), shape, dtype)
        else:
            data = file.read(-1, dtype, always_2d=True)
        return Recording(data, "sound", rate=float(file.samplerate), origin=file.subtype)


def _rows(path: Path, dtype: str, start: int, stop: int) -> Any:
    """The file is opened anew, which lets threads share it."""
    with refusing(f"{path}: {DAMAGED}", soundfile.LibsndfileError):
        return soundfile.read(path, stop - start, start, None, dtype, True, 0)[0]


def _is_cut_short(log: str) -> bool:
    """libsndfile reads what is left of a truncated file, and says so only in its log."""
    if sizes := re.search(
        r"(?:data|SSND|riff|Riff size|Data Size) +: (\d+) \(should be (\d+)\)", log
    ):
        declared, present = map(int, sizes.groups())
        return declared > present and not any(declared in span for span in UNKNOWN_LENGTHS)
    return "lacks an end-of-stream" in log


def write(*paths: Path, recording: Recording) -> list[str]:
    """Write one file, or one for each channel in the same two passes over the samples.

    Nothing is clipped: cleaned sound is at its own level, and any other at a listenable one.
    """
    if recording.rate is None:
        raise InputError("Sound needs a sampling rate, and the input has none. Write .npy or .csv.")
    if not 1 <= recording.rate <= MAX_RATE:
        raise InputError(
            f"Sound cannot have a rate of {recording.rate:g} Hz, only from 1 to {MAX_RATE:,}. "
            "Write .npy or .csv."
        )
    path, (n_samples, n_channels) = paths[0], recording.data.shape
    n_channels //= len(paths)
    peaks = np.max([list(map(_peak, parts)) for parts in _pieces(recording, len(paths))], axis=0)
    subtype, notes, gains = SUBTYPE, list[str](), PEAK / np.where(peaks > 0, peaks, 1)
    if recording.cleaned:
        subtype, notes = _subtype_to_keep(path, recording, overloads=peaks.max() > 1)
        gains[:] = 1
    n_bytes = n_samples * n_channels * BYTES[subtype]
    container = "RF64" if path.suffix.lower() == ".wav" and n_bytes > WAV_CAPACITY else None
    form = "w", round(recording.rate), n_channels, subtype, None, container
    failure = (
        f"Cannot write sound in {path.parent} ({{}}). Check the free space. FLAC holds at most 8 "
        "channels at 655,350 Hz, and WAV 1,024 channels; for more, use .npy."
    )
    with refusing(failure, soundfile.LibsndfileError), ExitStack() as stack:
        sounds = [stack.enter_context(soundfile.SoundFile(path, *form)) for path in paths]
        for sound in sounds:
            sound.software = SOFTWARE
        for parts in _pieces(recording, len(paths)):
            for sound, part, gain in zip(sounds, parts, gains.tolist(), strict=True):
                _append(sound, part, gain)
    return notes


def _pieces(recording: Recording, n_files: int) -> Iterator[list[NDArray[Any]]]:
    """The next samples for each file, with silence for those that are missing."""
    for piece in recording.pieces():
        finite = np.isfinite(piece.data)
        yield np.hsplit(piece.data if finite.all() else np.where(finite, piece.data, 0), n_files)


def _peak(samples: NDArray[Any]) -> float:
    return max(float(samples.max()), -float(samples.min()))


def _append(sound: soundfile.SoundFile, samples: NDArray[Any], gain: float) -> None:
    step = -(-CACHED // samples.shape[1])
    for start in range(0, len(samples), step):
        rows = samples[start : start + step]
        sound.write(np.multiply(rows, gain, dtype=output_type(rows), order="C"))


def _subtype_to_keep(path: Path, recording: Recording, overloads: bool) -> tuple[str, list[str]]:
    """The input's own kind of sample where it serves, or else one that loses nothing."""
    container = path.suffix[1:].upper()
    own = recording.origin if recording.kind == "sound" else "FLOAT"
    if overloads and not soundfile.check_format(container, "FLOAT"):
        raise InputError(
            f"The cleaned sound goes past full scale, which {container} would clip. Write .wav."
        )
    if overloads and own not in ("FLOAT", "DOUBLE"):
        return "FLOAT", ["The cleaned sound goes past full scale, so it is in floating point."]
    return (str(own) if own in BYTES and soundfile.check_format(container, own) else SUBTYPE), []


def is_ours(path: Path) -> bool:
    """Whether unmix wrote this file."""
    with refusing(DAMAGED), soundfile.SoundFile(path) as file:
        return bool(file.software.startswith(SOFTWARE))
