"""The result of a fit."""

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from unmix import model_file
from unmix.blocks import Array, Floats, namespace
from unmix.errors import SeparationWarning
from unmix.findings import Finding
from unmix.frames import is_frame, with_samples
from unmix.mapping import apply, as_numbers, project, project_used, restore, subtract
from unmix.summary import Tabular


@dataclass(frozen=True)
class Component:
    """What is known of one source.

    Attributes
    ----------
    variance_share
        The variance that it brings to the channels, as a share of their total.
    excess_kurtosis
        Zero for a Gaussian, above for heavy tails, below for flat or two-peaked densities.
    leakage_db
        The estimated power of all the other sources in this output, relative to its own.
    verdict
        ``"reliable"``; ``"gaussian"`` if it cannot be told from other Gaussian components; or
        ``"weak"`` if its leakage is high, it depends on others, or its mixing changes.
    """

    variance_share: float
    excess_kurtosis: float
    leakage_db: float
    verdict: Literal["reliable", "weak", "gaussian"]


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Tabular):
    """A model of p channels as mixtures of k sources: ``X = S @ mixing.T + mean``.

    Sources have unit variance on the samples that were fitted. They are in order of the variance
    that they explain, and each has the sign that makes its largest mixing weight positive.

    Attributes
    ----------
    mean : (p,)
        The channels' means.
    sphering : (k, p)
        Takes centred channels to uncorrelated ones of unit variance.
    rotation : (k, k)
        Takes those to the sources.
    mixing : (p, k)
        A column for each source, with its weight in each channel.
    eigenvalues
        The variance along each principal axis of the data, largest first, kept or not.
    method, converged, n_iter, history
        The method, whether it met its tolerance, its steps, and the gradient as it descended.
    n_samples
        The number of rows in the input.
    components, findings
        What is known of each source, and what the fit has to say about the data.
    channels, rate
        The channels' names and the samples a second, where known.
    cutoff
        If the fit was made on a high-passed copy, its frequency in cycles a sample.
    """

    mean: Floats
    sphering: Floats
    rotation: Floats
    mixing: Floats
    eigenvalues: Floats
    method: str
    converged: bool
    n_iter: int
    history: tuple[float, ...]
    n_samples: int
    components: tuple[Component, ...]
    findings: tuple[Finding, ...]
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    cutoff: float | None = None

    @property
    def unmixing(self) -> Floats:
        """The whole map from centred channels to sources, of shape (k, p)."""
        return self.rotation @ self.sphering

    @property
    def _projection(self) -> Callable[[Array, Array, Array], Array]:
        """`project`, made blind to what is missing in channels that the fit left out."""
        return project if self.sphering.any(axis=0).all() else project_used

    def transform(self, X: ArrayLike, *, out: Array = None) -> Any:
        """The sources in `X`, of shape (n_samples, k): float32 if `X` is, else float64.

        The columns of a pandas or Polars frame are matched to `channels` by name. A Dask array
        gives a lazy one, and a PyTorch or CuPy array one on its device. With `out`, which may be
        a memory map or an HDF5 or Zarr array, the sources are written there piece by piece.
        """
        matrices, p = (self.mean, self.unmixing), len(self.mean)
        return apply(self._projection, X, "X", p, *matrices, channels=self.channels, out=out)

    def inverse_transform(self, S: ArrayLike, *, out: Array = None) -> Any:
        """The channels that the sources `S` add up to, of shape (n_samples, p)."""
        return apply(restore, S, "S", len(self.rotation), self.mean, self.mixing, out=out)

    def remove(self, X: ArrayLike, components: int | Iterable[int], *, out: Array = None) -> Any:
        """`X` less the numbered components. All else stays, even what the fit left out.

        An array gives an array, and a frame a frame, with its index and its other columns. Rows
        with missing values have no known sources: they come back unchanged, with a warning
        unless the result is lazy. Other arrays, and `out`, are as for `transform`.
        """
        projection, incomplete = self._projection, []

        def without(x: Array, mean: Array, unmixing: Array, mixing: Array) -> Array:
            xp, s = namespace(x), projection(x, mean, unmixing)
            if not xp.all(known := xp.isfinite(s)):
                incomplete.append(int(xp.count_nonzero(~xp.all(known, axis=0))))
                s = xp.where(known, s, xp.zeros_like(s))
            return subtract(x, s, mixing)

        chosen = as_numbers(components, len(self.rotation))
        matrices = self.mean, self.unmixing[chosen], self.mixing[:, chosen]
        rest = apply(without, X, "X", len(self.mean), *matrices, channels=self.channels, out=out)
        if incomplete:
            message = f"Left {sum(incomplete):,} rows unchanged, because they have missing values."
            warnings.warn(message, SeparationWarning, stacklevel=2)
        return with_samples(X, rest, self.channels) if is_frame(X) and out is None else rest

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to exactly `path`, as an ``.npz`` that `unmix.load` reads back."""
        model_file.write(path, "matrix", self)
