"""The drop-ins beside what they replace: python benchmarks/ecosystem.py [PEER...]

The peers are scikit-learn, and MNE's methods: fastica, picard, infomax and jamica. By default all
are run, and the last two take minutes.
"""

import sys
import warnings
from functools import partial

import mne
import numpy as np
import workloads
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from speed import gradient
from timing import best_time, print_machine, print_table

import unmix

MNE_METHODS = ("fastica", "picard", "infomax", "jamica")
# Files, and the components to ask for.
RECORDINGS = [("eeglab_data.set", None), ("S088R10.edf", None), ("meg_sample_raw.fif", 30)]


def warns(fit):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit()
    return any(warning.category is ConvergenceWarning for warning in caught)


def beside_scikit_learn(name, X):
    """Both classes at their defaults, and the engine that ours is built on."""
    row, times = {"workload": name}, {}
    for who, estimator in ("ours", unmix.FastICA), ("theirs", decomposition.FastICA):
        fit = partial(estimator(random_state=0).fit, X)
        times[who], fitted = best_time(fit)
        warned = fitted.n_iter_ >= fitted.max_iter and warns(fit)
        row[f"gradient, {who}"] = f"{gradient(fitted.transform(X)):.0e}" + ", warns" * warned
    engine, _ = best_time(partial(unmix.separate, X, method="fastica"))
    return row | {
        "unmix.FastICA, ms": f"{times['ours'] * 1e3:.1f}",
        "scikit-learn": f"{times['theirs'] / times['ours']:.1f}x",
        "separate": f"{engine / times['ours']:.2f}x",
    }


def beside_mne(name, n_components, methods):
    """Every fit at its defaults, on a recording high-passed at 1 Hz."""
    raw = mne.io.read_raw(workloads.DATA / "eeg" / name, preload=True).filter(1, None)
    fit = partial(unmix.mne.fit_ica, raw, n_components)
    default, ica = best_time(fit)
    adaptive, _ = best_time(partial(fit, method="auto"))
    row = {
        "recording": f"{name}, {ica.n_components_} of {len(ica.ch_names)}",
        "fit_ica, s": f"{default:.2f}",
        'method="auto", s': f"{adaptive:.2f}",
    }
    for method in methods:
        peer = mne.preprocessing.ICA(n_components, method=method, rng=np.random.default_rng(0))
        theirs, _ = best_time(lambda peer=peer: peer.copy().fit(raw))
        row[method] = f"{theirs / default:.1f}x"
    return row


def main(peers):
    mne.set_log_level("error")
    print_machine()
    if "scikit-learn" in peers:
        inputs = workloads.SMALL | workloads.LARGE | workloads.REAL
        rows = [beside_scikit_learn(name, make()) for name, make in inputs.items()]
        print_table("Times, as multiples of unmix.FastICA's", rows)
    if methods := [method for method in MNE_METHODS if method in peers]:
        rows = [beside_mne(*recording, methods) for recording in RECORDINGS]
        print_table("MNE's ICA.fit, as multiples of fit_ica's time", rows)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {"scikit-learn", *MNE_METHODS}:
        sys.exit(f"There is no peer {unknown.pop()}.\n\n{__doc__}")
    main(sys.argv[1:] or ["scikit-learn", *MNE_METHODS])
