"""Centring and sphering: the linear map that gives the data an identity covariance.

Rank is judged on standardised channels, so that no gain can change it. The covariance is then
factored as F Fᵀ with a left inverse Q of F, both built from the same eigenvectors. Any rotation R
gives another such pair, F Rᵀ and R Q, exact however much the channels' units differ. The singular
vectors of F are the rotation to principal components.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmix import wide
from unmix.blocks import Array, Blocks, Floats, namespace, row_lengths, to_host
from unmix.errors import InputError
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
# Up to this share of the channels may be nearly flat without being taken for another unit.
NEARLY_FLAT_SHARE = 0.05
# Eigenvalues above this share of the largest are good to ten digits.
WELL_RESOLVED = 1e-6


class NotFinite(InputError):
    """The samples hold values that are missing, infinite or too large to square."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """A map from p channels to k outputs that are uncorrelated and of unit variance.

    Attributes
    ----------
    mean : (p,)
        The channels' means.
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

    def transform(self, X: ArrayLike) -> Any:
        """The sphered samples, of shape (n_samples, k): float32 if `X` is, else float64."""
        matrices = self.mean, self.matrix
        return apply(project, X, "X", len(self.mean), *matrices, channels=self.channels)

    def inverse_transform(self, V: ArrayLike) -> Any:
        """The channels behind the sphered samples `V`, of shape (n_samples, p)."""
        return apply(restore, V, "V", len(self.matrix), self.mean, self.inverse)

    def turned(self, rotation: Floats) -> "Whitening":
        """The sphering whose outputs are these, turned by a matrix with orthonormal rows."""
        return replace(self, matrix=rotation @ self.matrix, inverse=self.inverse @ rotation.T)

    def spectrum(self, units: Floats) -> Floats:
        """The variance along each principal axis of the channels, measured in these units."""
        return np.linalg.svd(self.inverse / units[:, None], compute_uv=False) ** 2

    def principal(self, units: Floats, n_components: int | None = None) -> "Whitening":
        """Turn to the strongest principal axes of the channels, measured in these units."""
        axes, spread, rotation = np.linalg.svd(self.inverse / units[:, None], full_matrices=False)
        rotation *= leading_signs(axes)[:, None]
        turned = self.turned(rotation[:n_components])
        return replace(turned, eigenvalues=spread[:n_components] ** 2)

    @cached_property
    def deviation(self) -> Floats:
        """The standard deviation of each channel, as far as the outputs account for it."""
        return row_lengths(self.inverse)

    @cached_property
    def units(self) -> Floats:
        """Scales on which to compare channels: their own, unless their units differ."""
        return common_units(self.deviation)


class WideWhitening(Whitening):
    """The sphering of more channels than samples, whose matrices are as large as the data."""

    def spectrum(self, units: Floats) -> Floats:
        return self._axes(units)[0]

    def principal(self, units: Floats, n_components: int | None = None) -> Whitening:
        variances, rotation = (part[:n_components] for part in self._axes(units))
        inverse = self.inverse @ rotation.T
        # Many filters agree on so few samples. Plain projection does best on new ones.
        if variances[-1] > WELL_RESOLVED * variances[0]:
            matrix = inverse.T / units**2
            matrix /= variances[:, None]
        else:
            matrix = rotation @ self.matrix
        signs = leading_signs(inverse / units[:, None])
        inverse *= signs
        matrix *= signs[:, None]
        return Whitening(self.mean, matrix, inverse, variances, self.channels)

    @cached_property
    def _own_axes(self) -> tuple[Floats, Floats]:
        return wide.gram_spectrum(self.inverse, 1 / self.units)

    def _axes(self, units: Floats) -> tuple[Floats, Floats]:
        variances, rotation = (
            self._own_axes if units is self.units else wide.gram_spectrum(self.inverse, 1 / units)
        )
        return np.maximum(variances, NUMERICAL_FLOOR * variances[0]), rotation


