"""Each reader and writer beside the usual library: python benchmarks/formats.py"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import scipy.io
import soundfile
from PIL import Image
from timing import print_machine, print_table, race
from workloads import recording

from unmix import files
from unmix.files import results


def file_peers(X, rate):
    """For each ending, how a user would write these samples, and read them."""
    frame = pd.DataFrame(X).add_prefix("EEG ")
    raw = mne.io.RawArray(X.T * 1e-6, mne.create_info(list(frame), rate, "eeg"))
    picture = Image.fromarray(np.resize(X[:, 0] * 9, (1024, 1024)).astype(np.uint8))
    return {
        ".csv": (partial(frame.to_csv, index=False), pd.read_csv),
        ".parquet": (frame.to_parquet, pd.read_parquet),
        ".xlsx": (partial(frame[:5000].to_excel, index=False), pd.read_excel),
        ".npy": (lambda path: np.save(path, X), np.load),
        ".mat": (lambda path: scipy.io.savemat(path, {"X": X}), scipy.io.loadmat),
        ".wav": (lambda path: soundfile.write(path, X / 99, rate, "PCM_24"), soundfile.read),
        ".png": (picture.save, lambda path: np.asarray(Image.open(path), dtype=np.float32)),
        ".edf": (partial(raw.export, overwrite=True), partial(mne.io.read_raw, preload=True)),
        ".fif": (partial(raw.save, overwrite=True), partial(mne.io.read_raw, preload=True)),
    }


def read_whole(path):
    return np.asarray(files.read(path).data).sum()


def afresh(write, path):
    path.unlink(missing_ok=True)
    write(path)


def formats(folder):
    rows = []
    for ending, (write, read) in file_peers(recording(16, 200_000), 250).items():
        theirs, ours = folder / f"theirs_raw{ending}", folder / f"ours_raw{ending}"
        write(theirs)
        writer = results.one_file(ours, files.read(theirs))[ours]
        reading = race(partial(read_whole, theirs), partial(read, theirs))
        writing = race(
            partial(afresh, writer, ours), partial(afresh, write, folder / f"again_raw{ending}")
        )
        rows.append({"format": ending, "read": reading, "write": writing})
    print_table("Files of 16 x 200,000", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        formats(Path(scratch))
