"""Every interface beside what a user would otherwise write: python benchmarks/doors.py [PART...]

The parts are library and growth. None of these inputs was used for tuning.
"""

import sys
import warnings
from functools import partial

import numpy as np
from picard import picard
from sklearn.decomposition import PCA, FastICA
from timing import RACE_BUDGET, best_time, peak_memory, print_machine, print_table, race
from workloads import recording

import unmix

# Channels, samples, type, memory order and components.
INPUTS = {
    "3 x 800": (3, 800, np.float64, "C", None),
    "6 x 400,000, float32": (6, 400_000, np.float32, "C", None),
    "20 x 50,000, Fortran": (20, 50_000, np.float64, "F", None),
    "256 x 100,000, float32, Fortran": (256, 100_000, np.float32, "F", 24),
    "20,000 x 400, wide": (20_000, 400, np.float64, "C", 5),
}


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


def growth():
    rows = []
    for name, fit in {
        "separate": unmix.separate,
        "separate, fastica": partial(unmix.separate, method="fastica"),
        "whiten": lambda X: unmix.whiten(X).transform(X),
    }.items():
        small, large = (partial(fit, recording(16, n)) for n in (300_000, 3_000_000))
        time = best_time(large, RACE_BUDGET)[0] / best_time(small, RACE_BUDGET)[0]
        memory = peak_memory(large) / peak_memory(small)
        rows.append({"interface": name, "time": f"{time:.1f}x", "memory": f"{memory:.1f}x"})
    print_table("From 16 x 300,000 to ten times the samples", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    parts = {"library": library, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
