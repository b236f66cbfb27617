"""Each command beside a script with the peers, as whole processes.

python benchmarks/commands.py [WORD...] times the commands that have any of those words.
"""

import compileall
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
import workloads
from timing import print_machine, print_table, race
from workloads import recording

import unmix

ICA = "from sklearn.decomposition import FastICA; ica = FastICA(random_state=0)"
SEPARATE = f"{ICA}; S = ica.fit_transform(X); np.savez('theirs.npz', ica.components_, ica.mean_)"
LEVEL = "X = (X - X.mean(0)) / X.std(0); i = np.arange(X.shape[1])"
MIX = f"{LEVEL}; X = X @ 0.6 ** abs(i - i[:, None])"
WRITE_SOUND = "sf.write('theirs.wav', X / abs(X).max(), rate, 'PCM_24')"
WRITE_SOUNDS = (
    "[sf.write(f's{i}.wav', s / abs(s).max(), rate, 'PCM_24') for i, s in enumerate(S.T)]"
)
WRITE_TABLE = "pd.DataFrame(S).to_csv('theirs.csv', index=False)"
WRITE_ARRAY = "np.save('theirs.npy', S)"
PLOT = """
from matplotlib.figure import Figure
figure = Figure((10, len(S.T)))
for (trace, histogram), s in zip(figure.subplots(len(S.T), 2), S.T):
    trace.plot(s), histogram.hist(s, 100)
figure.savefig('theirs.png')
"""
TONES = """
import soundfile as sf; rate = 22050; t = np.arange(6 * rate) / rate
T = np.c_[np.sin(1644 * t) * np.exp(-12 * (t % 0.375)), np.sin(8800 * t - 500 * np.cos(np.pi * t))]
X = T @ [[0.3, 0.7], [0.8, 0.2]]
"""
EEG = """
import mne; raw = mne.io.read_raw('eeg.edf', preload=True)
fast = raw.copy().filter(1, None); ica = mne.preprocessing.ICA().fit(fast)
bad, _ = ica.find_bads_eog(fast, 'Fp1.')
ica.apply(raw, exclude=bad).export('theirs.edf', overwrite=True)
"""
EEG_REPORT = """
raw.rename_channels(lambda name: name.strip('.')).set_montage('colin27_1005', match_case=False)
ica.info, ica.ch_names = raw.info, raw.ch_names
page = mne.Report(); page.add_ica(ica, 'ICA', inst=None)
page.save('theirs.html', open_browser=False, overwrite=True)
"""


def sounds(*names):
    read = f"parts = [sf.read(name) for name in {names}]; rate = parts[0][1]"
    return f"import soundfile as sf; {read}; X = np.column_stack([x for x, _ in parts])"


def sound(name):
    return f"import soundfile as sf; X, rate = sf.read('{name}')"


def table(name):
    return f"import pandas as pd; X = pd.read_csv('{name}').to_numpy()"


def array(name):
    return f"X = np.load('{name}')"


def applied(model):
    return f"m = np.load('{model}'); S = (X - m['mean']) @ m['unmixing'].T"


def removed(model):
    return (
        f"m = np.load('{model}'); S = X - (X - m['mean']) @ m['unmixing'][:1].T @ m['mixing'].T[:1]"
    )


