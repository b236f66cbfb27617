"""Whole fits beside scikit-learn and picard: python benchmarks/speed.py"""

from collections import Counter
from functools import partial
from unittest.mock import patch

import numpy as np
import workloads
from picard import picard
from sklearn.decomposition import FastICA
from timing import best_time, geometric_mean, peak_memory, print_machine, print_table

import unmix
from unmix.blocks import Blocks, own_cores
from unmix.solvers.contrasts import logcosh

TIGHT = 1e-6
RACES = [
    ("fastica", "scikit-learn"),
    ("fastica", "eigh, float32"),
    ("fastica, 1e-6", "picard"),
    ("auto", "scikit-learn"),
    ("infomax, 1e-6", "picard, Infomax"),
]
# The solvers see float32 samples, and Infomax is checked at unit variance and not its own scale.
GOALS = {"fastica": 1e-4 + 1e-7, "fastica, 1e-6": TIGHT + 1e-7, "infomax, 1e-6": 2 * TIGHT}


def gradient(outputs):
    """The largest entry of FastICA's relative gradient, computed afresh in float64."""
    y = np.asarray(outputs, dtype=np.float64)
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    g = np.tanh(y)
    moments = g.T @ y / len(y)
    moments *= np.sign(np.mean(1 - g**2, axis=0) - moments.diagonal())[:, None]
    return np.abs(moments - moments.T).max() / 2


def infomax_gradient(outputs):
    """The same for extended Infomax, whose outputs have the scale that suits their density."""
    y = np.asarray(outputs, dtype=np.float64)
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    best = np.full(y.shape[1], np.inf)
    for sign in (1, -1):  # each output is judged under the density that it fits
        scale = np.ones(y.shape[1])
        for _ in range(8):
            z = y * scale
            t = np.tanh(z)
            excess = np.mean((z + sign * t) * z, axis=0) - 1
            scale /= 1 + excess / np.mean(2 * z * z + sign * (t + (1 - t * t) * z) * z, axis=0)
        z = y * scale
        moments = (z + sign * np.tanh(z)).T @ y / len(y)
        np.fill_diagonal(moments, 0)
        best = np.minimum(best, np.abs(moments).max(axis=1))
    return best.max()


def contenders(X):
    """For each name, a fit from the raw array, and how to check its result."""
    single = X.astype(np.float32)
    sklearn = partial(FastICA, max_iter=1000, random_state=0)
    fastica = partial(unmix.separate, X, method="fastica")
    tight_picard = partial(picard, X.T, tol=TIGHT, max_iter=1000, random_state=0)

    def check(fit):
        return gradient(fit.transform(X))

    return {
        "fastica": (fastica, check),
        "auto": (partial(unmix.separate, X), None),
        "scikit-learn": (lambda: sklearn().fit(X), check),
        "eigh, float32": (lambda: sklearn(whiten_solver="eigh").fit(single), check),
        "fastica, 1e-6": (partial(fastica, tol=TIGHT), check),
        "picard": (tight_picard, lambda fit: gradient(fit[2].T)),
        "infomax, 1e-6": (
            partial(unmix.separate, X, method="infomax", tol=TIGHT),
            lambda fit: infomax_gradient(fit.transform(X)),
        ),
        "picard, Infomax": (
            partial(tight_picard, ortho=False, extended=True),
            lambda fit: infomax_gradient(fit[2].T),
        ),
    }


def count_passes(X):
    """The samples that a default fit reads after sphering, in units of the whole recording."""
    read = Counter()

    def counted(blocks, *arguments, mean=Blocks.mean, **keywords):
        read[blocks.like.dtype] += blocks.n_samples
        return mean(blocks, *arguments, **keywords)

    with patch.object(Blocks, "mean", counted):
        unmix.separate(X, method="fastica")
    return read[np.dtype(np.float32)] / len(X)


def pass_rate(X):
    """Floating-point operations a second in the two products of one FastICA pass."""

    def kernel(v, rows):
        y = rows @ v
        g, slope = logcosh(y)
        return g @ y.mT, slope

    n, k = X.shape
    sphered = Blocks.of(unmix.whiten(X).transform(X)).cache()
    with own_cores():
        return 4 * n * k * k / best_time(lambda: sphered.mean(kernel, np.eye(k)))[0]


def main():
    print_machine()
    square = np.ones((4096, 4096), np.float32)
    peak = 2 * len(square) ** 3 / best_time(partial(np.matmul, square, square.copy()))[0]
    print(f"float32 matrix-product peak: {peak / 1e9:.0f} GFLOP/s")

    speed, checks, engine, ratios = [], [], [], {}
    for name, make in (workloads.SMALL | workloads.LARGE | workloads.REAL).items():
        X, times, gradients = make(), {}, {}
        for contender, (fit, check) in contenders(X).items():
            times[contender], result = best_time(fit)
            if check:
                gradients[contender] = check(result)
        for contender, goal in GOALS.items():
            if gradients[contender] > goal:
                print(f"NOT CONVERGED: {contender} on {name}")
        ratios[name] = {f"{a} / {b}": times[b] / times[a] for a, b in RACES}
        speed.append({"workload": name} | {race: f"{x:.1f}x" for race, x in ratios[name].items()})
        checks.append({"workload": name} | {who: f"{g:.0e}" for who, g in gradients.items()})
        memory = peak_memory(partial(unmix.separate, X, method="fastica")) / X.nbytes
        engine.append(
            {
                "workload": name,
                "fastica, ms": f"{times['fastica'] * 1e3:.1f}",
                "passes": f"{count_passes(X):.1f}",
                "share of peak": f"{pass_rate(X) / peak:.0%}",
                "extra memory": f"{memory:.2f}x",
                "auto, ms": f"{times['auto'] * 1e3:.1f}",
                "auto's memory": f"{peak_memory(partial(unmix.separate, X)) / X.nbytes:.2f}x",
            }
        )
    groups = {"large": workloads.LARGE, "real": workloads.REAL}
    for group, names in (groups | {"large and real": workloads.LARGE | workloads.REAL}).items():
        means = {race: geometric_mean(ratios[row][race] for row in names) for race in ratios[name]}
        speed.append({"workload": f"**{group}**"} | {r: f"{x:.1f}x" for r, x in means.items()})
    print_table("Speed-up", speed)
    print_table("Gradient of each answer", checks)
    print_table("The engine", engine)


if __name__ == "__main__":
    main()
