"""Every Python interface beside what a user would otherwise write.

    python benchmarks/doors.py [PART...] [--rows PATTERN...] [--columns PATTERN...]

The parts are library and growth. Patterns are regular expressions for the names of interfaces and
of inputs, as in --rows '^whiten' remove --columns float32. None of the inputs was used for tuning.
"""

import argparse
import json
import re
import sys
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path

import joblib
import mne
import numpy as np
import pandas as pd
import polars as pl
from picard import picard
from sklearn.decomposition import PCA, FastICA
from timing import RACE_BUDGET, best_time, peak_memory, print_machine, print_table, race
from workloads import recording

import unmix
from unmix.solvers import jade

RATE = 250
# Channels, samples, type, memory order, components, and what holds the samples.
INPUTS = {
    "3 x 800": (3, 800, np.float64, "C", None, np.asarray),
    "4 x 1,000, pandas": (4, 1000, np.float64, "C", None, pd.DataFrame),
    "6 x 400,000, float32": (6, 400_000, np.float32, "C", None, np.asarray),
    "12 x 100,000, Polars": (12, 100_000, np.float64, "C", None, pl.DataFrame),
    "20 x 50,000, Fortran": (20, 50_000, np.float64, "F", None, np.asarray),
    "256 x 100,000, float32, Fortran, to 24": (256, 100_000, np.float32, "F", 24, np.asarray),
    "256 x 70,000": (256, 70_000, np.float64, "C", None, np.asarray),
    "256 x 70,000, float32": (256, 70_000, np.float32, "C", None, np.asarray),
    "256 x 20,000, pandas, to 24": (256, 20_000, np.float64, "C", 24, pd.DataFrame),
    "20,000 x 400, to 5": (20_000, 400, np.float64, "C", 5, np.asarray),
}


class Case:
    """An input, and the races on it. Each gives our call and the peer's."""

    def __init__(self, p, n, dtype, order, k, holder):
        self.X, self.k, self.is_wide = holder(recording(p, n, dtype, order, k)), k, p > n
        self.fastica = partial(FastICA, k, random_state=0)
        self.folder = tempfile.TemporaryDirectory()

    def fitted(self, estimator, **options):
        """Applying a model takes as long whether it has converged or not."""
        return estimator(self.k, max_iter=2, **options).fit(self.X)

    @cached_property
    def ours(self):
        return self.fitted(unmix.ICA, method="fastica").separation_

    @cached_property
    def theirs(self):
        return self.fitted(FastICA, whiten_solver="svd" if self.is_wide else "eigh")

    def separate(self, method):
        if method == "jade" and (self.k or self.X.shape[1]) > jade.MAX_COMPONENTS:
            return None
        X, fun = self.X, "cube" if method in ("kurtosis", "jade") else "logcosh"
        options = {"n_components": self.k, "ortho": False, "extended": True, "tol": 1e-4}
        return partial(unmix.separate, X, self.k, method=method), (
            (lambda: picard(np.asarray(X).T, random_state=0, **options))
            if method == "infomax"
            else (lambda: self.fastica(fun=fun).fit(X))
        )

    def fit_transform(self, estimator):
        X = self.X
        return lambda: estimator(self.k).fit_transform(X), lambda: self.fastica().fit_transform(X)

    def whiten(self):
        X, k = self.X, self.k
        return (
            lambda: unmix.whiten(X, n_components=k).transform(X),
            lambda: PCA(k, whiten=True).fit_transform(X),
        )

    def estimate_dimension(self):
        pca = PCA(0.95 if self.is_wide else "mle")
        return partial(unmix.estimate_dimension, self.X, "minka"), partial(pca.fit, self.X)

    def transform(self, estimator=None, **options):
        ours = self.fitted(estimator, **options) if estimator else self.ours
        return partial(ours.transform, self.X), partial(self.theirs.transform, self.X)

    def inverse_transform(self):
        """Each is given its own sources, as they come from its transform."""
        return (partial(m.inverse_transform, m.transform(self.X)) for m in (self.ours, self.theirs))

    def remove(self):
        X, theirs = self.X, self.theirs

        def peer():
            gone = theirs.transform(X)[:, :2] @ theirs.mixing_[:, :2].T
            return X - (pl.DataFrame(gone) if isinstance(X, pl.DataFrame) else gone)

        return partial(self.ours.remove, X, [0, 1]), peer

    def save(self):
        ours, theirs = (Path(self.folder.name, name) for name in ("ours.npz", "theirs"))
        return partial(self.ours.save, ours), partial(joblib.dump, self.theirs, theirs)

    def load(self):
        ours, theirs = saves = self.save()
        for save in saves:
            save()
        return partial(unmix.load, ours.args[-1]), partial(joblib.load, theirs.args[-1])

    def in_numpy(self, loading):
        """The same file by NumPy alone, whose archives have checksums as joblib's do not."""
        save, load = self.save()[0], self.load()[0]
        path = save.args[-1]

        def read():
            arrays = dict(np.load(path))
            return json.loads(str(arrays.pop("header"))), arrays

        header, arrays = read()
        if loading:
            return load, read
        return save, lambda: np.savez(path, header=json.dumps(header), **arrays)

    def find_artefacts(self):
        if self.is_wide:
            return None
        info = mne.create_info(self.X.shape[1], RATE, "eeg")
        raw = mne.io.RawArray(np.asarray(self.X).T, info)
        ica = unmix.mne.fit_ica(raw, self.k, max_iter=2, highpass=None)
        return (
            partial(unmix.find_artefacts, self.ours, self.X, 0, rate=RATE),
            partial(ica.find_bads_eog, raw, "0"),
        )


