"""Centring and sphering: the linear map that gives the data an identity covariance.

Rank is judged on standardised channels, so that no gain can change it. The covariance is then
factored as F Fᵀ with a left inverse Q of F, both built from the same eigenvectors. Any rotation R
gives another such pair, F Rᵀ and R Q, exact however much the channels' units differ. The singular
vectors of F are the rotation to principal components.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix.blocks import Array, Blocks, Floats, namespace, own_cores, row_lengths, to_host
from unmix.errors import InputError
from unmix.inputs import as_names, as_recording, check_choice
from unmix.mapping import apply, project, restore
from unmix.precision import rounding_noise

# Eigenvalues below this share of the largest are lost in the rounding of float64 sums.
NUMERICAL_FLOOR = 2e-14
# Rounding never makes up this much of a channel's variance, if the channel counts as rounded.
COARSEST_ROUNDING = 0.05
# Channels whose sum varies less than this are average-referenced.
REFERENCE_RESIDUE = 1e-8
# Deviations further apart than this are taken for different units, such as volts and teslas.
UNIT_RATIO = 1e3


class NotFinite(InputError):
    """The samples hold values that are missing, infinite or too large to square."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """A map from p channels to k outputs that are uncorrelated and of unit variance.

    Attributes
    ----------
    mean : (p,)
    matrix : (k, p)
        Takes centred channels to the outputs.
    inverse : (p, k)
        Takes them back.
    eigenvalues
        The variance along each principal axis that is kept, largest first.
    channels
        The columns' names, if the input was a frame.
    """

    mean: Floats
    matrix: Floats
    inverse: Floats
    eigenvalues: Floats
    channels: tuple[str, ...] | None = None

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """The sphered samples, of shape (n_samples, k): float32 if `X` is, else float64."""
        matrices = self.mean, self.matrix
        return apply(project, X, "X", len(self.mean), *matrices, channels=self.channels)

    def inverse_transform(self, V: ArrayLike) -> NDArray[Any]:
        """The channels behind the sphered samples `V`, of shape (n_samples, p)."""
        return apply(restore, V, "V", len(self.matrix), self.mean, self.inverse)

    def turned(self, rotation: Floats) -> "Whitening":
        """The sphering whose outputs are these, turned by a matrix with orthonormal rows."""
        return replace(self, matrix=rotation @ self.matrix, inverse=self.inverse @ rotation.T)

    def principal(self, units: Floats, n_components: int | None = None) -> "Whitening":
        """Turn to the strongest principal axes of the channels, measured in these units."""
        axes, spread, rotation = np.linalg.svd(self.inverse / units[:, None], full_matrices=False)
        rotation *= leading_signs(axes)[:, None]
        turned = self.turned(rotation[:n_components])
        return replace(turned, eigenvalues=spread[:n_components] ** 2)

    @property
    def deviation(self) -> Floats:
        """The standard deviation of each channel, as far as the outputs account for it."""
        return row_lengths(self.inverse)

    @property
    def units(self) -> Floats:
        """Scales on which to compare channels: their own, unless their units differ."""
        deviation = self.deviation
        if deviation.max() <= UNIT_RATIO * deviation[deviation > 0].min():
            return np.ones_like(deviation)
        return np.where(deviation > 0, deviation, 1)


def whiten(
    X: ArrayLike, kind: Literal["pca", "zca"] = "pca", *, n_components: int | None = None
) -> Whitening:
    """Centre and sphere the channels, at their true rank.

    Parameters
    ----------
    X : (n_samples, n_channels)
    kind
        ``"pca"`` gives an output for each principal axis, strongest first. ``"zca"`` gives one for
        each channel, as close to it as can be. If the rank is short, ZCA still keeps every
        column, and their covariance is a projector.
    n_components
        Keep at most this many principal axes.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((1000, 2)) @ [[3, 1], [1, 1]]
    >>> V = whiten(X, "zca").transform(X)
    >>> np.allclose(V.T @ V / len(V), np.eye(2))
    True
    """
    check_choice(kind, "kind", ("pca", "zca"))
    samples = as_recording(X, n_components, min_channels=1)
    with own_cores():
        pca = sphere(Blocks.of(samples)).principal(np.ones(samples.shape[1]), n_components)
        pca = replace(pca, channels=as_names(None, samples.shape[1], X))
        if kind == "pca":
            return pca
        axes, triangle = np.linalg.qr(pca.inverse)
        return pca.turned(axes * np.sign(triangle.diagonal()))


def sphere(samples: Blocks, stored: Blocks | None = None, *, rounded: bool = True) -> Whitening:
    """Sphere every direction that holds more than rounding noise, on standardised channels.

    If the samples are filtered, `stored` are those that they came from. If they are not to be
    taken as `rounded`, only directions that float64 sums cannot resolve are left out.
    """
    mean, covariance = _moments(samples)
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
    if not deviation.any():
        raise InputError("The data do not vary: every row is the same.")
    scale = 1 / np.where(deviation > 0, deviation, np.inf)
    variances, directions = np.linalg.eigh(scale[:, None] * covariance * scale)

    real = variances > NUMERICAL_FLOOR * variances[-1]
    if rounded and variances[real][0] < COARSEST_ROUNDING:
        noise = directions * (scale * rounding_noise(stored or samples, deviation))[:, None]
        # Channels round independently, except for a rounded reference taken from them all.
        floor = np.sum(noise**2, axis=0) + noise.sum(axis=0) ** 2
        # What that reference was rounded to is often gone with it, but the sum gives it away.
        summed = (deviation @ directions) ** 2 > 0.99 * np.sum(deviation**2)
        real &= variances > np.clip(floor, summed * REFERENCE_RESIDUE, COARSEST_ROUNDING)

    variances, directions = variances[real][::-1], directions[:, real][:, ::-1]
    spread = np.sqrt(variances)
    matrix = (scale[:, None] * directions / spread).T
    return Whitening(mean, matrix, deviation[:, None] * directions * spread, variances)


def leading_signs(columns: Floats) -> Floats:
    """The sign of the largest entry in each column."""
    return np.where(columns.max(axis=0) >= -columns.min(axis=0), 1.0, -1.0)


def _moments(samples: Blocks) -> tuple[Floats, Floats]:
    """The mean and covariance, in one pass."""

    def kernel(x: Array, origin: Array) -> tuple[Array, Array]:
        x = x - origin[:, None]
        return x @ namespace(x).ones_like(x[0, 0, :]), x @ x.mT

    # Sums about a typical sample lose nothing to an offset, and are zero for a flat channel.
    places = [samples.n_samples * sixths // 6 for sixths in (1, 3, 5)]
    origin = np.sort([to_host(samples.read(i, i + 1))[:, 0] for i in places], axis=0)[1]
    with np.errstate(over="ignore", invalid="ignore"):
        shift, products = samples.mean(kernel, origin)
    if not np.isfinite(products).all():
        column = np.isfinite(products.diagonal()).argmin()
        raise NotFinite(
            f"Channel {column} holds values that are missing, infinite or too large to square."
        )
    return origin + shift, products - shift[:, None] * shift
