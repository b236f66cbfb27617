"""The default method beside AMICA on real recordings: python benchmarks/amica.py"""

import warnings

import jamica
import numpy as np
import workloads
from picard import picard
from timing import best_time, print_machine, print_table

import unmix
from unmix.metrics import mutual_information_reduction as reduction

RECORDINGS = {"foetal ECG": workloads.foetal_ecg} | {
    name: make for name, make in workloads.REAL.items() if "EEG" in name
}
# For the held-out score, a recording is cut into this many stretches.
N_STRETCHES = 40


def infomax(X):
    sphering, rotation, _ = picard(X.T, ortho=False, extended=True, max_iter=1000, random_state=0)
    return rotation @ sphering


def amica(X):
    sphering, rotation, _ = jamica.amica(X.T, whiten=True, random_state=0)
    return rotation @ sphering


def compare(name, X):
    our_time, ours = best_time(lambda: unmix.separate(X).unmixing)
    their_time, theirs = best_time(lambda: amica(X))
    fitted = np.arange(len(X)) * N_STRETCHES // len(X) % 2 == 0
    return {
        "recording": name,
        "unmix, bits": f"{reduction(X, ours):.3f}",
        "jamica, bits": f"{reduction(X, theirs):.3f}",
        "share of its gain": f"{reduction(X, ours) / reduction(X, theirs):.1%}",
        "speed-up": f"{their_time / our_time:.0f}x",
        "held out: unmix": f"{reduction(X[~fitted], unmix.separate(X[fitted]).unmixing):.3f}",
        "held out: picard": f"{reduction(X[~fitted], infomax(X[fitted])):.3f}",
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    rows = [compare(name, make()) for name, make in RECORDINGS.items()]
    print_table("Mutual information reduction", rows)
