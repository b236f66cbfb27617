"""A small EEG with blinks and a heartbeat, and its truth."""

import numpy as np
from signals import autoregressive

RATE, SECONDS = 128, 60
NAMES = ("Fp1", "Fp2", "Cz", "Pz", "O1", "O2")
BLINK_MAP = np.array([1, 0.9, 0.3, 0.15, 0.05, 0.04])
HEART_MAP = np.array([0.2, -0.3, 0.1, 0.4, 1, -0.8])


def pulses(times, width):
    t = np.arange(RATE * SECONDS) / RATE
    return np.exp(-(((t[:, None] - times) / width) ** 2)).sum(axis=1)


def scene(seed=0, n_blinks=12):
    """The brain's share of the channels, the blinks and the heartbeat, in microvolts."""
    rng = np.random.default_rng(seed)
    n = RATE * SECONDS
    bursts = pulses(rng.uniform(0, SECONDS, 5), 1.5).clip(max=1)
    alpha = (0.3 + 6 * bursts) * np.sin(2 * np.pi * 10 * np.arange(n) / RATE)
    sources = np.column_stack([autoregressive(rng, n, [0.3, 0.5, 0.6], rng.laplace), alpha])
    maps = np.vstack([rng.normal(size=(3, 6)), [0.05, 0.05, 0.3, 1, 3, 2.5]])
    blinks = 250 * pulses(np.linspace(2, 57, n_blinks) + rng.uniform(size=n_blinks), 0.08)
    heart = 40 * pulses(np.cumsum(rng.uniform(0.8, 1, 80)), 0.02)
    return 6 * sources @ maps, blinks, heart


def channels(brain, blinks, heart):
    return brain + np.outer(blinks, BLINK_MAP) + np.outer(heart, HEART_MAP)
