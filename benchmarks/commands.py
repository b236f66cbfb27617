"""Each command beside a script with the peers, as whole processes: python benchmarks/commands.py"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
import soundfile
import workloads
from timing import print_machine, print_table, race
from workloads import recording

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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
