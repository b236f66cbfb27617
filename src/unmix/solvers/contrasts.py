"""Contrasts: fixed measures E[G(y)] of how far an output is from Gaussian.

Solvers need only the derivative g = G'. A contrast takes outputs with samples on the last axis,
and returns g of each, and the sum of g' over the samples.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from unmix.blocks import Array, namespace
from unmix.errors import InputError
from unmix.inputs import check_choice

Contrast: TypeAlias = Callable[[Array], tuple[Array, Array]]

# The range, over the built-in contrasts, of the deviation of g's nonlinear part on a Gaussian.
STRENGTHS = (0.15, 2.5)


def logcosh(y: Array) -> tuple[Array, Array]:
    """G = log cosh y: suits most sources."""
    xp = namespace(y)
    g = xp.tanh(y)
    return g, y.shape[-1] - xp.vecdot(g, g)


def gaussian(y: Array) -> tuple[Array, Array]:
    """G = -exp(-y² / 2): the least swayed by outliers."""
    xp = namespace(y)
    bell = y * y
    bell *= -0.5
    bell = xp.exp(bell)
    g = y * bell
    return g, xp.sum(bell, axis=-1) - xp.vecdot(y, g)


def cube(y: Array) -> tuple[Array, Array]:
    """G = y⁴ / 4: the kurtosis."""
    g = y * y
    g *= y
    return g, 3 * namespace(y).vecdot(y, y)


def skew(y: Array) -> tuple[Array, Array]:
    """G = y³ / 3: sees only lopsided sources."""
    return y * y, 2 * namespace(y).sum(y, axis=-1)


CONTRASTS: dict[str, Contrast] = {
    "logcosh": logcosh,
    "gaussian": gaussian,
    "exp": gaussian,  # scikit-learn's name for it
    "cube": cube,
    "skew": skew,
}


def find_contrast(choice: str | Contrast) -> Contrast:
    """The contrast of that name, or a user's function made into one."""
    if callable(choice):
        return _from_function(choice)
    check_choice(choice, "contrast", CONTRASTS)
    return CONTRASTS[choice]


def _from_function(function: Contrast) -> Contrast:
    """Adapt a function of a 2-D array that returns g and g', the latter perhaps averaged."""

    def contrast(y: Array) -> tuple[Array, Array]:
        xp = namespace(y)
        rows = xp.reshape(y, (-1, y.shape[-1]), copy=True)  # it may overwrite its argument
        result = function(rows)
        if not (
            isinstance(result, tuple | list)
            and len(result) == 2
            and xp.asarray(result[0]).shape == rows.shape
            and xp.asarray(result[1]).shape in (rows.shape, rows.shape[:1])
        ):
            raise InputError(
                "A contrast must return two arrays: g(y), shaped like y, and its derivative, "
                "either shaped like y or averaged over the last axis."
            )
        g, slope = (xp.asarray(part, dtype=y.dtype) for part in result)
        slope = xp.sum(slope, axis=-1) if slope.ndim == 2 else slope * y.shape[-1]
        return xp.reshape(g, y.shape), xp.reshape(slope, y.shape[:-1])

    # Tolerances and floors are absolute, so the function is brought to the usual strength.
    y = np.linspace(-4, 4, 81)
    weight = np.exp(-y * y / 4)
    g = contrast(y)[0] * weight
    if not np.isfinite(g).all():
        raise InputError("The contrast is not finite between -4 and 4. Choose another.")
    line = np.column_stack([weight, y * weight])
    bend = np.linalg.norm(g - line @ np.linalg.lstsq(line, g)[0])
    if bend <= 1e-9 * np.linalg.norm(g):
        raise InputError("The contrast's g is linear, so it cannot tell one rotation from another.")
    strength = bend / np.linalg.norm(weight)
    gain = float(np.clip(strength, *STRENGTHS) / strength)

    def levelled(y: Array) -> tuple[Array, Array]:
        g, slope = contrast(y)
        return g * gain, slope * gain

    return contrast if gain == 1 else levelled
