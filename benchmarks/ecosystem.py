"""The drop-ins beside what they replace.

    python benchmarks/ecosystem.py [PEER...] [--rows PATTERN...]

The peers are scikit-learn, and MNE's methods: fastica, picard, infomax and jamica. By default all
are run, and the last two take many minutes. Patterns choose among the inputs' names.
"""

import argparse
import warnings
from functools import partial

import mne
import numpy as np
import workloads
from doors import matching
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from speed import gradient
from timing import best_time, print_machine, print_table

import unmix

MNE_METHODS = ("fastica", "picard", "infomax", "jamica")


def from_file(name):
    return mne.io.read_raw(workloads.DATA / "eeg" / name, preload=True).filter(1, None)


def simulated(p, n, k=None):
    info = mne.create_info(p, 250, "eeg")
    return mne.io.RawArray(1e-5 * workloads.recording(p, n, k=k).T, info).filter(1, None)


def in_epochs(name):
    return mne.make_fixed_length_epochs(from_file(name), 2, preload=True)


# Each is high-passed at 1 Hz. With it go the components to ask for.
RECORDINGS = {
    "eeglab_data.set": (partial(from_file, "eeglab_data.set"), None),
    "S088R10.edf": (partial(from_file, "S088R10.edf"), None),
    "meg_sample_raw.fif": (partial(from_file, "meg_sample_raw.fif"), 30),
    "eeglab_data.set, in epochs": (partial(in_epochs, "eeglab_data.set"), None),
    "simulated, 1,000 samples": (partial(simulated, 4, 1000), None),
    "simulated, 75,000 samples": (partial(simulated, 256, 75_000, 40), 40),
}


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


def beside_mne(name, raw, n_components, methods):
    """Every fit at its defaults."""
    fit = partial(unmix.mne.fit_ica, raw, n_components)
    default, ica = best_time(fit)
    adaptive, _ = best_time(partial(fit, method="auto"))
    row = {
        "recording": f"{name}, {ica.n_components_} of {len(ica.ch_names)}",
        "fit_ica, ms": f"{default * 1e3:,.1f}",
        'method="auto", ms': f"{adaptive * 1e3:,.1f}",
    }
    for method in methods:
        peer = mne.preprocessing.ICA(n_components, method=method, rng=np.random.default_rng(0))
        theirs, _ = best_time(lambda peer=peer: peer.copy().fit(raw))
        row[method] = f"{theirs / default:.1f}x"
    return row


def main(peers, patterns):
    mne.set_log_level("error")
    print_machine()
    inputs = matching(workloads.SMALL | workloads.LARGE | workloads.REAL, patterns)
    if "scikit-learn" in peers and inputs:
        rows = [beside_scikit_learn(name, make()) for name, make in inputs.items()]
        print_table("Times, as multiples of unmix.FastICA's", rows)
    methods = [method for method in MNE_METHODS if method in peers]
    if methods and (recordings := matching(RECORDINGS, patterns)):
        rows = [beside_mne(name, make(), k, methods) for name, (make, k) in recordings.items()]
        print_table("MNE's ICA.fit, as multiples of fit_ica's time", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("peers", nargs="*", default=["scikit-learn", *MNE_METHODS])
    parser.add_argument("--rows", nargs="+", default=[""])
    asked = parser.parse_args()
    if unknown := set(asked.peers) - {"scikit-learn", *MNE_METHODS}:
        parser.error(f"There is no peer {unknown.pop()}.")
    main(asked.peers, asked.rows)
