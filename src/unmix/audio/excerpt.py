"""The part of a long recording that a model is fitted on."""

import numpy as np

from unmix.blocks import Blocks, Floats
from unmix.blocks.threads import run_all

# More sound than this hardly improves a fit.
ENOUGH_SECONDS = 64
# Memory grows with this number of values, times the number of sources.
MOST_VALUES = 1 << 23
# Runs last many frames, so that few frames lie across a join.
RUN_SECONDS, FEWEST_RUNS = 8, 2
# A run this far below the mean power is a pause.
PAUSE = 1e-3


def excerpt(samples: Blocks, rate: float) -> Blocks:
    """The whole recording if it is short, and else runs of it that hold all its sources."""
    n, p = samples.n_samples, samples.n_channels
    length = max(round(RUN_SECONDS * rate), p)
    count = max(FEWEST_RUNS, min(ENOUGH_SECONDS // RUN_SECONDS, MOST_VALUES // (p * length)))
    if n <= count * length:
        return samples
    edges = np.linspace(0, n, -(-n // length) + 1).astype(np.intp)

    def covariance(run: int) -> Floats:
        return np.cov(samples.read(int(edges[run]), int(edges[run + 1])))

    covariances = np.array(run_all(covariance, range(len(edges) - 1)))
    runs = np.array(sorted(_choose(covariances, count)))
    return samples.select(edges[runs], edges[runs + 1])


def _choose(covariances: Floats, count: int) -> set[int]:
    """Half are runs that add most to the directions heard, and half are spread over the sound."""
    scale = np.sqrt(covariances.mean(axis=0).diagonal()) + np.finfo(np.float32).tiny
    covariances = covariances / scale / scale[:, None]
    heard, chosen = PAUSE**2 * np.eye(len(scale)), set[int]()
    for _ in range(-(-count // 2)):
        volumes = np.linalg.slogdet(heard + covariances)[1]
        volumes[list(chosen)] = -np.inf
        chosen.add(run := int(volumes.argmax()))
        heard += covariances[run]
    sounding = np.flatnonzero(np.trace(covariances, axis1=1, axis2=2) > PAUSE)
    stretches = np.array_split(np.setdiff1d(sounding, list(chosen)), count - len(chosen))
    return chosen | {int(runs[len(runs) // 2]) for runs in stretches if len(runs)}
