"""Each reader and writer beside the usual library: python benchmarks/formats.py [ENDING...]

Both sides read a file that the peer wrote, to an array whose every value is then touched. Both
write from memory, and unmix with every sample changed, as it would spare an EDF file the others.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import polars as pl
import scipy.io
import soundfile
from PIL import Image, ImageSequence
from timing import print_machine, print_table, race
from workloads import recording

from unmix import files
from unmix.files import results
from unmix.files.formats import FORMATS
from unmix.files.tables.text import ZSTD

RATE, SOUND_RATE = 250, 48_000
SIZES = {"4 x 2,000": (4, 2000), "16 x 200,000": (16, 200_000), "256 x 12,500": (256, 12_500)}
BOTH = (np.float64, np.float32)


@dataclass(frozen=True)
class Peer:
    """How a user would hold some samples, write what is held, and read the samples again."""

    hold: Callable
    write: Callable
    read: Callable
    dtypes: tuple = (np.float64,)  # Most formats have their own type of sample.
    share: float = 1  # The slowest formats get fewer rows.
    most_channels: int = 256


def table(write, read, **more):
    def hold(X):
        return pd.DataFrame(X).add_prefix("EEG ")

    write = partial(write, index=False)
    return Peer(hold, write, lambda path: read(path).to_numpy(), BOTH, **more)


def write_zstd(frame, path, index):
    with import_module(ZSTD).open(path, "wt") as file:
        frame.to_csv(file, index=index)


def read_zstd(path):
    with import_module(ZSTD).open(path) as file:
        return pd.read_csv(file)


def array(write, read):
    return Peer(np.asarray, lambda X, path: write(path, X), read, BOTH)


def sound(subtype, **more):
    def write(X, path):
        X = X / np.abs(X).max()
        with soundfile.SoundFile(path, "w", SOUND_RATE, X.shape[1], subtype) as file:
            for piece in np.array_split(X, 1 if subtype == "PCM_24" else 100):
                file.write(piece)  # The lossy encoders take only so much at once.

    def read(path):
        return soundfile.read(path, dtype="float32")[0]

    return Peer(partial(np.asarray, dtype=np.float32), write, read, **more)


def eeg(write):
    def hold(X):
        names = [f"E{i}" for i in range(X.shape[1])]
        return mne.io.RawArray(X.T * 1e-6, mne.create_info(names, RATE, "eeg"))

    return Peer(hold, partial(write, overwrite=True), lambda path: mne.io.read_raw(path).get_data())


def pictures(n_pages, dtype):
    """Pages that are 50 pixels wide for each 2,000 values."""

    def hold(X):
        grey = (255 * (X - X.min()) / np.ptp(X)).astype(dtype).T
        pages = grey.reshape(n_pages or len(grey), -1, 50 if len(X) < 10_000 else 500)
        return [Image.fromarray(np.ascontiguousarray(page)) for page in pages]

    def write(pages, path):
        pages[0].save(path, append_images=pages[1:])

    def read(path):
        with Image.open(path) as image:
            return np.array([np.asarray(page) for page in ImageSequence.Iterator(image)])

    return Peer(hold, write, read)


PEERS = {
    ".csv": table(pd.DataFrame.to_csv, pd.read_csv, share=0.25),
    **{
        f".csv.{codec}": table(pd.DataFrame.to_csv, pd.read_csv, share=0.02)
        for codec in ("gz", "bz2", "xz", "zip")
    },
    ".csv.zst": table(write_zstd, read_zstd, share=0.02),
    ".parquet": table(pd.DataFrame.to_parquet, pd.read_parquet),
    ".xlsx": table(pd.DataFrame.to_excel, pd.read_excel, share=0.01),
    ".npy": array(np.save, np.load),
    ".npz": array(np.savez, lambda path: np.load(path)["arr_0"]),
    ".mat": array(
        lambda path, X: scipy.io.savemat(path, {"X": X}), lambda path: scipy.io.loadmat(path)["X"]
    ),
    ".wav": sound("PCM_24"),
    **dict.fromkeys((".aiff", ".au", ".caf", ".w64", ".rf64"), sound("PCM_24")),
    ".flac": sound("PCM_24", most_channels=8),
    ".ogg": sound("VORBIS", most_channels=8, share=0.25),
    ".mp3": sound("MPEG_LAYER_III", most_channels=2, share=0.25),
    ".edf": eeg(mne.io.BaseRaw.export),
    ".bdf": eeg(mne.io.BaseRaw.export),
    ".fif": eeg(mne.io.BaseRaw.save),
    ".fif.gz": replace(eeg(mne.io.BaseRaw.save), share=0.1),
    ".set": eeg(mne.io.BaseRaw.export),
    ".vhdr": eeg(mne.io.BaseRaw.export),
    **dict.fromkeys((".png", ".jpg", ".bmp", ".pgm"), pictures(1, np.uint8)),
    ".tif": pictures(None, np.float32),
}


def afresh(write, path):
    path.unlink(missing_ok=True)
    write(path)


def compare(folder, ending, X):
    """The peer's time over ours to read these samples, and to write them if unmix can."""
    peer = PEERS[ending]
    theirs, ours = folder / f"theirs_raw{ending}", folder / f"ours_raw{ending}"
    write = partial(peer.write, peer.hold(X))
    afresh(write, theirs)
    reading = race(lambda: files.read(theirs).data.max(), lambda: peer.read(theirs).max())
    if not any(ending in family.writes for family in FORMATS):
        return reading, None
    held = files.read(theirs)
    held = replace(held, data=held.data // 2 if ending == ".png" else held.data / 2)
    writer = results.one_file(ours, held)[ours]
    return reading, race(partial(afresh, writer, ours), partial(afresh, write, theirs))


def formats(folder, endings):
    tables = {"Reading": [], "Writing": []}
    for ending in endings:
        peer = PEERS[ending]
        for dtype in peer.dtypes:
            name = ending + (f", {dtype.__name__}" if len(peer.dtypes) > 1 else "")
            name += f", {peer.share:.0%} of the rows" if peer.share < 1 else ""
            cells = {}
            for size, (p, n) in SIZES.items():
                narrow = min(p, peer.most_channels)  # As many values, in fewer channels.
                n = max(int(n * p // narrow * peer.share), min(n, 500))
                cells[size] = compare(folder, ending, recording(narrow, n, dtype))
            for i, rows in enumerate(tables.values()):
                if all(pair[i] for pair in cells.values()):
                    rows.append({"format": name} | {size: pair[i] for size, pair in cells.items()})
    for title, rows in tables.items():
        if rows:
            print_table(f"{title}: the peer's time over ours", rows)


def spellings(folder):
    """A CSV file as people save it, where pandas is told the form and unmix is not."""
    plain = pl.DataFrame(recording(16, 50_000)).write_csv().encode()
    forms = {
        "Windows line endings": (plain.replace(b"\n", b"\r\n"), {}),
        "a unit such as µV in the header": ("µV ".encode() + plain, {}),
        "decimal commas": (
            plain.replace(b",", b";").replace(b".", b","),
            {"sep": ";", "decimal": ","},
        ),
        "aligned with spaces": (plain.replace(b",", b"   "), {"sep": r"\s+"}),
        "a row of NA": (plain + b"NA," * 15 + b"NA\n", {}),
        "a row of dashes": (plain + b"-," * 15 + b"-\n", {"na_values": "-"}),
    }
    path, rows = folder / "table.csv", []
    for name, (content, options) in forms.items():
        path.write_bytes(content)
        figure = race(partial(files.read, path), partial(pd.read_csv, path, **options))
        rows.append({"CSV of 16 x 50,000": name, "pandas's time over ours": figure})
    print_table("Reading", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        formats(Path(scratch), sys.argv[1:] or PEERS)
        if ".csv" in (sys.argv[1:] or PEERS):
            spellings(Path(scratch))