COMMANDS = {
    "demo": (TONES, SEPARATE, "S = np.c_[T, X, S]", WRITE_SOUND, WRITE_SOUNDS, PLOT),
    "mix a.wav b.wav -o ours.wav": (sounds("a.wav", "b.wav"), MIX, WRITE_SOUND),
    "mix long.wav -o ours.wav": (sound("long.wav"), MIX, WRITE_SOUND),
    "mix wide.npy -o ours.npy": (array("wide.npy"), MIX, "S = X", WRITE_ARRAY),
    "separate short.wav --no-report": (sound("short.wav"), SEPARATE, WRITE_SOUNDS),
    "separate short.wav": (sound("short.wav"), SEPARATE, WRITE_SOUNDS, PLOT),
    "separate long.wav --no-report": (sound("long.wav"), SEPARATE, WRITE_SOUNDS),
    "separate small.csv --no-report": (table("small.csv"), SEPARATE, WRITE_TABLE),
    "separate large.csv --no-report": (table("large.csv"), SEPARATE, WRITE_TABLE),
    "separate large.csv": (table("large.csv"), SEPARATE, WRITE_TABLE, PLOT),
    "separate wide.npy --no-report": (array("wide.npy"), SEPARATE, WRITE_ARRAY),
    "apply small.npz small.csv -o ours.csv": (
        table("small.csv"),
        applied("small.npz"),
        WRITE_TABLE,
    ),
    "apply large.npz large.csv -o ours.csv": (
        table("large.csv"),
        applied("large.npz"),
        WRITE_TABLE,
    ),
    "apply wide.npz wide.npy -o ours.npy": (array("wide.npy"), applied("wide.npz"), WRITE_ARRAY),
    "clean eeg.edf --like Fp1. -o ours.edf --no-report": (EEG,),
    "clean eeg.edf --like Fp1. -o ours.edf": (EEG, EEG_REPORT),
    "clean wide.npy --model wide.npz --remove 0 -o ours.npy --no-report": (
        array("wide.npy"),
        removed("wide.npz"),
        WRITE_ARRAY,
    ),
}
BARE_HELP = "import click; click.group()(lambda: None)(['--help'])"
INPUTS = (
    "short.wav is 5 s of stereo, and long.wav 5 minutes; small.csv is 4 x 2,000, "
    "large.csv 12 x 100,000, and wide.npy 256 x 50,000 in float32"
)


def save_inputs(folder):
    names = "speech_198", "vibe_ace"
    (a, rate), (b, _) = (soundfile.read(workloads.DATA / "sounds" / f"{n}.ogg") for n in names)
    clips = np.column_stack([np.resize(clip, 300 * rate) for clip in (a, b)])
    mixed, short = clips @ [[0.3, 0.7], [0.7, 0.2]], slice(5 * rate)
    parts = {"a": clips[short, 0], "b": clips[short, 1], "short": mixed[short], "long": mixed}
    for name, samples in parts.items():
        soundfile.write(folder / f"{name}.wav", samples, rate)
    for name, shape in {"small": (4, 2000), "large": (12, 100_000), "wide": (256, 50_000)}.items():
        X = recording(*shape, np.float32 if name == "wide" else np.float64)
        unmix.separate(X[:5000], method="fastica", max_iter=1).save(folder / f"{name}.npz")
        if name == "wide":
            np.save(folder / "wide.npy", X)
        else:
            pl.DataFrame(X).write_csv(folder / f"{name}.csv")
    (folder / "eeg.edf").symlink_to(workloads.DATA / "eeg" / "S088R10.edf")


def commands(folder, words):
    inputs = set(folder.iterdir())

    def run(*arguments):
        """Neither side meets its earlier results, which one would write over and one beside."""
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        for path in set(folder.iterdir()) - inputs:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def process(*arguments):
        return partial(run, *arguments)

    pairs = {"--help": (process("-m", "unmix", "--help"), process("-c", BARE_HELP))}
    for line, script in COMMANDS.items():
        ours = process("-m", "unmix", *line.split())
        pairs[line] = ours, process("-c", "\n".join(["import numpy as np", *script]))
    rows = [
        {"unmix ...": line, "a script's time over ours": race(*pair)}
        for line, pair in pairs.items()
        if not words or set(words) & set(line.split())
    ]
    print_table(f"Whole processes. {INPUTS}.", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    compileall.compile_dir(Path(unmix.__file__).parent, quiet=1)  # As pip did for the peers.
    with tempfile.TemporaryDirectory() as scratch:
        save_inputs(Path(scratch))
        commands(Path(scratch), sys.argv[1:])
