"""How the model fails: outputs that still depend on each other, and mixing that changes."""

import numpy as np

from unmix.assessment.segments import Segments
from unmix.blocks import Floats, row_lengths
from unmix.solvers.rotations import count_pairs

# Loudness is compared within windows of this many samples. Independent sources are often loud
# together for a while by chance, but they do not rise and fall together from sample to sample.
WINDOW, MAX_WINDOWS = 64, 512
# That counts at this many standard errors for a single pair, and at more among many.
ONE_PAIR = 4
# A change counts at this many, which chance seldom reaches among all the pairs and moments.
SIGNIFICANT = 5.5
# A two-level source has no variation in size, to speak of.
MIN_VARIANCE = 1e-3
# Echoes are sought in frames of this many samples, and this many values in all. The cost grows
# with the square of the outputs, and rooms have few microphones.
FRAME, MIN_FRAME, COHERENCE_VALUES, MAX_MICROPHONES = 256, 32, 1 << 17, 16
# A band's cross-power counts in so far as it is over this many times what chance gives.
CHANCE = 5


def dependence(segments: Segments) -> Floats:
    """For each pair, the correlation of their sizes within windows, where it is significant.

    Windows are taken as independent trials, and the samples within one are not.
    """
    count, k, length = segments.outputs.shape
    window = min(max(WINDOW, k), length)
    used = min(length, max(window, MAX_WINDOWS * window // count)) // window * window

    def kernel(y: Floats) -> list[Floats]:
        size = np.tanh(y[..., :used])
        size *= size
        spread = np.vecdot(size, size) - size.sum(axis=-1) ** 2 / used
        windows = size.reshape(len(y), k, -1, window).swapaxes(1, 2)
        windows -= windows @ np.full((window, 1), 1 / window, y.dtype)
        products = (windows @ windows.mT).reshape(-1, k, k)
        return [
            products.sum(axis=0)[None],
            np.einsum("wij,wij->ij", products, products)[None],
            spread,
        ]

    total, squares, spread = (part.sum(axis=0) * length for part in segments.means(kernel))
    spread = np.sqrt(np.maximum(spread, MIN_VARIANCE * count * used))
    significant = total**2 > (ONE_PAIR**2 + 2 * np.log(count_pairs(k))) * squares
    return np.asarray(np.abs(total) / (spread[:, None] * spread) * significant * (1 - np.eye(k)))


def coherence(segments: Segments) -> Floats:
    """For each pair, the share of their power that they have in common, whatever its delay."""
    _, k, length = segments.outputs.shape
    frame = min(FRAME, length)
    if k > MAX_MICROPHONES or frame < MIN_FRAME:
        return np.zeros((k, k))
    kept = min(length, max(frame, COHERENCE_VALUES // segments.outputs[..., 0].size)) // frame
    frames = segments.outputs[..., : kept * frame].swapaxes(0, 1).reshape(k, -1, frame)
    # Slow sources have too few cycles for chance to average out, so the lowest bands do not count.
    spectra = np.fft.rfft(frames * np.hanning(frame).astype(frames.dtype)).transpose(2, 0, 1)
    powers = spectra.real**2 + spectra.imag**2
    bands, total = powers[2:].sum(axis=2) + 1e-20, powers.sum(axis=(0, 2)) + 1e-20
    crossed = np.abs(spectra[2:] @ spectra[2:].conj().mT) ** 2 - CHANCE * powers[2:] @ powers[2:].mT
    shared = np.sum(np.maximum(crossed, 0) / np.maximum(bands[:, None], bands[..., None]), axis=0)
    return np.asarray(shared / np.sqrt(total[:, None] * total) * (1 - np.eye(k)))


def changes(errors: Floats) -> Floats:
    """For each pair, the largest significant step in its segments' errors from before to after."""
    n = len(errors)
    noise = np.sqrt(np.mean(np.diff(errors, axis=0) ** 2, axis=0) / 2)
    splits = np.arange(1, n, dtype=errors.dtype)[3::4, None]
    contrasts = np.where(np.arange(n) < splits, 1 / splits, -1 / (n - splits))
    steps = np.abs(contrasts @ errors.reshape(n, -1))
    steps *= steps > SIGNIFICANT * row_lengths(contrasts)[:, None] * noise.ravel()
    largest = steps.max(axis=0, initial=0).reshape(noise.shape)
    return np.asarray(np.maximum(largest, largest.T))
