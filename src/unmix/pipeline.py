"""The front door: screen, sphere, rotate, assess."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from numpy.typing import ArrayLike

from unmix.assessment import Fit, has_failed, improves, levelled, untangles
from unmix.blocks import own_cores
from unmix.errors import SeparationWarning
from unmix.inputs import as_breaks, as_cutoff, as_mask, as_names, as_recording
from unmix.placing import as_blocks
from unmix.screening import (
    Prepared,
    Rows,
    drift_cutoff,
    drift_finding,
    is_sorted,
    prepare,
    sphere_clean,
)
from unmix.separation import Separation
from unmix.solvers import Options, choose_method, solve
from unmix.solvers.contrasts import Contrast


def separate(
    X: ArrayLike,
    n_components: int | float | str | None = None,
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
    memory_limit: float | str | None = None,
    device: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Separation:
    """Find the independent sources of which the channels are mixtures.

    Parameters
    ----------
    X : (n_samples, n_channels)
        Any real type and memory order. It is never modified. A memory map, an HDF5, Zarr or Dask
        array, or a PyTorch or CuPy array is fitted where it is.
    n_components
        How many principal directions to keep: a number, a share of the variance, or the name of a
        criterion of `estimate_dimension`. By default, all that are not a floor of noise.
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
        Stop when no entry of the relative gradient is larger. Each method has a default.
    max_iter
        The most steps to take, those on subsamples included; in deflation, for each source.
    rate
        The samples a second, which the result keeps.
    channels
        The channels' names, which it keeps too. By default, those of a frame's columns.
    highpass
        Fit on a copy with what is slower than this many hertz taken out. Needs `rate`.
    valid : (n_samples,)
        Booleans. Rows marked false stay out of the fit.
    breaks
        Rows that do not follow on from the one before. No filter or lag crosses them.
    ordered
        Whether the rows are a time series. If not, nothing is inferred from their order.
    memory_limit
        Bytes, or a size such as ``"1GB"``. Samples that do not fit in it, or by default in the
        memory that is free, are read again for each pass.
    device
        A PyTorch device, such as ``"cuda"``, on which to fit a NumPy array or a file.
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
    check = partial(as_recording, n_components=n_components, min_channels=2)
    samples = as_blocks(X, check, memory_limit, device)
    if breaks is not None:
        samples = replace(samples, breaks=as_breaks(breaks, samples.n_samples))
    keep = None if valid is None else as_mask(valid, samples.n_samples)
    rows = Rows(samples, keep, as_names(channels, samples.n_channels, X))

    def fit(data: Prepared) -> Fit:
        solution = solve(method, data.sphered, replace(options, ordered=data.ordered))
        options.progress("Assessing")
        return Fit(data, solution)

    with own_cores():
        options.progress("Sphering")
        data = prepare(rows, n_components, ordered, cutoff)
        if ordered and method != "sobi" and not cutoff and is_sorted(data):
            rows = data.rows
            del data  # makes room for the next
            data = sphere_clean(rows, n_components, ordered=False)
        best = fit(data)

        may_filter = data.ordered and not cutoff and start is None
        if may_filter and len(data.slow) and has_failed(best):
            options.progress("Filtering")
            cutoff = drift_cutoff(data.sphered, data.slow)
            rows = data.rows.noting(drift_finding(cutoff, rate))
            other = fit(sphere_clean(rows, n_components, ordered, cutoff))
            best = other if improves(other, best) else best
        if (levels := best.evidence.levels) is not None:
            other = fit(levelled(best.data, levels))
            best = other if untangles(other, best) else best
        result = best.result(method, None if rate is None else float(rate))
    if doubt := best.verdicts.doubt:
        warnings.warn(doubt, SeparationWarning, stacklevel=2)
    return result
