"""A gain that all sources share, and that changes: someone has turned the amplifier up.

It leaves the mixing as it is, but makes the sources loud together, and so dependent. Sources with
light tails then seem more independent mixed than apart.
"""

from dataclasses import replace

import numpy as np

from unmix.assessment.segments import Segments
from unmix.blocks import Array, Floats
from unmix.findings import Finding
from unmix.screening import Prepared

# The logarithm of the outputs' mean power varies this much between segments, and no output's own
# power strays from it by more than the second figure times that.
SWING, STRAY = 0.4, 0.35
# A segment this much quieter than the whole, in power, is silence, and is not raised further.
SILENCE = 1e-4


def shared_levels(segments: Segments) -> Floats | None:
    """The outputs' power in each segment, if it changes, and for all of them alike."""
    _, k, length = segments.outputs.shape
    powers = np.maximum(np.vecdot(segments.outputs, segments.outputs) / length, SILENCE)
    levels: Floats = powers.mean(axis=1)
    if k == 1 or (swing := np.log(levels).std()) <= SWING:
        return None
    return levels if np.log(powers / levels[:, None]).std(axis=0).max() < STRAY * swing else None


def levelled(data: Prepared, levels: Floats) -> Prepared:
    """The same data, with each segment brought to the same power."""
    sphered, gains = data.sphered, 1 / np.sqrt(levels)

    def read(start: int, stop: int) -> Array:
        segment = np.arange(start, stop) * len(gains) // sphered.n_samples
        return sphered.read(start, stop) * sphered.operand(gains[segment])

    ratio = gains.max() / gains.min()
    message = f"All sources change in gain together, by {ratio:.2g} times. The fit evened that out."
    findings = (*data.findings, Finding("gain", message))
    return replace(data, sphered=replace(sphered, read=read), findings=findings)