METHODS = "auto", "fastica", "sobi", "kurtosis", "jade", "infomax"
DOORS = {f"separate, {method}": partial(Case.separate, method=method) for method in METHODS} | {
    "ICA": partial(Case.fit_transform, estimator=unmix.ICA),
    "FastICA": partial(Case.fit_transform, estimator=unmix.FastICA),
    "whiten": Case.whiten,
    "estimate_dimension": Case.estimate_dimension,
    "transform": Case.transform,
    "ICA.transform": partial(Case.transform, estimator=unmix.ICA, method="fastica"),
    "FastICA.transform": partial(Case.transform, estimator=unmix.FastICA),
    "inverse_transform": Case.inverse_transform,
    "remove": Case.remove,
    "save": Case.save,
    "load": Case.load,
    "save, beside NumPy": partial(Case.in_numpy, loading=False),
    "load, beside NumPy": partial(Case.in_numpy, loading=True),
    "find_artefacts": Case.find_artefacts,
}
GROWING = {
    "separate": unmix.separate,
    "separate, fastica": partial(unmix.separate, method="fastica"),
    "FastICA": lambda X: unmix.FastICA().fit_transform(X),
    "whiten": lambda X: unmix.whiten(X).transform(X),
    "estimate_dimension": unmix.estimate_dimension,
}


def matching(table, patterns):
    return {name: item for name, item in table.items() if re.search("|".join(patterns), name)}


def library(rows, columns):
    table = {}
    for name, arguments in matching(INPUTS, columns).items():
        case = Case(*arguments)
        for door, calls in matching(DOORS, rows).items():
            pair = calls(case)
            try:
                cell = race(*pair) if pair else "-"
            except ValueError as error:  # scikit-learn's cube overflows in float32
                cell = f"failed: {error}"
            table.setdefault(door, {"interface": door})[name] = cell
            print(name, door, cell, sep=": ", file=sys.stderr)
    if table:
        print_table("The peer's time over ours (and our time)", list(table.values()))


def growth(rows, _):
    table, inputs = [], [recording(16, n) for n in (300_000, 3_000_000)]
    for name, fit in matching(GROWING, rows).items():
        small, large = (partial(fit, X) for X in inputs)
        time = best_time(large, RACE_BUDGET)[0] / best_time(small, RACE_BUDGET)[0]
        memory = peak_memory(large) / peak_memory(small)
        table.append({"interface": name, "time": f"{time:.1f}x", "memory": f"{memory:.1f}x"})
    if table:
        print_table("From 16 x 300,000 to ten times the samples", table)


if __name__ == "__main__":
    parts = {"library": library, "growth": growth}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--rows", nargs="+", default=[""])
    parser.add_argument("--columns", nargs="+", default=[""])
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    print_machine()
    for part in asked.parts or parts:
        parts[part](asked.rows, asked.columns)
