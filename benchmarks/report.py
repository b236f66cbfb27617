"""The report beside what a user would draw: python benchmarks/report.py [PART...]

The parts are small, eeg, many and growth. The peer is a plain Matplotlib script that draws most of
the page's plots, or else MNE's `plot_components`. Figures are lazy, so each is also saved.
"""

import io
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np
import scenes
import soundfile
from timing import best_time, peak_memory, print_machine, print_table
from workloads import DATA, recording

import unmix
from unmix import files

EEG = DATA / "eeg" / "S088R10.edf"
# These take a second or so, and a slow peer is run only once.
BUDGET = 0.4
timed = partial(best_time, budget=BUDGET)


def save(figure):
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def pyplot_page(result, data):
    X, sources, rate = data.data, result.transform(data.data), data.rate
    for weights, source in zip(result.mixing.T, sources.T, strict=True):
        figure, axes = plt.subplots(1, 4 if rate else 3, figsize=(12, 2))
        axes[0].plot(weights)
        axes[1].hist(source, 45, density=True, histtype="stepfilled")
        axes[2].imshow(source.reshape(data.picture)) if data.picture else axes[2].plot(source)
        if rate:
            axes[3].psd(source, Fs=rate)
        save(figure)
    if data.kind == "sound":
        for signal in np.hstack([X, sources])[: 15 * rate].T:
            soundfile.write(io.BytesIO(), signal, rate, format="MP3")
            plt.specgram(signal, Fs=rate)
            save(plt.gcf())
        return
    figure, axes = plt.subplots(4, 3, figsize=(12, 12))
    axes[0, 0].semilogy(result.eigenvalues, ".")
    axes[0, 1].semilogy(result.history)
    sphered = (X[:2000] - result.mean) @ result.sphering.T
    for (first, second, cloud), Y in zip(
        axes[1:], (X[:2000], sphered, sources[:2000]), strict=True
    ):
        first.plot(Y[:, 0])
        second.plot(Y[:, 1])
        cloud.plot(Y[:, 0], Y[:, 1], ".")
    save(figure)


def array(p, n, dtype=np.float64, order="C", k=None, rate=None):
    X = recording(p, n, dtype, order, k)
    return unmix.separate(X, k, method="fastica", rate=rate), files.Recording(
        X, "arrays", rate=rate
    )


def pictures():
    read = [files.read(path) for path in sorted((DATA / "images").glob("*.png"))]
    X = np.hstack([one.data for one in read]) @ np.random.default_rng(0).random((4, 4))
    data = files.Recording(X, "images", ordered=False, picture=read[0].picture)
    return unmix.separate(X, ordered=False), data


def sound():
    x = scenes.recording(2, 2, 30, 48_000, np.float32)
    return unmix.separate_audio(x, 48_000), files.Recording(x, "sound", rate=48_000)


def eeg():
    data = files.read(EEG)
    return unmix.separate(data.data, rate=data.rate, highpass=1, channels=data.channels), data


SMALL = {
    "2 x 500": partial(array, 2, 500),
    "6 x 2,000,000, float32": partial(array, 6, 2_000_000, np.float32, rate=500),
    "20,000 x 400, wide, 5 sources": partial(array, 20_000, 400, k=5),
    "four pictures": pictures,
    "30 s of a room, 48 kHz": sound,
}
MANY = {
    "256 x 100,000, float32, Fortran, 48 sources": partial(
        array, 256, 100_000, np.float32, "F", 48, 500
    )
}


def row(name, page, result, data, peer):
    ours = timed(partial(unmix.report.write_report, page, result, data))[0]
    return {
        "input": name,
        "seconds": f"{ours:.2f}",
        "the peer's time over ours": f"{timed(peer)[0] / ours:.1f}x",
        "page, MB": f"{page.stat().st_size / 1e6:.1f}",
    }


def against_pyplot(inputs, page):
    made = ((name, make()) for name, make in inputs.items())
    rows = [row(name, page, *pair, partial(pyplot_page, *pair)) for name, pair in made]
    print_table("The page, against Matplotlib", rows)


def against_mne(page):
    raw = mne.io.read_raw(EEG, preload=True).rename_channels(lambda name: name.strip("."))
    ica = unmix.mne.fit_ica(raw.set_montage("colin27_1005", match_case=False).filter(1, None))

    def maps():
        for figure in ica.plot_components(show=False):
            save(figure)

    print_table("The page, against MNE's maps", [row("EEG, 64 components", page, *eeg(), maps)])


def growth(page):
    (result, data), rows = eeg(), []
    for repeats in 1, 10, 30, 100:
        longer = replace(data, data=np.tile(data.data, (repeats, 1)), valid=None)
        write = partial(unmix.report.write_report, page, result, longer)
        card = partial(unmix.report.plot_components, result, longer, 0)
        rows.append(
            {
                "minutes": f"{len(longer.data) / longer.rate / 60:.0f}",
                "seconds": f"{timed(write)[0]:.2f}",
                "page, MB": f"{page.stat().st_size / 1e6:.1f}",
                "arrays, MB": f"{peak_memory(card) / 1e6:.0f}",
            }
        )
    print_table("The page of 64 components, as the recording grows", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    mne.set_log_level("error")
    print_machine()
    parts = {
        "small": partial(against_pyplot, SMALL),
        "eeg": against_mne,
        "many": partial(against_pyplot, MANY),
        "growth": growth,
    }
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            parts[part](Path(folder) / "report.html")
