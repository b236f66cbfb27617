"""Independent vector analysis: sources that are Gaussian, with a variance that keeps changing.

In each frequency bin, row w_i of a matrix W takes the channels x(t) to source i, whose variance in
frame t is r_i(t). The negative log-likelihood of the bin is

    Σ_i w_i V_i w_iᴴ - log |det W|²,    where V_i = mean_t x(t) x(t)ᴴ / r_i(t).

Steps alternate between estimating r from the outputs, and lowering this over W. Bins share their
variances, which is what keeps a source in the same row at every frequency.

Both steps are linear in the products x xᴴ, so these are formed once. A Hermitian matrix H is kept
as the real matrix Re H + Im H, and then each step is one real matrix product for each band of bins.
Small matrices have their bins on the last axis, where NumPy is quick.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import DTypeLike

from unmix.audio.spectra import Complexes, power
from unmix.blocks import Floats, Indices

# This many rounding errors go on the diagonal of each V, to keep it positive definite.
LOADING = 100


@dataclass(frozen=True)
class Products:
    """The products of k sphered channels, as (bands, bins in a band × k × k, frames)."""

    values: Floats
    k: int

    @classmethod
    def of(cls, spectra: Complexes, n_bands: int) -> "Products":
        """From spectra of (bins, k, frames)."""
        n_bins, k, n_frames = spectra.shape
        values = np.empty((n_bins, k, k, n_frames), spectra.real.dtype)
        for i in range(k):
            values[:, i, i] = power(spectra[:, i])
            for j in range(i):
                z = spectra[:, i] * spectra[:, j].conj()
                values[:, i, j], values[:, j, i] = z.real + z.imag, z.real - z.imag
        return cls(values.reshape(n_bands, -1, n_frames), k)

    def powers(self, W: Complexes) -> Floats:
        """The outputs' power in (bands, k, frames), with each bin at a mean of one."""
        pairs = W[:, :, None] * W[:, None].conj()
        weights = pairs.real - pairs.imag
        weights = weights.transpose(0, 3, 1, 2).reshape(self.k, len(self.values), -1)
        summed = weights.swapaxes(0, 1) @ self.values
        return np.asarray(np.maximum(summed, 0) * (len(self.values) / W.shape[-1]))

    def covariances(self, variances: Floats) -> Complexes:
        """V, as (k, k, k, bins) with the source first, from variances of (bands, k, frames)."""
        k, n_frames = self.k, self.values.shape[-1]
        sums = (self.values @ (0.5 / n_frames / variances).mT).reshape(-1, k, k, k)
        half = np.ascontiguousarray(sums.transpose(3, 1, 2, 0))
        V = half + half.swapaxes(1, 2) + 1j * (half - half.swapaxes(1, 2))
        size = 1 + 2 * np.trace(half, axis1=1, axis2=2)[:, None]
        V[:, range(k), range(k)] += LOADING * np.finfo(half.dtype).eps * size
        return np.asarray(V)


def identity(k: int, n_bins: int, dtype: DTypeLike) -> Complexes:
    return np.repeat(np.eye(k, dtype=dtype)[:, :, None], n_bins, axis=2)


def descend(
    products: Products,
    W: Complexes,
    variances: Callable[[Floats], Floats],
    n_steps: int,
    tolerance: float = 0,
) -> Complexes:
    """Improve W, of (k, k, bins) with unit rows. `variances` maps the powers to the variances.

    It stops early once no row turns by an angle whose squared sine is above `tolerance`.
    """
    for _ in range(n_steps):
        last, W = W, sweep(W, products.covariances(variances(products.powers(W))))
        if tolerance and 1 - power(np.vecdot(last.mT, W.mT)).min() < tolerance:
            break
    return W


def sweep(W: Complexes, V: Complexes) -> Complexes:
    """Lower the loss over each two rows of W in turn."""
    W = W.copy()
    for pairs in _rounds(len(W)):
        W[pairs] = _best_pairs(W[pairs], V[pairs])
    return W


@cache
def _rounds(k: int) -> list[Indices]:
    """All pairs of k rows, in rounds of (2, pairs) in which no row comes twice."""
    rounds = ([(i, j) for i, j in combinations(range(k), 2) if (i + j) % k == r] for r in range(k))
    return [np.transpose(pairs) for pairs in rounds if pairs]


def _best_pairs(rows: Complexes, V: Complexes) -> Complexes:
    """For rows of (2, pairs, k, bins), the two combinations of each pair that minimise the loss.

    Within a pair's span its sources' V are 2 × 2 matrices A and B, and the answers are their
    generalised eigenvectors. The one with the smaller ratio of A to B goes to the first source.
    """
    (a0, a1, a), (b0, b1, b) = _restrict(V[0], rows), _restrict(V[1], rows)
    middle = (a0 * b1 + a1 * b0) / 2 - (a * b.conj()).real
    det_a, det_b = a0 * a1 - power(a), b0 * b1 - power(b)
    ratio = det_a / (middle + np.sqrt(np.maximum(middle**2 - det_a * det_b, 0)))

    # p is the null vector of A - ratio B, from its larger row. If A and B are alike, any will do.
    c0, c1, c = a0 - ratio * b0, a1 - ratio * b1, a - ratio * b
    p0, p1 = np.where(c1 >= c0, [c1, -c], [-c.conj(), c0])
    p0[(p0 == 0) & (p1 == 0)] = 1
    # q is orthogonal to p under B.
    q0, q1 = (p0 * b + p1 * b1).conj(), -(p0 * b0 + p1 * b.conj()).conj()
    best = np.array([p0, q0]) * rows[0] + np.array([p1, q1]) * rows[1]
    return np.asarray(best * power(best).sum(axis=2, keepdims=True) ** -0.5)


def _restrict(V: Complexes, rows: Complexes) -> tuple[Floats, Floats, Complexes]:
    """The diagonal and the upper corner of rows V rowsᴴ. Their determinant needs float64."""
    left, right = (rows[:, :, :, None] * V).sum(axis=2), rows.conj()
    first, second = (left * right).real.sum(axis=2, dtype=np.float64, keepdims=True)
    return first, second, (left[0] * right[1]).sum(axis=1, dtype=np.complex128, keepdims=True)
