"""Sound scenes whose sources are known: measured rooms, simulated rooms and plain mixes.

A scene is a function that returns the microphones' signals and each source as heard at the first
microphone, both as (n_samples, n). The settings of `unmix.separate_audio` were chosen on `TUNING`.
The other scenes use other microphones and rooms, other parts of the music, and two more clips.
"""

from functools import cache, partial

import numpy as np
import pyroomacoustics as pra
import soundfile
from scipy.signal import fftconvolve, oaconvolve, resample_poly
from workloads import DATA

RATE, SECONDS = 16_000, 13
FILES = {
    "A": "speech_198",
    "B": "speech_3436",
    "C": "speech_5703",
    "jazz": "vibe_ace",
    "strings": "brahms",
    "song": "fishin",
    "trumpet": "trumpet",
    "whale": "humpback",
}


@cache
def clip(name):
    """Thirteen seconds of a clip: from its start, or from second 20 if the name ends in @20."""
    name, _, start = name.partition("@")
    sound, rate = soundfile.read(DATA / "sounds" / f"{FILES[name]}.ogg")
    sound = resample_poly(sound - sound.mean(), RATE, rate)
    return np.resize(sound[int(start or 0) * RATE :], SECONDS * RATE)


def heard(names, responses):
    """Play each clip through its (n_taps, n_microphones), equally loud at the first microphone."""
    pairs = zip(names.split(), responses, strict=True)
    images = np.stack([fftconvolve(clip(name)[:, None], h)[: SECONDS * RATE] for name, h in pairs])
    images *= 0.05 / images[:, :, :1].std(axis=1, keepdims=True)
    return images.sum(axis=0), images[:, :, 0].T


def measured(names, places, microphones):
    """In the office, whose 32 microphones stand in a row, 3 cm apart."""
    files = [DATA / "rooms" / f"response_{place}.wav" for place in places]
    return heard(names, [soundfile.read(file)[0][:, microphones] for file in files])


def simulated(names, reverberation, seed):
    """In a random box, 1 to 1.6 m from a row of microphones that are 4 to 15 cm apart."""
    rng, k = np.random.default_rng(seed), len(names.split())
    size = rng.uniform([5, 4.5, 2.6], [8, 6, 3.2])
    absorption, order = pra.inverse_sabine(reverberation, size)
    room = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=order)
    centre = np.array([*size[:2] / 2 + rng.uniform(-0.4, 0.4, 2), 1.3])
    offsets = np.outer([1, 0, 0], np.arange(k) - (k - 1) / 2) * rng.uniform(0.04, 0.15)
    room.add_microphone_array(centre[:, None] + offsets)
    for angle in np.radians(np.linspace(40, 140, k) + rng.uniform(-15, 15, k)):
        direction = np.array([np.cos(angle), np.sin(angle), rng.uniform(0, 0.2)])
        room.add_source(centre + rng.uniform(1, 1.6) * direction)
    room.compute_rir()
    length = min(len(h) for microphone in room.rir for h in microphone)
    return heard(
        names,
        np.array([[h[:length] for h in microphone] for microphone in room.rir]).T.transpose(
            1, 0, 2
        ),
    )


def plain(names, seed):
    """Under a Gaussian mixing matrix."""
    k = len(names.split())
    return heard(names, np.random.default_rng(seed).standard_normal((k, 1, k)))


def recording(k, p, seconds, rate, dtype=np.float64, order="C", room=True):
    """For timing: k clips, each looped at its own period, in the office or in a plain mix."""
    rng, x = np.random.default_rng(p), 0
    for i, name in enumerate("C song@40 A strings@10 B jazz@20 trumpet whale".split()[:k]):  # noqa: SIM905
        dry = np.resize(resample_poly(clip(name)[997 * i :], rate, RATE), (seconds * rate, 1))
        if room:
            response = soundfile.read(DATA / "rooms" / f"response_{(7, 1, 4)[i]}.wav")[0]
            image = oaconvolve(dry, resample_poly(response[:, 3::3][:, :p], rate, RATE), axes=0)
        else:
            image = dry * rng.standard_normal(p)
        x = x + image[: len(dry)] * 0.05 / image.std()
    return np.asarray(x, dtype, order)


def _named(make, *settings):
    return {", ".join(map(str, setting)): partial(make, *setting) for setting in settings}


TUNING = _named(
    measured,
    ("A B", (1, 4), [2, 5]),
    ("B A", (4, 7), [10, 14]),
    ("A B", (7, 1), [20, 22]),
    ("A jazz", (1, 7), [4, 8]),
    ("B strings", (4, 1), [12, 15]),
    ("B jazz", (7, 4), [24, 27]),
    ("A strings", (4, 7), [0, 6]),
    ("jazz@13 A", (4, 1), [19, 22]),
    ("strings@7 B", (7, 1), [26, 30]),
    ("A B", (1, 7), [27, 28]),
    ("whale@5 B", (4, 7), [5, 10]),
    ("jazz@13 B", (1, 7), [14, 16]),
    ("A B jazz", (1, 4, 7), [6, 9, 12]),
    ("strings@7 A B", (1, 4, 7), [25, 28, 31]),
    ("B strings A", (1, 4, 7), [18, 22, 26]),
    ("A B C", (1, 4, 7), [13, 16, 19]),
    ("C A B", (1, 4, 7), [1, 5, 9]),
    ("C jazz@45 B", (7, 1, 4), [11, 14, 17]),
) | _named(
    simulated,
    ("A B", 0.2, 100),
    ("B jazz", 0.3, 101),
    ("A strings", 0.4, 102),
    ("jazz@13 A", 0.15, 104),
    ("A B jazz", 0.25, 103),
)
MEASURED = _named(
    measured,
    ("A C", (1, 4), [13, 16]),
    ("C B", (1, 7), [7, 11]),
    ("C A", (4, 7), [25, 30]),
    ("B C", (4, 1), [1, 3]),
    ("C song@10", (1, 4), [17, 21]),
    ("C jazz@30", (7, 1), [8, 11]),
    ("A song@60", (4, 7), [28, 31]),
    ("C strings@20", (7, 4), [3, 7]),
    ("B trumpet", (1, 7), [15, 19]),
    ("B C A", (1, 4, 7), [20, 23, 26]),
    ("A C B", (1, 4, 7), [4, 8, 12]),
    ("A C song@30", (4, 7, 1), [23, 27, 31]),
    ("B strings@30 C", (7, 1, 4), [9, 12, 15]),
)
SIMULATED = _named(
    simulated,
    ("A C", 0.15, 0),
    ("C B", 0.3, 1),
    ("C song@90", 0.2, 2),
    ("C strings@30", 0.35, 3),
    ("A B C", 0.2, 4),
    ("C A song@45", 0.3, 5),
)
