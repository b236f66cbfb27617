"""How true the leakages and verdicts are: python benchmarks/verdicts.py [METHOD]"""

import sys
import warnings

import numpy as np
from scipy.signal import lfilter
from timing import print_table

import unmix
from unmix.metrics import match

SIZES = [(2, 5_000), (4, 5_000), (8, 10_000), (32, 30_000)]
REPETITIONS = 50
DRAWS = {
    "Laplace": lambda rng, n: rng.laplace(size=n),
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "t(6)": lambda rng, n: rng.standard_t(6, n),
}


def white(draw, rng, n):
    return draw(rng, n)


def held(draw, rng, n):
    """The same density, with an autocorrelation of 0.8: the values follow a Gaussian's ranks."""
    guide = lfilter([1], [1, -0.8], rng.standard_normal(n))
    return np.sort(draw(rng, n))[guide.argsort().argsort()]


def filtered(draw, rng, n):
    """Driven by that density, and so nearer to a Gaussian."""
    return lfilter([1], [1, -0.6], draw(rng, n))


def trial(k, n, colour, method, seed):
    """For each source: true and estimated leakage, verdict and correlation; and any warning."""
    rng, draws = np.random.default_rng([seed, k]), list(DRAWS.values())
    sources = np.column_stack([colour(draws[i % len(draws)], rng, n) for i in range(k)])
    sources, mixing = sources / sources.std(axis=0), rng.standard_normal((k, k))
    X = sources @ mixing.T
    with warnings.catch_warnings(record=True, action="always") as warned:
        result = unmix.separate(X, method=method)
    outputs = result.transform(X)
    order = match(outputs, sources)
    power = (result.unmixing @ mixing)[order] ** 2
    components = [result.components[i] for i in order]
    return (
        power.sum(axis=1) / power.diagonal() - 1,
        [component.leakage_db for component in components],
        [component.verdict for component in components],
        np.abs(np.corrcoef(outputs[:, order].T, sources.T).diagonal(k)),
        bool(warned),
    )


def main(method="auto"):
    rows = []
    for colour in (white, held, filtered):
        for k, n in SIZES:
            trials = [trial(k, n, colour, method, seed) for seed in range(REPETITIONS)]
            true, estimated, verdicts, correlation, warned = map(
                np.array, zip(*trials, strict=True)
            )
            miss = (estimated - 10 * np.log10(true.mean(axis=0)))[verdicts != "gaussian"]
            reliable = verdicts == "reliable"
            rows.append(
                {
                    "sources": f"{k} x {n:,}, {colour.__name__}",
                    "within 3 dB": f"{np.mean(np.abs(miss) < 3):.0%}",
                    "median error": f"{np.median(miss):+.1f} dB",
                    "reliable": f"{reliable.mean():.0%}",
                    "of those, under 0.95": np.sum(correlation[reliable] < 0.95),
                    "warned": warned.sum(),
                }
            )
    print_table(f"{method}, {REPETITIONS} repetitions", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
