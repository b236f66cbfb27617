"""The front door: centre, sphere, rotate, assess."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from numpy.typing import ArrayLike

from unmix.assessment import arrange, describe, rank_findings, solver_findings
from unmix.blocks import Blocks, own_cores
from unmix.errors import SeparationWarning
from unmix.filtering import high_pass
from unmix.inputs import as_breaks, as_cutoff, as_mask, as_names, as_recording
from unmix.mapping import project
from unmix.screening import without_missing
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
    highpass: float | None = None,
    ordered: bool = True,
    valid: ArrayLike | None = None,
    breaks: ArrayLike | None = None,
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
        ``"auto"`` learns each source's density. The classic methods are ``"fastica"``,
        ``"infomax"``, ``"kurtosis"``, ``"jade"`` and ``"sobi"``.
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
    highpass
        Fit on a copy with what is slower than this many hertz taken out. Needs `rate`.
    valid : (n_samples,)
        Booleans. Rows marked false stay out of the fit.
    breaks
        Rows that do not follow on from the one before. No filter or lag crosses them.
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
    cutoff = as_cutoff(highpass, rate, ordered)
    samples = Blocks.of(as_recording(X, n_components, min_channels=2))
    names = as_names(channels, samples.n_channels, X)

    with own_cores():
        options.progress("Sphering")
        n_samples = samples.n_samples
        if breaks is not None:
            samples = replace(samples, breaks=as_breaks(breaks, n_samples))
        if valid is not None:
            samples = samples.where(as_mask(valid, n_samples))
        stored, missing = without_missing(samples)
        samples = high_pass(stored, cutoff) if cutoff else stored
        full = sphere(samples, stored)
        mean = stored.mean(lambda x: (stored.xp.sum(x, axis=-1),))[0] if cutoff else full.mean
        principal = full.principal(full.units, n_components)
        sphered = samples.map(project, principal.mean, principal.matrix).cache()
        solution = SOLVERS[method](sphered, options)
        rotation, mixing = arrange(solution.rotation, principal, full.units)
        components = describe(sphered, rotation, mixing, full)

    doubts = solver_findings(solution)
    for doubt in doubts:
        warnings.warn(doubt.message, SeparationWarning, stacklevel=2)
    return Separation(
        mean=mean,
        sphering=principal.matrix,
        rotation=rotation,
        mixing=mixing,
        method=method,
        converged=solution.converged,
        n_iter=solution.n_iter,
        n_samples=n_samples,
        components=components,
        findings=(*missing, *rank_findings(full, names), *doubts),
        channels=names,
        rate=None if rate is None else float(rate),
    )
