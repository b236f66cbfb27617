"""How many directions to keep: a number, a share of the variance, a criterion, or all but noise."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from unmix.blocks import Blocks, Floats, own_cores
from unmix.criteria import SCORES
from unmix.errors import InputError
from unmix.findings import Finding
from unmix.gaussianity import looks_gaussian
from unmix.inputs import as_recording, check_choice, check_separable
from unmix.noise import memory
from unmix.noise_floor import above_floor
from unmix.sphering import UNIT_RATIO, NotFinite, Whitening, sphere


@dataclass(frozen=True, eq=False)
class Dimension:
    """How many sources stand above the noise.

    Attributes
    ----------
    n_components
        The estimate. It is zero if nothing stands out.
    eigenvalues
        The variance along each principal axis that the data span, largest first.
    scores
        The criterion for 0, 1, 2, ... sources. Lower is better.
    """

    n_components: int
    eigenvalues: Floats
    scores: Floats


def estimate_dimension(
    X: ArrayLike, criterion: Literal["mdl", "aic", "minka"] = "mdl", *, ordered: bool = True
) -> Dimension:
    """Count the sources, taking the rest to be noise of one level in every channel.

    Parameters
    ----------
    X : (n_samples, n_channels)
        Rows with missing values are left out.
    criterion
        ``"mdl"``, the minimum description length, seldom counts too many. ``"aic"``, Akaike's,
        sees fainter sources, and sometimes one too many. ``"minka"`` is the Bayesian evidence.
    ordered
        Whether the rows are a time series, in which correlated neighbours count for less.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.laplace(size=(2000, 3)) @ rng.standard_normal((3, 10))
    >>> estimate_dimension(X + 0.1 * rng.standard_normal(X.shape)).n_components
    3
    """
    check_choice(criterion, "criterion", SCORES)
    # Asking for one component lets few rows through: their count is the same either way round.
    array = as_recording(X, 1, min_channels=1)
    samples = Blocks.of(array)
    with own_cores():
        try:
            full = sphere(samples)
        except NotFinite:
            if (complete := np.isfinite(array).all(axis=1)).sum() < 2:
                raise InputError(
                    "Fewer than two rows are complete. Leave out the emptiest channels."
                ) from None
            full = sphere(samples := samples.where(complete))
        return _estimate(samples, full, criterion, ordered)


def reduce(
    samples: Blocks, full: Whitening, n_components: int | float | str | None, ordered: bool
) -> tuple[Whitening, list[Finding]]:
    """The principal directions in which to look for sources, and the noise that was left out."""
    if n_components is None:
        kept = above_floor(samples, full, ordered)
    else:
        count = as_count(samples, full, full.units, n_components, ordered)
        kept = full.principal(full.units, count)
    k, rank = len(kept.matrix), len(full.matrix)
    check_separable(k)
    if n_components is not None or k == rank:
        return kept, []
    share = 1 - kept.eigenvalues.sum() / np.sum((full.deviation / full.units) ** 2)
    message = (
        f"Kept {k} of {rank} directions. The other {rank - k}, with {100 * share:.2g}% of the "
        "variance, lie on the noise floor. To keep more, give the number of components."
    )
    return kept, [Finding("noise_floor", message)]


def as_count(
    samples: Blocks,
    full: Whitening,
    units: Floats,
    n_components: int | float | str,
    ordered: bool = True,
) -> int:
    """The number of axes that a number, a share of the variance or a criterion asks for."""
    if isinstance(n_components, str):
        if count := _estimate(samples, full, n_components, ordered).n_components:
            return count
        raise InputError(
            f"By the criterion {n_components!r}, no direction stands out from the others, as when "
            "the data are white already. Give a number of components, or none."
        )
    if isinstance(n_components, Integral):
        return int(n_components)
    explained = np.cumsum(full.spectrum(units))
    return int(np.searchsorted(explained, n_components * explained[-1])) + 1


def _estimate(samples: Blocks, full: Whitening, criterion: str, ordered: bool) -> Dimension:
    n, p, rank = samples.n_samples, int(np.count_nonzero(full.deviation)), len(full.matrix)
    if p >= n:  # channels and samples change places
        eigenvalues = full.spectrum(full.units)
        scores = SCORES[criterion](eigenvalues, p)[: p // 2 + 1]
        count = int(scores.argmin())
        return Dimension(rank if rank - count <= n - 1 - rank else count, eigenvalues, scores)

    # A nearly flat channel lies under the noise, and would spoil every model of it.
    levels = (full.deviation / full.units)[full.deviation > 0]
    d = max(rank - int(np.count_nonzero(levels * UNIT_RATIO < levels.max())), 1)
    pca = full.principal(full.units)
    weakest = pca.matrix[d - 1 :: -1]
    independent = max(n / memory(samples, weakest[: d // 2 + 1], 2, ordered), d)
    # With few samples the last eigenvalues fall away, and no floor fits them.
    scores = SCORES[criterion](pca.eigenvalues[:d], independent)[: int(independent) // 2 + 1]
    count = int(scores.argmin())
    # The floor is at zero if more directions are null than noisy. And one eigenvalue is always
    # level with itself, so only its distribution can show it to be noise.
    if d - count <= p - rank or (
        count == d - 1 and not _is_gaussian(samples, weakest[:1], pca.mean, ordered)
    ):
        count = d
    return Dimension(count, pca.eigenvalues, scores)


def _is_gaussian(samples: Blocks, row: Floats, mean: Floats, ordered: bool) -> bool:
    """Whether the one output that this row spheres may be. It is centred last, which is cheaper."""
    output = samples.through(row).map(lambda y, centre: y - centre, row @ mean).cache()
    return bool(looks_gaussian(output, np.eye(1), ordered)[0])
