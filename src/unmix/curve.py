"""The kurtosis criterion of two sphered channels, against the angle of rotation."""

import numpy as np
from numpy.typing import ArrayLike

from unmix.blocks import Blocks, Floats, own_cores
from unmix.errors import InputError
from unmix.inputs import as_samples
from unmix.mapping import project
from unmix.solvers.kurtosis import curves

# Tenths of a degree.
N_ANGLES = 900
# Channels count as sphered if their covariance is this near the identity. That admits a divisor of
# n - 1, and the chance correlation of independent sources.
MAX_DEVIATION = 0.1


def kurtosis_curve(V: ArrayLike) -> tuple[Floats, Floats]:
    """The criterion that ``method="kurtosis"`` maximises, at every angle.

    At the angle θ, the outputs are ``V @ [cos θ, sin θ]`` and ``V @ [-sin θ, cos θ]``: the axes
    turn anticlockwise, from the first channel towards the second. A further quarter turn only
    swaps the outputs and a sign.

    Parameters
    ----------
    V : (n_samples, 2)
        Two sphered channels, such as ``whiten(X).transform(X)``.

    Returns
    -------
    angles : (900,)
        In radians, from 0 up to π/2 in tenths of a degree.
    criterion : (900,)
        The sum of the two outputs' squared excess kurtoses.

    Examples
    --------
    >>> square = np.sqrt(3) * np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    >>> cos, sin = np.cos(np.pi / 6), np.sin(np.pi / 6)
    >>> angles, criterion = kurtosis_curve(square @ [[cos, sin], [-sin, cos]])
    >>> round(np.degrees(angles[criterion.argmax()]))
    30
    """
    samples = as_samples(V, "V")
    if samples.shape[1] != 2 or len(samples) < 3:
        cure = "Pass V.T." if len(samples) == 2 else "Use whiten(X, n_components=2).transform(X)."
        raise InputError(
            f"V must have two columns and a row for each of three or more samples, but its shape "
            f"is {samples.shape}. {cure}"
        )
    if not np.isfinite(samples).all():
        raise InputError("V holds values that are missing or infinite. Leave those rows out.")
    with own_cores():
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = np.cov(samples.T, bias=True)
        if not np.allclose(covariance, np.eye(2), rtol=0, atol=MAX_DEVIATION):
            raise InputError(
                f"V is not sphered: its variances are {covariance[0, 0]:.3g} and "
                f"{covariance[1, 1]:.3g} and its covariance is {covariance[0, 1]:.3g}, "
                "not 1, 1 and 0. Pass whiten(V).transform(V)."
            )
        # What is left to sphere is done without turning the axes.
        variances, axes = np.linalg.eigh(covariance)
        mean = samples.mean(axis=0, dtype=np.float64)
        sphered = Blocks.of(samples).map(project, mean, axes / np.sqrt(variances) @ axes.T)
        pair = curves(sphered, np.eye(2))
    angles = np.linspace(0, np.pi / 2, N_ANGLES, endpoint=False)
    return angles, pair.value + pair.gain(angles[:, None, None])[:, 0, 1]
