"""FastICA beside scikit-learn and picard: python benchmarks/speed.py"""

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


def gradient(outputs):
    """The largest entry of FastICA's relative gradient, computed afresh in float64."""
    y = np.asarray(outputs, dtype=np.float64)
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    g = np.tanh(y)
    moments = g.T @ y / len(y)
    moments *= np.sign(np.mean(1 - g**2, axis=0) - moments.diagonal())[:, None]
    return np.abs(moments - moments.T).max() / 2


def contenders(X):
    """For each name, a fit from the raw array, and how to get the outputs from its result."""
    single = X.astype(np.float32)
    fastica = partial(FastICA, max_iter=1000, random_state=0)
    ours = partial(unmix.separate, X, method="fastica")
    return {
        "unmix": (ours, lambda fit: fit.transform(X)),
        "scikit-learn": (lambda: fastica().fit(X), lambda fit: fit.transform(X)),
        "eigh, float32": (
            lambda: fastica(whiten_solver="eigh").fit(single),
            lambda fit: fit.transform(single),
        ),
        "unmix, 1e-6": (partial(ours, tol=TIGHT), lambda fit: fit.transform(X)),
        "picard, 1e-6": (
            partial(picard, X.T, tol=TIGHT, max_iter=1000, random_state=0),
            lambda fit: fit[2].T,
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

    pairs = {"scikit-learn": "unmix", "eigh, float32": "unmix", "picard, 1e-6": "unmix, 1e-6"}
    speed, checks, engine, ratios = [], [], [], {}
    for name, make in (workloads.SMALL | workloads.LARGE | workloads.REAL).items():
        X, times, gradients = make(), {}, {}
        for contender, (fit, outputs) in contenders(X).items():
            times[contender], result = best_time(fit)
            gradients[contender] = gradient(outputs(result))
        if gradients["unmix"] > 1e-4 + 1e-7 or gradients["unmix, 1e-6"] > TIGHT + 1e-7:
            print(f"NOT CONVERGED on {name}: {gradients}")
        ratios[name] = {peer: times[peer] / times[ours] for peer, ours in pairs.items()}
        speed.append(
            {"workload": name, "unmix, ms": f"{times['unmix'] * 1e3:.1f}"}
            | {peer: f"{ratio:.1f}x" for peer, ratio in ratios[name].items()}
        )
        checks.append({"workload": name} | {who: f"{g:.1e}" for who, g in gradients.items()})
        memory = peak_memory(partial(unmix.separate, X, method="fastica")) / X.nbytes
        engine.append(
            {
                "workload": name,
                "passes": f"{count_passes(X):.1f}",
                "share of peak": f"{pass_rate(X) / peak:.0%}",
                "extra memory": f"{memory:.2f}x",
            }
        )
    counted = [ratios[name] for name in workloads.LARGE | workloads.REAL]
    means = {peer: f"{geometric_mean(row[peer] for row in counted):.1f}x" for peer in pairs}
    print_table("Speed-up", [*speed, {"workload": "large and real", "unmix, ms": ""} | means])
    print_table("Gradient of each answer", checks)
    print_table("The engine", engine)


if __name__ == "__main__":
    main()
