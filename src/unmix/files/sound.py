"""Sound files, through libsndfile."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from unmix.blocks.progress import report
from unmix.blocks.streaming import Streamed
from unmix.blocks.threads import run_all
from unmix.errors import InputError
from unmix.files.recording import Recording
from unmix.files.tape import LONG, Tape, as_blocks, too_long

PEAK = 0.89  # 1 dB below full scale, which leaves a player room to resample without clipping.
SUBTYPE = "PCM_24"  # Rounding 140 dB below the peak, in a form that every player takes.
SOFTWARE = "unmix"  # The tag that marks our own files.
# A recorder that writes to a pipe cannot know the length, and declares about 2 or 4 GiB.
UNKNOWN_LENGTHS = (range(0x7F000000, 0x80000001), range(0xFFFFF000, 0x100000000))
WAV_CAPACITY = 2**32 - 4096  # Bytes of samples that fit a WAV's 32-bit sizes; RF64 has more.
MAX_RATE = 2**31 - 1  # A header holds a whole number of hertz, in 32 bits.
BYTES = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
PIECE = 1 << 20  # Samples to write at a time: many times the length of any filter that makes them.
FEW_CHANNELS = 4  # With more, a piece has fewer samples.


def read(path: Path, channel_axis: int | None) -> Recording:
    """Read at the file's own precision, with full scale at 1."""
    if channel_axis == 0:
        raise InputError("a sound file names its own channels. Leave out --channel-axis.")
    try:
        with soundfile.SoundFile(path) as file:
            dtype = "float64" if file.subtype in ("DOUBLE", "PCM_32") else "float32"
            if _is_cut_short(file.extra_info):
                raise InputError(
                    "it is cut short. Copy it again, or save what is left from an editor."
                )
            # Lossy formats cannot be relied on to seek to a sample, or to do so quickly.
            size = file.frames * file.channels
            if (size > LONG or too_long(size)) and file.subtype in BYTES and file.seekable():
                data = _tape(path.resolve(), np.empty((file.channels, 0), dtype), file.frames)
            else:
                data = file.read(-1, dtype, always_2d=True)
            return Recording(data, "sound", rate=float(file.samplerate), origin=file.subtype)
    except soundfile.LibsndfileError as error:
        raise InputError(_damaged(error)) from error


def _tape(path: Path, like: NDArray[Any], n_samples: int) -> Any:
    def read(start: int, stop: int) -> Any:
        try:
            return soundfile.read(path, stop - start, start, None, like.dtype.name, True, 0)[0].T
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: {_damaged(error)}") from error

    # Each read opens the file, which lets threads share it, so blocks are longer than in memory.
    return Tape(Streamed(read, like, n_samples, block_bytes=4 * PIECE))


def _damaged(error: soundfile.LibsndfileError) -> str:
    cause = error.error_string.rstrip(".")
    return f"it is damaged, or is not sound ({cause}). Copy it again, or save it as WAV."


def _is_cut_short(log: str) -> bool:
    """libsndfile reads what is left of a truncated file, and says so only in its log."""
    if sizes := re.search(
        r"(?:data|SSND|riff|Riff size|Data Size) +: (\d+) \(should be (\d+)\)", log
    ):
        declared, present = map(int, sizes.groups())
        return declared > present and not any(declared in span for span in UNKNOWN_LENGTHS)
    return "lacks an end-of-stream" in log


def write(path: Path, recording: Recording) -> list[str]:
    """Write unclipped: cleaned sound at its own level, and any other at a listenable one."""
    if recording.rate is None:
        raise InputError("Sound needs a sampling rate, and the input has none. Write .npy or .csv.")
    if not 1 <= recording.rate <= MAX_RATE:
        raise InputError(
            f"Sound cannot have a rate of {recording.rate:g} Hz, only from 1 to {MAX_RATE:,}. "
            "Write .npy or .csv."
        )
    data, highest = recording.data, _peak(recording.data)
    subtype, notes, gain = SUBTYPE, list[str](), 1.0
    if recording.cleaned:
        subtype, notes = _subtype_to_keep(path, recording, overloads=highest > 1)
    else:
        gain = PEAK / (highest or 1.0)
    too_long = path.suffix.lower() == ".wav" and data.size * BYTES[subtype] > WAV_CAPACITY
    container = "RF64" if too_long else None
    try:
        with soundfile.SoundFile(
            path, "w", round(recording.rate), data.shape[1], subtype, format=container
        ) as file:
            file.software = SOFTWARE
            for start in range(0, len(data), _length(data)):
                report(start / len(data))
                file.write(gain * _piece(data, start).T)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"Cannot write sound in {path.parent} ({error.error_string.rstrip('.')}). "
            "Check the free space. FLAC holds at most 8 channels at 655,350 Hz, and WAV 1,024 "
            "channels; for more, use .npy."
        ) from error
    return notes


def _peak(data: NDArray[Any] | Tape) -> float:
    """The largest magnitude among the samples that are not missing."""
    starts = range(0, len(data), _length(data))
    return float(max(run_all(lambda start: np.abs(_piece(data, start)).max(), starts)))


def _length(data: NDArray[Any] | Tape) -> int:
    return max(PIECE // -(-data.shape[1] // FEW_CHANNELS), 1)


def _piece(data: NDArray[Any] | Tape, start: int) -> NDArray[Any]:
    x = as_blocks(data).read(start, min(start + _length(data), len(data)))
    return np.where(np.isfinite(x), x, 0.0)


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
    try:
        with soundfile.SoundFile(path) as file:
            return bool(file.software.startswith(SOFTWARE))
    except soundfile.LibsndfileError:
        return False
