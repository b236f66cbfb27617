"""Sound files, through libsndfile."""

import re
from pathlib import Path

import numpy as np
import soundfile

from unmix.errors import InputError
from unmix.files.recording import Recording

PEAK = 0.89  # 1 dB below full scale, which leaves a player room to resample without clipping.
SUBTYPE = "PCM_24"  # Rounding 140 dB below the peak, in a form that every player takes.
SOFTWARE = "unmix"  # The tag that marks our own files.
# A recorder that writes to a pipe cannot know the length, and declares about 2 or 4 GiB.
UNKNOWN_LENGTHS = (range(0x7F000000, 0x80000001), range(0xFFFFF000, 0x100000000))
WAV_CAPACITY = 2**32 // 3 - 1024  # Values of 3 bytes that fit a WAV's 32-bit sizes; RF64 has more.


def read(path: Path, channel_axis: int | None) -> Recording:
    """Read at the file's own precision, with full scale at 1."""
    if channel_axis == 0:
        raise InputError("a sound file names its own channels. Leave out --channel-axis.")
    try:
        with soundfile.SoundFile(path) as file:
            dtype = "float64" if file.subtype in ("DOUBLE", "PCM_32") else "float32"
            data = None if _is_cut_short(file.extra_info) else file.read(-1, dtype, always_2d=True)
            rate = file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"it is damaged, or is not sound ({error.error_string.rstrip('.')}). "
            "Copy it again, or save it as WAV."
        ) from error
    if data is None:
        raise InputError("it is cut short. Copy it again, or save what is left from an editor.")
    return Recording(data, "sound", rate=float(rate))


def _is_cut_short(log: str) -> bool:
    """libsndfile reads what is left of a truncated file, and says so only in its log."""
    if sizes := re.search(r"(?:data|SSND|riff|Data Size) +: (\d+) \(should be (\d+)\)", log):
        declared, present = map(int, sizes.groups())
        return declared > present and not any(declared in span for span in UNKNOWN_LENGTHS)
    return "lacks an end-of-stream" in log or "does not match value from 'ds64'" in log


def write(path: Path, recording: Recording) -> None:
    """Write at a listenable level, unclipped, with one gain for all channels."""
    if recording.rate is None:
        raise InputError("Sound needs a sampling rate, and the input has none. Write .npy or .csv.")
    data = np.where(np.isfinite(recording.data), recording.data, 0.0)
    data *= PEAK / (max(data.max(), -data.min()) or 1.0)
    container = "RF64" if path.suffix.lower() == ".wav" and data.size > WAV_CAPACITY else None
    try:
        with soundfile.SoundFile(
            path, "w", round(recording.rate), data.shape[1], SUBTYPE, format=container
        ) as file:
            file.software = SOFTWARE
            file.write(data)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"Cannot write sound in {path.parent} ({error.error_string.rstrip('.')}). "
            "Check the free space. FLAC holds at most 8 channels and WAV 1,024; for more, use .npy."
        ) from error


def is_ours(path: Path) -> bool:
    """Whether unmix wrote this file."""
    try:
        with soundfile.SoundFile(path) as file:
            return bool(file.software.startswith(SOFTWARE))
    except soundfile.LibsndfileError:
        return False
