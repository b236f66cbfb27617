"""The report's time and size: beside MNE's plot_components, and as the recording grows.

Run: python benchmarks/report.py
"""

import io
import tempfile
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np
from timing import best_time, peak_memory, print_machine, print_table
from workloads import DATA

import unmix
from unmix import files

PATH = DATA / "eeg" / "S088R10.edf"


def mne_maps(ica):
    """MNE's figures are lazy, so each is also saved, as ours are."""
    for figure in ica.plot_components(show=False):
        figure.savefig(io.BytesIO(), format="png")
        plt.close(figure)


def main(page):
    plt.switch_backend("agg")
    mne.set_log_level("error")
    print_machine()
    raw = mne.io.read_raw(PATH, preload=True).rename_channels(lambda name: name.strip("."))
    ica = unmix.mne.fit_ica(raw.set_montage("colin27_1005", match_case=False).filter(1, None))
    peer = best_time(lambda: mne_maps(ica))[0]

    recording = files.read(PATH)
    result = unmix.separate(
        recording.data, rate=recording.rate, highpass=1, channels=recording.channels
    )
    rows = []
    for repeats in 1, 30:
        longer = replace(recording, data=np.tile(recording.data, (repeats, 1)), valid=None)

        def write(longer=longer):
            unmix.report.write_report(page, result, longer)

        seconds = best_time(write)[0]
        rows.append(
            {
                "minutes": f"{len(longer.data) / longer.rate / 60:.0f}",
                "seconds": f"{seconds:.2f}",
                "MNE's time / ours": f"{peer / seconds:.1f}",
                "page, MB": f"{page.stat().st_size / 1e6:.1f}",
                "arrays, MB": f"{peak_memory(write) / 1e6:.0f}",
            }
        )
    print_table(
        f"The page of 64 components; MNE's {ica.n_components_} maps take {peer:.2f} s", rows
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "report.html")
