"""Finding pairs of outputs that a descent has left mixed.

Sources with several peaks give the likelihood false optima, and two outputs caught in one still
depend on each other. So for the most dependent pairs every direction in their plane is tried, by
its entropy.
"""

import numpy as np

from unmix.blocks import Blocks, Floats, row_lengths
from unmix.solvers.rotations import best_pairs, count_pairs
from unmix.solvers.samples import blurred_outputs

# The search uses this many samples. What it finds is then checked on more.
SEARCH_SAMPLES = 4096
# Directions over half a turn. The true optimum's basin is seldom narrower than the step.
ANGLES = np.arange(24) * np.pi / 24
# Dependence shows as correlation between waves of the outputs, at so many radians a deviation and
# at twice that.
FREQUENCY = 1.5
# A pair is suspect if those correlations have this many times the power that chance gives, and
# more among many pairs, whose largest grows with the root of the logarithm of their number.
SUSPECT, SCATTER = 1.4, 0.45
# A turn must lower the entropy by this over √n nats, more than the estimate wobbles with the angle.
MIN_GAIN = 0.4


def is_tangled(sphered: Blocks, matrix: Floats) -> bool:
    """Whether some pair of the outputs seems dependent."""
    return bool(_suspects(sphered.subsample(SEARCH_SAMPLES).fetch(matrix)))


def untangle(sphered: Blocks, matrix: Floats) -> Floats | None:
    """The matrix with some pairs of rows turned to a lower entropy, or `None` if there are none."""
    y = blurred_outputs(sphered, matrix)
    few = np.ascontiguousarray(y[:, :: -(-y.shape[1] // SEARCH_SAMPLES)])
    turned = matrix.copy()
    for pair in _suspects(few):
        rows = _best_two(few[pair], matrix[pair[0]] @ matrix[pair[1]])
        if np.abs(rows).max(axis=1).min() < 1:
            rows /= row_lengths(rows @ matrix[pair])[:, None]
            if _is_better(rows, y[pair]):
                turned[pair] = rows @ matrix[pair]
    return None if np.array_equal(turned, matrix) else turned


def entanglement(y: Floats, in_steps: bool = False) -> Floats:
    """For each pair of outputs, a measure that is about 1 if they are independent.

    Outputs with a long memory, of their values or of their loudness, reach more than that by
    chance. Their steps from one sample to the next do not.
    """
    k, phases = len(y), FREQUENCY * y
    cos, sin = np.cos(phases), np.sin(phases)
    waves = np.concatenate([cos, sin, cos * cos, cos * sin])
    if in_steps:
        waves = waves[:, 1::2] - waves[:, :-1:2]
    waves -= waves.mean(axis=1, keepdims=True)
    n, squares = waves.shape[1], (waves @ waves.T).astype(float) ** 2
    scale = np.sqrt(squares.diagonal()) + 1e-20
    return np.asarray(n * (squares / scale / scale[:, None]).reshape(4, k, 4, k).mean(axis=(0, 2)))


def mean_entanglement(y: Floats, in_steps: bool = False) -> float:
    return float(np.triu(entanglement(y, in_steps), 1).sum() / count_pairs(len(y)))


def _suspects(y: Floats) -> list[list[int]]:
    return best_pairs(entanglement(y), SUSPECT + SCATTER * np.sqrt(np.log(count_pairs(len(y)))))


def _best_two(y: Floats, correlation: float) -> Floats:
    """The two directions whose outputs share the least information."""
    # A discrete source has a narrow basin. If one output is right, it lies square to that one.
    angles = np.concatenate([ANGLES, np.arctan2([-correlation, 1], [1, -correlation])])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    entropies = _entropies(directions, y)
    areas = np.abs(np.sin(angles[:, None] - angles)) + 1e-20
    best = np.argmin(entropies[:, None] + entropies - np.log(areas))
    return directions[list(divmod(best, len(angles)))]


def _is_better(rows: Floats, y: Floats) -> bool:
    """Whether these blends of two outputs share less information, and are less entangled.

    Waves that repeat seldom are dependent as they are, and a worse blend may have less entropy.
    """
    if _information(np.eye(2), y) - _information(rows, y) <= MIN_GAIN / np.sqrt(y.shape[1]):
        return False
    return bool(entanglement(rows.astype(y.dtype) @ y)[0, 1] < entanglement(y)[0, 1])


def _information(rows: Floats, y: Floats) -> float:
    """The mutual information of two outputs, up to a constant."""
    return float(_entropies(rows, y).sum() - np.linalg.slogdet(rows).logabsdet)


def _entropies(rows: Floats, y: Floats) -> Floats:
    """Each output's entropy from the spacings of its values, up to a constant."""
    outputs = rows.astype(y.dtype) @ y
    outputs.sort()
    reach = max(1, round(y.shape[1] ** 0.5 / 2))
    spacings = outputs[:, reach:] - outputs[:, :-reach]
    return np.asarray(np.log(spacings + 1e-6).mean(axis=1), dtype=float)
