"""Sound: unmix against pyroomacoustics in rooms, and against scikit-learn on plain mixes.

python benchmarks/rooms.py [PART...]

The parts `measured`, `simulated` and `plain` score the sources. `room-speed`, `plain-speed` and
`growth` time inputs of many shapes. `short` scores clips of a few seconds. Two more do not run by
default: `settings` tries the peer with other settings, and `tuning` scores the scenes on which
unmix's own settings were chosen.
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
from timing import (
    RACE_BUDGET,
    best_time,
    geometric_mean,
    peak_memory,
    print_machine,
    print_table,
    race,
)

import unmix
from unmix.metrics import matched_sir

# Sources, microphones, seconds, rate, type and memory order.
ROOMS = [
    (2, 2, 2, 16_000, "float64", "C"),
    (2, 2, 13, 16_000, "float64", "F"),
    (3, 4, 10, 48_000, "float32", "F"),
    (3, 8, 10, 16_000, "float64", "C"),
    (2, 2, 120, 48_000, "float32", "C"),
]
PLAIN = [(p, p, *rest) for _, p, *rest in ROOMS]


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


def in_frames(x, method, frame):
    hop, window, stft = frame // 4, pra.hann(frame), pra.transform.stft
    spectra = stft.analysis(np.pad(x, [(0, frame - hop), (0, 0)]), frame, hop, win=window)
    y = stft.synthesis(method(spectra), frame, hop, win=stft.compute_synthesis_window(window, hop))
    return y[frame - hop :][: len(x)]


def peer(x, method=pra.bss.ilrma, frame=8192):
    """The seconds that the peer takes, and its sources. A start that breaks down is not counted."""
    for seed in range(5):
        np.random.seed(seed)  # noqa: NPY002 (ILRMA draws its start from the global generator)
        with suppress(np.linalg.LinAlgError, FloatingPointError), np.errstate(invalid="raise"):
            return timed(partial(in_frames, x, partial(method, n_iter=100), frame))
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
            theirs = FastICA(random_state=0).fit_transform(x)
            ours = unmix.separate_audio(x, scenes.RATE).sources
            scores.append([matched_sir(y, truths).mean() for y in (ours, theirs)])
        rows.append((k, *np.mean(scores, axis=0)))
    rows.append(("mean", *np.mean(rows, axis=0)[1:]))
    table = [{"clips": k, "unmix": f"{a:.1f}", "scikit-learn": f"{b:.1f}"} for k, a, b in rows]
    print_table(f"Plain mixes{f', in {bits} bits' if bits else ''}: mean SIR in dB", table)


def short():
    rng, rows = np.random.default_rng(1), []
    made = [scene() for scene in (scenes.MEASURED | scenes.SIMULATED).values()]
    for seconds in 2, 3, 5, 7:
        gains, trusted = [], []
        for x, truths in made:
            start = rng.integers((scenes.SECONDS - seconds) * scenes.RATE)
            clip = slice(start, start + seconds * scenes.RATE)
            result = unmix.separate_audio(x[clip], scenes.RATE)
            gains.append(gain(result.sources, x[clip], truths[clip]))
            trusted += gains[-1:] * any(c.verdict == "reliable" for c in result.components)
        rows.append(
            {
                "seconds": seconds,
                "mean": f"{np.mean(gains):.1f}",
                "worst": f"{min(gains):.1f}",
                "called reliable": f"{len(trusted)} of {len(gains)}",
                "worst of those": f"{min(trusted):.1f}" if trusted else "",
            }
        )
    print_table("Short clips of the rooms: gain in SI-SDR, in dB", rows)


def speed(inputs, room):
    """In rooms the peer is its quickest method, AuxIVA, with its default of 20 steps."""
    rows = []
    for k, p, seconds, rate, dtype, order in inputs:
        x = scenes.recording(k, p, seconds, rate, dtype, order, room)
        auxiva = partial(in_frames, x, pra.bss.auxiva, 8192 if rate == 16_000 else 16_384)
        theirs = auxiva if room else partial(FastICA(random_state=0).fit_transform, x)
        name = f"{k} sources, {p} microphones, {seconds} s, {rate // 1000} kHz, {dtype}, {order}"
        rows.append({"input": name, "speed": race(partial(unmix.separate_audio, x, rate), theirs)})
    print_table(f"{'AuxIVA' if room else 'FastICA'}'s time over ours (and our time)", rows)


def growth():
    rows = []
    for name, room in {"room": True, "plain": False}.items():
        made = (scenes.recording(2, 2, seconds, scenes.RATE, room=room) for seconds in (13, 130))
        small, large = (partial(unmix.separate_audio, x, scenes.RATE) for x in made)
        slower = best_time(large, RACE_BUDGET)[0] / best_time(small, RACE_BUDGET)[0]
        larger = peak_memory(large) / peak_memory(small)
        rows.append({"input": name, "time": f"{slower:.1f}x", "memory": f"{larger:.1f}x"})
    print_table("From 13 s of stereo to ten times the samples", rows)


def settings():
    for method, frame in [("ilrma", 4096), ("ilrma", 16384), ("auxiva", 8192)]:
        made = (scene() for scene in scenes.MEASURED.values())
        gains = [gain(peer(x, getattr(pra.bss, method), frame)[1], x, truths) for x, truths in made]
        print(f"{method}, frames of {frame:,}: a mean of {np.mean(gains):.1f} dB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    usual = {
        "measured": partial(rooms, "Measured room", scenes.MEASURED),
        "simulated": partial(rooms, "Simulated rooms", scenes.SIMULATED),
        "plain": lambda: (plain(), plain(bits=16)),
        "short": short,
        "room-speed": partial(speed, ROOMS, room=True),
        "plain-speed": partial(speed, PLAIN, room=False),
        "growth": growth,
    }
    others = {"settings": settings, "tuning": partial(rooms, "Tuning scenes", scenes.TUNING)}
    for part in sys.argv[1:] or usual:
        (usual | others)[part]()
