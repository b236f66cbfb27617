"""Sound: unmix against pyroomacoustics in rooms, and against scikit-learn on plain mixes.

python benchmarks/rooms.py [rooms] [plain] [settings] [tuning]

`settings` tries the peer with other settings, and `tuning` scores the scenes on which
unmix's own settings were chosen. Neither runs by default.
"""

import sys
import time
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pyroomacoustics as pra
import scenes
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import FastICA
from timing import geometric_mean, print_machine, print_table

import unmix
from unmix.metrics import matched_sir


def si_sdr(estimates, truths):
    """The scale-invariant SDR in dB of each estimate (columns) for each truth (rows)."""
    cosines = truths.T @ estimates
    cosines /= np.outer(np.linalg.norm(truths, axis=0), np.linalg.norm(estimates, axis=0))
    return 10 * np.log10(cosines**2 / (1 - cosines**2))


def gain(estimates, x, truths):
    """The mean gain over the first microphone. A source with no estimate takes the nearest."""
    scores = si_sdr(estimates, truths)
    matched = scores.max(axis=1)
    rows, columns = linear_sum_assignment(scores, maximize=True)
    matched[rows] = scores[rows, columns]
    return float(matched.mean() - si_sdr(x[:, :1], truths).mean())


def timed(fit):
    start = time.perf_counter()
    result = fit()
    return time.perf_counter() - start, result


def peer(x, method=pra.bss.ilrma, frame=8192):
    """The seconds that the peer takes, and its sources. A start that breaks down is not counted."""
    hop, window, stft = frame // 4, pra.hann(frame), pra.transform.stft
    dual = stft.compute_synthesis_window(window, hop)

    def fit():
        spectra = stft.analysis(np.pad(x, [(0, frame - hop), (0, 0)]), frame, hop, win=window)
        y = stft.synthesis(method(spectra, n_iter=100), frame, hop, win=dual)
        return y[frame - hop :][: len(x)]

    for seed in range(5):
        np.random.seed(seed)  # noqa: NPY002 (ILRMA draws its start from the global generator)
        with suppress(np.linalg.LinAlgError, FloatingPointError), np.errstate(invalid="raise"):
            return timed(fit)
    raise RuntimeError("The peer broke down from every start.")


def rooms(title, chosen):
    """Each fit runs once, the peer's being too slow to repeat."""
    rows, figures = [], []
    for name, scene in chosen.items():
        x, truths = scene()
        seconds, result = timed(partial(unmix.separate_audio, x, scenes.RATE))
        peer_seconds, estimates = peer(x)
        ours, theirs = gain(result.sources, x, truths), gain(estimates, x, truths)
        figures.append((ours, theirs, peer_seconds / seconds))
        rows.append(
            {
                "scene": name,
                "sources": f"{len(result.components)} of {truths.shape[1]}",
                "frame": result.frame_length,
                "unmix dB": f"{ours:.1f}",
                "ILRMA dB": f"{theirs:.1f}",
                "unmix s": f"{seconds:.2f}",
                "speed": f"{peer_seconds / seconds:.1f}x",
            }
        )
    print_table(f"{title}: gain in SI-SDR", rows)
    ours, theirs, speeds = np.transpose(figures)
    print(
        f"Mean {ours.mean():.1f} dB against {theirs.mean():.1f}, worst {ours.min():.1f} against "
        f"{theirs.min():.1f}, at {geometric_mean(speeds):.1f}x the speed (geometric mean)\n"
    )


def plain(bits=None, trials=4):
    """With `bits`, the mixture is rounded as in a file, and the rounding counts as interference."""
    rng, rows = np.random.default_rng(0), []
    for k in range(2, 7):
        scores = []
        for seed in range(trials):
            x, truths = scenes.plain(" ".join(rng.choice(list(scenes.FILES), k, False)), seed)
            x = np.round(x * 2 ** (bits - 1) / np.abs(x).max()) if bits else x
            with warnings.catch_warnings(action="ignore"):
                theirs = FastICA(random_state=0).fit_transform(x)
            ours = unmix.separate_audio(x, scenes.RATE).sources
            scores.append([matched_sir(y, truths).mean() for y in (ours, theirs)])
        rows.append((k, *np.mean(scores, axis=0)))
    rows.append(("mean", *np.mean(rows, axis=0)[1:]))
    table = [{"clips": k, "unmix": f"{a:.1f}", "scikit-learn": f"{b:.1f}"} for k, a, b in rows]
    print_table(f"Plain mixes{f', in {bits} bits' if bits else ''}: mean SIR in dB", table)


def setting(method, frame):
    made = (scene() for scene in scenes.MEASURED.values())
    gains = [gain(peer(x, getattr(pra.bss, method), frame)[1], x, truths) for x, truths in made]
    print(f"{method}, frames of {frame:,}: a mean of {np.mean(gains):.1f} dB in the measured room")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["rooms", "plain"]
    print_machine()
    if "rooms" in parts:
        rooms("Measured room", scenes.MEASURED)
        rooms("Simulated rooms", scenes.SIMULATED)
    if "plain" in parts:
        plain()
        plain(bits=16)
    if "settings" in parts:
        for method, frame in [("ilrma", 4096), ("ilrma", 16384), ("auxiva", 8192)]:
            setting(method, frame)
    if "tuning" in parts:
        rooms("Scenes used for tuning", scenes.TUNING)
