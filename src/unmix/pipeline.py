"""The front door: centre, sphere, rotate, assess."""

import warnings
from collections.abc import Callable, Sequence
from typing import Literal

from numpy.typing import ArrayLike

from unmix.assessment import arrange, describe, rank_findings, solver_findings
from unmix.blocks import Blocks, own_cores
from unmix.errors import SeparationWarning
from unmix.inputs import as_names, as_recording, check_positive
from unmix.mapping import project
from unmix.separation import Separation
from unmix.solvers import SOLVERS, Options, choose_method
from unmix.solvers.contrasts import Contrast
from unmix.sphering import sphere


def separate(
    X: ArrayLike,
    n_components: int | None = None,
    *,
    method: str = "auto",
    contrast: str | Contrast | None = None,
    algorithm: Literal["symmetric", "deflation"] | None = None,
    start: ArrayLike | None = None,
    tol: float | None = None,
    max_iter: int = 1000,
    rate: float | None = None,
    ordered: bool = True,
    channels: Sequence[str] | None = None,
    progress: Callable[[str], None] | None = None,
) -> Separation:
    """Find the independent sources of which the channels are mixtures.

    Parameters
    ----------
    X : (n_samples, n_channels)
        Any real type and memory order. It is never modified.
    n_components
        Keep at most this many principal directions. By default, all that the data span.
    method
        ``"auto"`` or ``"fastica"``.
    contrast
        ``"logcosh"``, ``"gaussian"``, ``"cube"``, ``"skew"``, or an elementwise function that
        takes a 2-D array y and returns the contrast's first two derivatives, ``g(y), g'(y)``.
        As in scikit-learn, the second may be averaged over the last axis.
    algorithm
        Find the sources all at once, or one after another.
    start : (k, k)
        A first guess at `Separation.rotation`.
    tol
        Stop when no entry of the relative gradient is larger. 1e-4 by default.
    max_iter
        The most steps to take, those on subsamples included; in deflation, for each source.
    rate, channels
        The samples a second and the channels' names, which the result keeps.
    ordered
        Whether the rows are a time series. If not, nothing is inferred from their order.
    progress
        Called with a few words whenever the fit moves on.

    Examples
    --------
    >>> import numpy as np
    >>> S = np.random.default_rng(0).laplace(size=(5000, 2))
    >>> X = S @ [[0.8, 0.5], [0.1, 0.4]]
    >>> estimate = separate(X).transform(X)
    >>> bool(np.corrcoef(estimate[:, 0], S[:, 0])[0, 1] > 0.999)
    True
    """
    method = choose_method(method, tuned=contrast is not None or algorithm is not None)
    options = Options.checked(contrast, algorithm, start, tol, max_iter, ordered, progress)
    if rate is not None:
        check_positive(rate, "rate")
    samples = Blocks.of(as_recording(X, n_components, min_channels=2))
    names = as_names(channels, samples.n_channels)

    with own_cores():
        options.progress("Sphering")
        full = sphere(samples)
        principal = full.principal(full.units, n_components)
        sphered = samples.map(project, principal.mean, principal.matrix).cache()
        solution = SOLVERS[method](sphered, options)
        rotation, mixing = arrange(solution.rotation, principal, full.units)
        components = describe(sphered, rotation, mixing, full)

    doubts = solver_findings(solution)
    for doubt in doubts:
        warnings.warn(doubt.message, SeparationWarning, stacklevel=2)
    return Separation(
        mean=principal.mean,
        sphering=principal.matrix,
        rotation=rotation,
        mixing=mixing,
        method=method,
        converged=solution.converged,
        n_iter=solution.n_iter,
        n_samples=samples.n_samples,
        components=components,
        findings=(*rank_findings(full, names), *doubts),
        channels=names,
        rate=None if rate is None else float(rate),
    )
