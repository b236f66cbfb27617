"""Every interface beside what a user would otherwise write: python benchmarks/doors.py [PART...]

The parts are library, files, commands and growth. None of these inputs was used for tuning.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import scipy.io
import soundfile
import workloads
from picard import picard
from PIL import Image
from sklearn.decomposition import PCA, FastICA
from timing import best_time, peak_memory, print_machine, print_table

import unmix
from unmix import files
from unmix.files import results

BUDGET = 0.15
# Channels, samples, type, memory order and components.
INPUTS = {
    "3 x 800": (3, 800, np.float64, "C", None),
    "6 x 400,000, float32": (6, 400_000, np.float32, "C", None),
    "20 x 50,000, Fortran": (20, 50_000, np.float64, "F", None),
    "256 x 100,000, float32, Fortran": (256, 100_000, np.float32, "F", 24),
    "20,000 x 400, wide": (20_000, 400, np.float64, "C", 5),
}


def recording(p, n, dtype=np.float64, order="C", k=None):
    """Skewed, two-peaked and heavy-tailed sources of several colours; noise on spare channels."""
    rng, k = np.random.default_rng(p), k or p
    sources = np.column_stack([workloads.DENSITIES["efbk"[i % 4]](rng, n) for i in range(k)])
    sources += np.linspace(-0.5, 0.5, k) * np.roll(sources, 1, axis=0)
    X = sources @ rng.standard_normal((k, p)) + (k < p) * 0.3 * rng.standard_normal((n, p))
    return np.asarray(X + 5, dtype, order)


def race(ours, theirs):
    """Our time, and how many times as long the peer takes."""
    mine = best_time(ours, BUDGET)[0]
    return f"{best_time(theirs, BUDGET)[0] / mine:.1f}x ({mine * 1e3:,.1f} ms)"


def library_races(X, k):
    fastica = partial(FastICA, k, random_state=0)
    ours, theirs = unmix.separate(X, k, method="fastica"), fastica().fit(X)

    def sklearn_remove():
        sources = theirs.transform(X)
        return X - sources[:, :2] @ theirs.mixing_[:, :2].T

    def sklearn_dimension():
        return PCA("mle" if len(X) > X.shape[1] else 0.95).fit(X)

    infomax = partial(picard, X.T, n_components=k, ortho=False, extended=True, tol=1e-4)
    peers = dict.fromkeys(["auto", "fastica", "sobi"], lambda: fastica().fit(X))
    peers |= dict.fromkeys(["kurtosis", "jade"], lambda: fastica(fun="cube").fit(X))
    peers["infomax"] = partial(infomax, random_state=0)
    return {
        f"separate, {method}": (partial(unmix.separate, X, k, method=method), peer)
        for method, peer in peers.items()
    } | {
        "ICA": (lambda: unmix.ICA(k).fit_transform(X), lambda: fastica().fit_transform(X)),
        "FastICA": (lambda: unmix.FastICA(k).fit_transform(X), lambda: fastica().fit_transform(X)),
        "whiten": (
            lambda: unmix.whiten(X, n_components=k).transform(X),
            lambda: PCA(k, whiten=True).fit_transform(X),
        ),
        "estimate_dimension": (partial(unmix.estimate_dimension, X, "minka"), sklearn_dimension),
        "transform": (partial(ours.transform, X), partial(theirs.transform, X)),
        "remove": (partial(ours.remove, X, [0, 1]), sklearn_remove),
    }


def library():
    rows = {}
    for name, (*shape, k) in INPUTS.items():
        for door, pair in library_races(recording(*shape, k), k).items():
            rows.setdefault(door, {"interface": door})[name] = race(*pair)
    print_table("The peer's time over ours (and our time)", list(rows.values()))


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


SEPARATE = "from sklearn.decomposition import FastICA; S = FastICA(random_state=0).fit_transform(X)"
SOUND = "import soundfile as sf; X, rate = sf.read('mixed.wav')"
WRITE_SOUNDS = "[sf.write(f's{i}.wav', s / abs(s).max(), rate) for i, s in enumerate(S.T)]"
COMMANDS = {
    "mix a.wav b.wav -o mixed.wav": (
        "import numpy as np, soundfile as sf; a, rate = sf.read('a.wav'); b, _ = sf.read('b.wav')",
        "X = np.c_[a, b]; X = (X - X.mean(0)) / X.std(0) @ [[0.3, 0.8], [0.7, 0.2]]",
        "sf.write('theirs.wav', X / abs(X).max(), rate)",
    ),
    "separate mixed.wav --no-report -o sound": (SOUND, SEPARATE, WRITE_SOUNDS),
    "separate table.csv --no-report -o table": (
        "import pandas as pd; X = pd.read_csv('table.csv')",
        SEPARATE,
        "pd.DataFrame(S).to_csv('theirs.csv', index=False)",
    ),
    "apply table/model.npz table.csv -o applied.csv": (
        "import numpy as np, pandas as pd; m = np.load('table/model.npz')",
        "S = (pd.read_csv('table.csv').to_numpy() - m['mean']) @ m['unmixing'].T",
        "pd.DataFrame(S).to_csv('theirs.csv', index=False)",
    ),
    "clean eeg.edf --like Fp1. --no-report -o clean.edf": (
        "import mne; raw = mne.io.read_raw('eeg.edf', preload=True)",
        "fast = raw.copy().filter(1, None); ica = mne.preprocessing.ICA().fit(fast)",
        "bad, _ = ica.find_bads_eog(fast, 'Fp1.')",
        "ica.apply(raw, exclude=bad).export('theirs.edf', overwrite=True)",
    ),
}


def commands(folder):
    for name, clip in ("a", "speech_198"), ("b", "vibe_ace"):
        sound, rate = soundfile.read(workloads.DATA / "sounds" / f"{clip}.ogg")
        soundfile.write(folder / f"{name}.wav", sound[: 5 * rate], rate)
    pd.DataFrame(recording(12, 100_000)).add_prefix("x").to_csv(folder / "table.csv", index=False)
    (folder / "eeg.edf").symlink_to(workloads.DATA / "eeg" / "S088R10.edf")

    def process(*arguments):
        command = [sys.executable, *arguments]
        return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)

    rows = []
    for line, script in COMMANDS.items():
        ours, theirs = (
            process("-m", "unmix", *line.split(), "--force"),
            process("-c", "\n".join(script)),
        )
        ours()
        rows.append({"unmix ...": line, "a script's time over ours": race(ours, theirs)})
    print_table("Whole processes", rows)


def growth():
    rows = []
    for name, fit in {
        "separate": unmix.separate,
        "separate, fastica": partial(unmix.separate, method="fastica"),
        "whiten": lambda X: unmix.whiten(X).transform(X),
    }.items():
        small, large = (partial(fit, recording(16, n)) for n in (300_000, 3_000_000))
        time = best_time(large, BUDGET)[0] / best_time(small, BUDGET)[0]
        memory = peak_memory(large) / peak_memory(small)
        rows.append({"interface": name, "time": f"{time:.1f}x", "memory": f"{memory:.1f}x"})
    print_table("From 16 x 300,000 to ten times the samples", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "library": library,
            "files": partial(formats, Path(scratch)),
            "commands": partial(commands, Path(scratch)),
            "growth": growth,
        }
        for part in sys.argv[1:] or parts:
            parts[part]()
