"""Scores for a separation: against a known mixing matrix, against known sources, or with neither.

docs/metrics.md gives the definitions.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix.errors import InputError

__all__ = [
    "amari_error",
    "match",
    "matched_correlation",
    "matched_sir",
    "minimum_distance_index",
    "mutual_information_reduction",
]

Floats = NDArray[np.float64]

# Unit-variance outputs with a direction of less variance than this are linearly dependent: it is
# a few thousand times the rounding error of their covariance.
DEPENDENT_VARIANCE = 1e-12
# A spacing between unit-variance samples is not resolved below this, and its log must be finite.
SMALLEST_SPACING = float(np.finfo(np.float64).eps)
# Vasicek's window of sqrt(n) samples on either side must be shorter than the sample.
FEWEST_ENTROPY_SAMPLES = 5
# Any seed that nobody simulates data with: dither from the data's own stream would depend on them.
DITHER_SEED = 0x6D2F_91C4_A7E3_58B1


def amari_error(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """How far ``unmixing @ mixing`` is from a scaled permutation, from 0 (perfect) to k - 1.

    Over all rows and all columns of ``|unmixing @ mixing|``, sum ``sum / largest - 1``, and divide
    by 2k. The value depends on scale: by convention, sources and outputs have unit variance.

    Parameters
    ----------
    unmixing : array of shape (k, p)
        The estimate, giving outputs of unit variance, as ``Separation.unmixing`` does.
    mixing : array of shape (p, k)
        The truth, for sources of unit variance: pass ``A * S.std(axis=0)`` for any others.
    """
    gains = _gains(unmixing, mixing)
    excess = sum((gains.sum(axis) / gains.max(axis) - 1).sum() for axis in (0, 1))
    return float(excess / (2 * len(gains)))


def minimum_distance_index(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """The minimum distance index of Ilmonen et al. (2010), from 0 (perfect) to 1.

    The least Frobenius distance from the identity to ``unmixing @ mixing`` with its rows reordered
    and rescaled, divided by ``sqrt(k - 1)``.

    Parameters
    ----------
    unmixing : array of shape (k, p)
        The estimate, with rows at any scale.
    mixing : array of shape (p, k)
        The truth, for sources of unit variance.
    """
    gains = _gains(unmixing, mixing)
    power = (gains / gains.max(axis=1, keepdims=True)) ** 2
    shares = power / power.sum(axis=1, keepdims=True)
    # At its best scale, a row's squared distance is the share of its power from other sources.
    shares[np.arange(len(shares)), _best_columns(shares)] = 0
    return float(np.sqrt(shares.sum() / max(len(shares) - 1, 1)))


def match(estimated: ArrayLike, true: ArrayLike) -> NDArray[np.intp]:
    """Give each true source its own estimate, for the largest sum of absolute correlations.

    Parameters
    ----------
    estimated : array of shape (n_samples, n_estimates)
        At least as many columns as `true`.
    true : array of shape (n_samples, n_sources)
        The known sources.

    Returns
    -------
    ndarray of shape (n_sources,)
        Column numbers: ``estimated[:, match(estimated, true)]`` lines up with `true`.
    """
    return _matching(estimated, true)[0]


def matched_correlation(estimated: ArrayLike, true: ArrayLike) -> Floats:
    """The absolute correlation of each true source with the estimate that `match` gives it.

    Parameters
    ----------
    estimated : array of shape (n_samples, n_estimates)
        At least as many columns as `true`.
    true : array of shape (n_samples, n_sources)
        The known sources.

    Returns
    -------
    ndarray of shape (n_sources,)
        From 0 to 1. A constant estimate scores 0.
    """
    _, estimates, sources = _matching(estimated, true)
    correlations: Floats = np.mean(estimates * sources, axis=0)
    return np.abs(correlations).clip(max=1)


def matched_sir(estimated: ArrayLike, true: ArrayLike) -> Floats:
    """The signal-to-interference ratio of each true source in the estimate that `match` gives it.

    Means are removed. The signal is the multiple of the source that best fits the estimate, and
    the interference is all the rest: other sources, known or not, noise and distortion. For a
    correlation r the ratio is ``r**2 / (1 - r**2)``.

    Parameters
    ----------
    estimated : array of shape (n_samples, n_estimates)
        At least as many columns as `true`.
    true : array of shape (n_samples, n_sources)
        The known sources.

    Returns
    -------
    ndarray of shape (n_sources,)
        In dB: about 300 or ``inf`` for a perfect estimate, and ``-inf`` for a constant one.
    """
    _, estimates, sources = _matching(estimated, true)
    gain = np.mean(estimates * sources, axis=0)
    # From the residual, because 1 - r**2 cancels to nothing near 150 dB.
    interference = np.mean((estimates - gain * sources) ** 2, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gain == 0, -np.inf, 10 * np.log10(gain**2 / interference))


def mutual_information_reduction(X: ArrayLike, unmixing: ArrayLike) -> float:
    """How much less information the outputs share than ZCA-sphered channels do, in bits a sample.

    It needs no truth; higher is better. Entropies are Vasicek's estimates. With fewer outputs than
    channels, the baseline is the sphered basis of the outputs' own span that lies closest to k of
    the channels. Coarsely quantised channels are dithered by one step, the same way on every call.

    Parameters
    ----------
    X : array of shape (n_samples, p)
        The recording.
    unmixing : array of shape (k, p)
        With rows at any scale, in any order.
    """
    X, unmixing = _matrix(X, "X"), _matrix(unmixing, "unmixing")
    if X.shape[1] != unmixing.shape[1] or len(X) < FEWEST_ENTROPY_SAMPLES:
        raise InputError(
            f"X must have shape (n_samples, p), with at least {FEWEST_ENTROPY_SAMPLES} samples, "
            f"and unmixing (k, p); got {X.shape} and {unmixing.shape}."
        )
    window = round(len(X) ** 0.5)
    channels = _centred(_dithered(X, window))
    outputs = _standardised(channels @ unmixing.T)
    variances, axes = np.linalg.eigh(outputs.T @ outputs / len(X))
    if variances[0] < DEPENDENT_VARIANCE:
        raise InputError(
            "The outputs are constant or linearly dependent. Give unmixing independent rows, "
            "no more of them than the rank of X."
        )
    baseline = _closest_to_channels(outputs @ (axes / np.sqrt(variances)), channels)
    # The joint entropy of the outputs exceeds that of any sphered basis by this log-determinant.
    log_det = np.log2(variances).sum() / 2
    return float(log_det + _total_entropy(baseline, window) - _total_entropy(outputs, window))


def _matrix(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a 2-D array, with rows of one length.") from error
    if array.ndim != 2 or array.size == 0:
        raise InputError(f"{name} must be a 2-D array that is not empty; got shape {array.shape}.")
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{name} must hold real, finite numbers.")
    return array.astype(np.float64, copy=False)


def _gains(unmixing: ArrayLike, mixing: ArrayLike) -> Floats:
    """How much of each source (column) reaches each output (row)."""
    unmixing, mixing = _matrix(unmixing, "unmixing"), _matrix(mixing, "mixing")
    if unmixing.shape != mixing.T.shape:
        raise InputError(
            f"unmixing and mixing must have shapes (k, p) and (p, k); got {unmixing.shape} and "
            f"{mixing.shape}."
        )
    gains: Floats = np.abs(unmixing @ mixing)
    if not (gains.any(axis=0).all() and gains.any(axis=1).all()):
        raise InputError("unmixing @ mixing has a row or column of zeros, so it has no score.")
    return gains


def _best_columns(scores: Floats) -> NDArray[np.intp]:
    """A different column for each row, with the largest total score."""
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(scores, maximize=True)[1], dtype=np.intp)


def _centred(columns: Floats) -> Floats:
    centred: Floats = columns - columns[0]  # So that a constant column becomes exactly zero.
    centred -= centred.mean(axis=0)
    return centred


def _standardised(columns: Floats) -> Floats:
    """Columns of zero mean and unit variance; a constant one becomes zero."""
    centred = _centred(columns)
    deviation = centred.std(axis=0)
    return centred / np.where(deviation > 0, deviation, 1)


def _matching(estimated: ArrayLike, true: ArrayLike) -> tuple[NDArray[np.intp], Floats, Floats]:
    """The matched column numbers, and those estimates and the sources, both standardised."""
    estimated, true = _matrix(estimated, "estimated"), _matrix(true, "true")
    if len(estimated) != len(true) or not true.shape[1] <= min(estimated.shape):
        raise InputError(
            "estimated and true must have shapes (n_samples, n_estimates) and (n_samples, "
            "n_sources), with no more sources than estimates or samples; got "
            f"{estimated.shape} and {true.shape}."
        )
    estimates, sources = _standardised(estimated), _standardised(true)
    if (constant := np.flatnonzero(~sources.any(axis=0))).size:
        raise InputError(f"Column {constant[0]} of true is constant. Leave it out.")
    order = _best_columns(np.abs(sources.T @ estimates))
    return order, estimates[:, order], sources


def _dithered(X: Floats, window: int) -> Floats:
    """Spread a channel's values over their quantisation step, if one of them fills a window.

    Otherwise an output that follows that channel would have an entropy of minus infinity.
    """
    rng = np.random.default_rng(DITHER_SEED)
    dithered = X.copy()
    for channel in dithered.T:
        levels, counts = np.unique(channel, return_counts=True)
        if len(levels) > 1 and counts.max() > window:
            channel += np.median(np.diff(levels)) * rng.uniform(-0.5, 0.5, len(X))
    return dithered


def _closest_to_channels(sphered: Floats, channels: Floats) -> Floats:
    """Rotate k sphered columns onto the k channels that carry most of them: ZCA, when k = p."""
    from scipy.linalg import qr

    loadings = sphered.T @ channels
    chosen = qr(loadings, mode="r", pivoting=True)[1][: len(loadings)]
    left, _, right = np.linalg.svd(loadings[:, chosen])
    rotation: Floats = left @ right
    return sphered @ rotation


def _total_entropy(columns: Floats, window: int) -> float:
    """The sum of Vasicek's entropy estimates for unit-variance columns, in bits."""
    total = 0.0
    for column in columns.T:
        ordered = np.pad(np.sort(column), window, mode="edge")
        spacings = np.maximum(ordered[2 * window :] - ordered[: -2 * window], SMALLEST_SPACING)
        total += np.log2(spacings * len(column) / (2 * window)).mean()
    return total
