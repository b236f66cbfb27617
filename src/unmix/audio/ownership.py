"""Which source each output belongs to, frequency by frequency.

Analysis gives k outputs in every bin, even where one source sounds alone, as a bass line does below
a voice. It then splits that source, and hands a loud part of it to another. Short frames show whose
part it is: an output that goes on through a talker's pauses is not that talker.

A few seconds of an echoing room are too few to learn a matrix for each bin. Outputs are then mixed
by chance, and further from the sources than the microphone is. The less evidence there is, the more
evenly they are shared, which takes each source back towards the microphone's own signal.
"""

import numpy as np

from unmix.audio.spectra import say, syllables
from unmix.blocks import Floats

# Below this, where most of the splitting happens, outputs have no say in their source's loudness.
BASS_HZ = 150
# A pause counts as no deeper than this share of the mean power.
QUIETEST = 2e-3
# In log-likelihood for each frame: the lead that an output's own source starts with, how much that
# grows with each kilohertz, and the difference that makes one source e times as likely as another.
HEAD_START, HEAD_START_PER_KHZ, DOUBT = 0.2, 0.5, 0.15
# With less evidence than this, the doubt grows in inverse proportion.
FULL_EVIDENCE = 110


def find_shares(outputs: Floats, rate: float, frame: int, evidence: float) -> Floats:
    """How likely source n is to own output j, as (n, j, the bins of `frame`)."""
    powers, levels = syllables(outputs, rate, frame)
    hertz = np.linspace(0, rate / 2, len(powers))
    weights = say(levels * (hertz >= min(BASS_HZ, hertz[-1] / 2)))
    loudness = np.tensordot(weights, powers, 1) + QUIETEST

    # The likelihood of each output's power, if it were a multiple of each source's loudness.
    multiple = (powers @ (1 / loudness).T).T + QUIETEST
    fit = -np.log(multiple) - np.log(loudness).mean(axis=1)[:, None, None]
    fit += np.eye(len(outputs))[..., None] * (HEAD_START + HEAD_START_PER_KHZ * hertz / 1000)
    sureness = min(1, evidence / FULL_EVIDENCE)
    odds = np.exp((fit - fit.max(axis=0)) * sureness / DOUBT, dtype=np.float64)
    fine = np.fft.rfftfreq(frame, 1 / rate)
    return np.apply_along_axis(lambda row: np.interp(fine, hertz, row), 2, odds / odds.sum(axis=0))