def sphere(samples: Blocks, stored: Blocks | None = None, *, rounded: bool = True) -> Whitening:
    """Sphere every direction that holds more than rounding noise, on standardised channels.

    If the samples are filtered, `stored` are those that they came from. If they are not to be
    taken as `rounded`, only directions that float64 sums cannot resolve are left out.
    """
    n, p = samples.n_samples, samples.n_channels
    mean, deviation, variances, directions = (_wide_spectrum if p > n else _spectrum)(samples)
    scale = _reciprocal(deviation)

    # The noise of many channels crowds into the few directions that the samples span.
    crowding = (1 + np.sqrt(p / n)) ** 2 if p > n else 1
    if rounded and variances[-1] < COARSEST_ROUNDING * crowding:
        noise = scale * rounding_noise(stored or samples, deviation, variances[-1] / p)
        # Channels round independently, except for a rounded reference taken from them all.
        floor = crowding * np.einsum("i,ij,ij->j", noise**2, directions, directions)
        floor += (noise @ directions) ** 2
        # What that reference was rounded to is often gone with it, but the sum gives it away.
        summed = (deviation @ directions) ** 2 > 0.99 * np.sum(deviation**2)
        real = variances > np.clip(floor, summed * REFERENCE_RESIDUE, COARSEST_ROUNDING * crowding)
        if not real.all():
            variances, directions = variances[real], directions[:, real]

    spread = np.sqrt(variances)
    matrix = directions.T * scale
    matrix /= spread[:, None]
    directions *= spread
    directions *= deviation[:, None]
    return (WideWhitening if p > n else Whitening)(mean, matrix, directions, variances)


def common_units(deviation: Floats) -> Floats:
    """Ones or, if these deviations are too far apart to be in one unit, the deviations."""
    live = np.sort(deviation[deviation > 0])
    if live[-1] <= UNIT_RATIO * live[int(NEARLY_FLAT_SHARE * len(live))]:
        return np.ones_like(deviation)
    return np.where(deviation > 0, deviation, 1)


def leading_signs(columns: Floats) -> Floats:
    """The sign of the largest entry in each column."""
    return np.where(columns.max(axis=0) >= -columns.min(axis=0), 1.0, -1.0)


def _spectrum(samples: Blocks) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean and deviation, and the correlation's resolved eigenvalues and eigenvectors."""
    mean, covariance = _moments(samples)
    deviation = _deviation(covariance.diagonal())
    scale = _reciprocal(deviation)
    variances, directions = np.linalg.eigh(scale[:, None] * covariance * scale)
    resolved = np.flatnonzero(variances > NUMERICAL_FLOOR * variances[-1])[::-1]
    return mean, deviation, variances[resolved], directions[:, resolved]


def _wide_spectrum(samples: Blocks) -> tuple[Floats, Floats, Floats, Floats]:
    """As `_spectrum`, from the products of samples."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean, squares, centred = wide.centre(samples)
    deviation = _deviation(squares)
    scale = _reciprocal(deviation) / np.sqrt(samples.n_samples)
    variances, scores = wide.gram_spectrum(centred, scale)
    rank = np.sum(variances[:-1] > NUMERICAL_FLOOR * variances[0])  # centring takes the last
    directions = wide.directions_in_place(centred, scale, scores[:rank])
    return mean, deviation, variances[:rank], directions


def _deviation(variances: Floats) -> Floats:
    if not (finite := np.isfinite(variances)).all():
        raise NotFinite(
            f"Channel {finite.argmin()} holds values that are missing, infinite or too large to "
            "square."
        )
    if variances.max() <= 0:
        raise InputError("The data do not vary: every row is the same.")
    return np.sqrt(np.maximum(variances, 0))


def _reciprocal(deviation: Floats) -> Floats:
    return 1 / np.where(deviation > 0, deviation, np.inf)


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
        return origin + shift, products - shift[:, None] * shift
