"""The default method's error against a known truth: python benchmarks/accuracy.py"""

import warnings

import numpy as np
import workloads
from sklearn.decomposition import FastICA
from timing import geometric_mean, print_machine, print_table

import unmix
from unmix.metrics import amari_error

# Sources, samples and trials.
SIZES = [(2, 250, 1000), (2, 1000, 1000), (4, 1000, 200), (8, 4000, 60), (16, 8000, 30)]
# How to draw each density, and its mean squared score at unit variance.
SMOOTH = {
    "Laplace": (lambda rng, size: rng.laplace(size=size), 2),
    "Student t(5)": (lambda rng, size: rng.standard_t(5, size), 1.25),
    "logistic": (lambda rng, size: rng.logistic(size=size), np.pi**2 / 9),
}


def bach_jordan():
    rows, ratios = [], []
    for k, n, n_trials in SIZES:
        errors = []
        for seed in range(n_trials):
            X, mixing = workloads.bach_jordan(k, n, seed)
            fits = unmix.separate(X).unmixing, FastICA(random_state=seed).fit(X).components_
            errors.append([amari_error(unmixing, mixing) for unmixing in fits])
        ours, theirs = np.mean(errors, axis=0)
        ratios.append(ours / theirs)
        rows.append((f"{k} x {n:,}", n_trials, f"{ours:.4f}", f"{theirs:.4f}", f"{ratios[-1]:.2f}"))
    rows.append(("geometric mean", "", "", "", f"{geometric_mean(ratios):.2f}"))
    header = "size", "trials", "unmix", "scikit-learn", "ratio"
    print_table("Mean Amari error", [dict(zip(header, row, strict=True)) for row in rows])


def cramer_rao(k=4, n=100_000, n_trials=60):
    rows = []
    for name, (draw, information) in SMOOTH.items():
        leaks = []
        for seed in range(n_trials):
            rng = np.random.default_rng(seed)
            sources, mixing = draw(rng, (n, k)), rng.standard_normal((k, k))
            power = (
                unmix.separate(sources / sources.std(axis=0) @ mixing.T).unmixing @ mixing
            ) ** 2
            leaks.append(np.mean(power.sum(axis=1) / power.max(axis=1) - 1) / (k - 1))
        excess = 10 * np.log10(np.mean(leaks) * n * (information**2 - 1) / information)
        rows.append({"sources": name, "dB above the bound": f"{excess:+.2f}"})
    print_table(f"Leakage, {k} x {n:,}", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    bach_jordan()
    cramer_rao()
