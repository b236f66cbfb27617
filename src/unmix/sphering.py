"""Centring and sphering: the linear map that gives the data an identity covariance."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix.blocks import Array, Blocks, Floats, namespace, own_cores, to_host
from unmix.errors import InputError
from unmix.inputs import as_samples, check_choice, check_count
from unmix.mapping import apply, project, restore


@dataclass(frozen=True, eq=False)
class Whitening:
    """A sphering of p channels into k outputs that are uncorrelated and of unit variance."""

    mean: Floats
    matrix: Floats
    inverse: Floats
    eigenvalues: Floats

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """``(X - mean) @ matrix.T``, of shape (n_samples, k)."""
        return apply(project, X, "X", len(self.mean), self.mean, self.matrix)

    def inverse_transform(self, V: ArrayLike) -> NDArray[Any]:
        """``V @ inverse.T + mean``, of shape (n_samples, p)."""
        return apply(restore, V, "V", len(self.matrix), self.mean, self.inverse)


def whiten(
    X: ArrayLike, kind: Literal["pca", "zca"] = "pca", *, n_components: int | None = None
) -> Whitening:
    check_choice(kind, "kind", ("pca", "zca"))
    with own_cores():
        pca = principal_components(Blocks.of(as_samples(X)), n_components)
        if kind == "pca":
            return pca
        axes = pca.inverse / np.sqrt(pca.eigenvalues)
        return replace(pca, matrix=axes @ pca.matrix, inverse=pca.inverse @ axes.T)


def principal_components(samples: Blocks, n_components: int | None) -> Whitening:
    mean, covariance = moments(samples)
    deviation = np.sqrt(covariance.diagonal())
    scale = 1 / np.where(deviation > 0, deviation, np.inf)
    variances, directions = np.linalg.eigh(scale[:, None] * covariance * scale)
    real = variances > 1e-13 * variances[-1]
    if not real.any():
        raise InputError("The data do not vary")
    spread = np.sqrt(variances[real])
    factor = deviation[:, None] * directions[:, real] * spread
    sphering = (scale[:, None] * directions[:, real] / spread).T
    _, singular, turn = np.linalg.svd(factor, full_matrices=False)
    turn = turn[:n_components]
    return Whitening(mean, turn @ sphering, factor @ turn.T, singular[:n_components] ** 2)


def moments(samples: Blocks) -> tuple[Floats, Floats]:
    """The mean and covariance, in one pass."""

    def kernel(x: Array, origin: Array) -> tuple[Array, Array]:
        x = x - origin[:, None]
        return x @ namespace(x).ones_like(x[0, 0, :]), x @ x.mT

    # Sums about a typical sample lose nothing to an offset, and are zero for a flat channel.
    places = [samples.n_samples * sixth // 6 for sixth in (1, 3, 5)]
    origin = np.sort([to_host(samples.read(i, i + 1))[:, 0] for i in places], axis=0)[1]
    shift, products = samples.mean(kernel, origin)
    return origin + shift, products - shift[:, None] * shift
