"""`separate` for MNE's recordings, with the result as MNE's own ICA object.

MNE has no hook for a solver, so the object is filled in. It finds sources as
``unmixing_matrix_ @ pca_components_[:k] @ (projector @ x / pre_whitener_ - pca_mean_)``, and takes
the rows of ``pca_components_`` for an orthonormal basis of all the channels.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, Floats, Indices, own_cores, row_lengths
from unmix.errors import InputError
from unmix.extras import needing
from unmix.findings import name_channels
from unmix.inputs import as_breaks, as_cutoff, as_mask, check_choice, check_count, check_positive
from unmix.pipeline import separate
from unmix.screening import Rows
from unmix.screening.missing import complete
from unmix.separation import Separation
from unmix.sphering import sphere

with needing("eeg", "unmix.mne"):
    import mne

    from unmix.files.acquisition import HIGHPASS, marked_spans

# Blood flow is slower than the usual high-pass, so recordings of it are not filtered unasked.
SLOW_TYPES = ("hbo", "hbr", "fnirs")
# MNE's form holds a fit if it changes no source by more than this, in standard deviations.
FAITHFUL = 0.01


@own_cores()
def fit_ica(
    inst: Any,
    n_components: int | float | str | None = None,
    *,
    method: str = "fastica",
    picks: Any = None,
    start: int | float | None = None,
    stop: int | float | None = None,
    decim: int | None = None,
    reject: Mapping[str, float] | None = None,
    flat: Mapping[str, float] | None = None,
    tstep: float = 2.0,
    reject_by_annotation: bool = True,
    noise_cov: Any = None,
    highpass: float | Literal["auto"] | None = "auto",
    **options: Any,
) -> Any:
    """Separate MNE's `Raw` or `Epochs`, and return a fitted `mne.preprocessing.ICA`.

    `picks`, `start`, `stop`, `decim`, `reject`, `flat`, `tstep`, `reject_by_annotation` and
    `noise_cov` are as for MNE's `ICA` and its `fit`. By default, the fit has the data channels that
    are not marked bad, outside the spans annotated as bad. Active projectors are applied first.

    Parameters
    ----------
    inst
        The recording. Its samples are never modified.
    n_components
        As for `unmix.separate`, once each type of channel is brought to one scale.
    method
        Any of `separate`'s. The default is MNE's; ``"auto"`` separates better, and takes longer.
    highpass
        Fit on a copy with what is slower than this many hertz taken out. ``"auto"`` is 1 Hz, unless
        the recording is filtered that far already, or is fNIRS.
    **options
        For `unmix.separate`: `tol`, `max_iter`, `contrast` and so on.

    Examples
    --------
    >>> X = np.random.default_rng(0).laplace(size=(5000, 3)) @ [[2, 1, 0], [1, 2, 1], [0, 1, 2]]
    >>> with mne.use_log_level("warning"):
    ...     raw = mne.io.RawArray(X.T * 1e-5, mne.create_info(3, 250, "eeg"))
    ...     fit_ica(raw).get_sources(raw).ch_names
    ['ICA000', 'ICA001', 'ICA002']
    """
    if not isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
        raise InputError(
            f"fit_ica takes MNE's Raw or Epochs, not {type(inst).__name__}. "
            "For an array, use unmix.separate."
        )
    check_count(decim := 1 if decim is None else decim, "decim")
    check_positive(tstep, "tstep")
    chosen = _choose(inst.info, picks)
    if is_raw := isinstance(inst, mne.io.BaseRaw):
        data, valid, breaks = _read_raw(inst, chosen, start, stop, reject_by_annotation)
        segment = int(np.ceil(tstep * inst.info["sfreq"]))
    elif start is None and stop is None:
        data, valid, breaks = _read_epochs(inst, chosen)
        segment = len(inst.times)
    else:
        raise InputError("start and stop are for Raw. Use the epochs' crop(), or select some.")
    # MNE would spread a channel's missing values over all the others that it takes as fitted.
    if absent := _mostly_missing(data, valid, [inst.ch_names[i] for i in chosen]):
        chosen, data = np.delete(chosen, absent), np.delete(data, absent, axis=0)
    info = mne.pick_info(inst.info, chosen, verbose="error")
    with info._unlock():
        info["comps"] = []
    valid &= _within_limits(data, info, segment, reject or {}, flat or {})
    data, valid, breaks = data[:, ::decim], valid[::decim], -(-breaks // decim)
    rate = info["sfreq"] / decim
    hertz = _usual_highpass(info, rate) if highpass == "auto" else highpass

    ica = mne.preprocessing.ICA(noise_cov=noise_cov)
    ica.info, ica.ch_names = info, info.ch_names
    usable = valid & np.isfinite(data).all(axis=0)
    spread = _spread(data.T, usable, breaks, as_cutoff(hertz, rate, True))
    with mne.use_log_level("warning"):
        ica.pre_whitener_ = _pre_whitener(ica, spread)
        prepare = ica._pre_whiten(np.eye(len(chosen)))
    samples, spread = Blocks.of(data.T).fetch(prepare).T, prepare @ spread
    del data

    options |= {"method": method, "rate": rate, "highpass": hertz, "valid": valid, "breaks": breaks}
    result = separate(samples, n_components, channels=info.ch_names, **options)
    for finding in result.findings:
        mne.utils.logger.info(finding.message)
    if not _is_faithful(result, spread):
        span = np.linalg.qr(result.mixing)[0]
        inside = (samples - result.mean) @ span @ span.T + result.mean
        result = separate(inside, span.shape[1], **options)

    _fill_in(ica, result, spread)
    ica.fit_params = {"method": result.method, "highpass": hertz and float(hertz)}
    ica.current_fit, ica.n_samples_ = "raw" if is_raw else "epochs", int(usable.sum())
    limits = reject or (None if is_raw else inst.reject)
    ica.reject_ = {kind: float(limit) for kind, limit in limits.items()} if limits else None
    return ica


def _choose(info: Any, picks: Any) -> Indices:
    """The channels to fit, in the recording's order: MNE's ``apply`` assumes no other."""
    try:
        stub = mne.io.RawArray(np.zeros((info["nchan"], 1)), info, verbose="error")
        stub.pick("data" if picks is None else picks, exclude="bads", verbose="error")
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"No channels to fit: {error}. Give picks, or set the channels' types."
        ) from error
    types = zip(stub.ch_names, stub.get_channel_types(), strict=True)
    names = {name for name, kind in types if kind not in ("ref_meg", "stim")}
    if len(names) < 2:
        raise InputError("Separation needs at least two good channels of signals. Pick more.")
    return np.flatnonzero([name in names for name in info.ch_names])


def _read_raw(
    raw: Any, chosen: Indices, start: float | None, stop: float | None, by_annotation: bool
) -> tuple[Floats, NDArray[np.bool], Indices]:
    """Samples of (n_channels, n_samples), which of them are valid, and where the breaks are."""
    start, stop = (
        int(raw.time_as_index(edge)[0]) if isinstance(edge, float | np.floating) else edge
        for edge in (start, stop)
    )
    rows = range(raw.n_times)[start:stop]
    if not rows:
        raise InputError("There are no samples from start to stop. Seconds must be floats.")
    marks = raw.annotations.copy()
    marks.onset -= raw.first_time
    valid, breaks = marked_spans(marks, raw.info["sfreq"], raw.n_times)
    return (
        raw.get_data(chosen, rows.start, rows.stop),
        valid[rows.start : rows.stop] | (not by_annotation),
        np.array([row - rows.start for row in breaks if row in rows], np.intp),
    )


def _read_epochs(epochs: Any, chosen: Indices) -> tuple[Floats, NDArray[np.bool], Indices]:
    """As `_read_raw`, with the epochs end to end."""
    pieces = epochs.get_data(chosen) if len(epochs.events) else ()
    if not len(pieces):
        raise InputError("Every epoch was dropped. See their drop_log, and reject fewer.")
    data = np.hstack(pieces)
    return data, np.ones(data.shape[1], bool), np.arange(len(pieces)) * len(epochs.times)


def _mostly_missing(data: Floats, valid: NDArray[np.bool], names: list[str]) -> tuple[int, ...]:
    """The rows of `data` that `separate` would leave out for their gaps."""
    if np.isfinite(data.sum()):
        return ()
    rows = Rows(Blocks.of(data.T), as_mask(valid, len(valid)), tuple(names))
    if absent := complete(rows).noted("missing").channels:
        mne.utils.logger.info(f"Left out because mostly missing: {name_channels(absent, names)}.")
    return absent


def _within_limits(
    data: Floats, info: Any, segment: int, reject: Mapping[str, float], flat: Mapping[str, float]
) -> NDArray[np.bool]:
    """The samples of those segments in which no channel's range is too large or too small."""
    starts = np.arange(0, data.shape[1], segment)
    good = np.ones(len(starts), bool)
    if reject or flat:
        ranges = np.fmax.reduceat(data, starts, axis=1) - np.fmin.reduceat(data, starts, axis=1)
        by_type = mne.channel_indices_by_type(info)
        for kind in {*reject, *flat}:
            check_choice(kind, "channel type", by_type)
            own = ranges[by_type[kind]]
            good &= ((own <= reject.get(kind, np.inf)) & (own >= flat.get(kind, 0))).all(axis=0)
        if not good.any():
            raise InputError("reject and flat leave nothing to fit. They are in volts and teslas.")
    return np.repeat(good, segment)[: data.shape[1]]


def _usual_highpass(info: Any, rate: float) -> float | None:
    slow = any(kind.startswith(SLOW_TYPES) for kind in info.get_channel_types(unique=True))
    return HIGHPASS if not slow and info["highpass"] < HIGHPASS < rate / 2 else None


def _spread(X: Floats, usable: NDArray[np.bool], breaks: Indices, cutoff: float | None) -> Floats:
    """A factor F of the covariance F Fᵀ of the samples to be fitted."""
    samples = replace(Blocks.of(X), breaks=as_breaks(breaks, len(X)))
    rows = Rows(samples, as_mask(usable, len(X)))
    return sphere(rows.high_passed(cutoff) if cutoff else rows.blocks, rounded=False).inverse


def _pre_whitener(ica: Any, spread: Floats) -> Floats:
    """The noise's whitener, or else one scale for each type of channel, as ICLabel assumes."""
    if ica.noise_cov is not None:
        whitener, _ = mne.cov.compute_whitener(ica.noise_cov, ica.info, picks=ica.ch_names)
        return np.asarray(whitener)
    variances = row_lengths(ica._do_proj(spread)) ** 2
    types = np.array(ica.info.get_channel_types())
    return np.sqrt([[variances[types == kind].mean() or 1] for kind in types])


def _is_faithful(result: Separation, spread: Floats) -> bool:
    """Whether the sources depend only on the part of the data that lies in the span of their maps.

    MNE's form requires it. It fails if channels were weighed unequally to choose what to leave out.
    """
    return bool(
        row_lengths((np.linalg.pinv(result.mixing) - result.unmixing) @ spread).max() < FAITHFUL
    )


def _fill_in(ica: Any, result: Separation, spread: Floats) -> None:
    """Restate the result on principal axes: those that were fitted, and then all the rest."""
    k = len(result.rotation)
    axes, deviations, _ = np.linalg.svd(result.mixing @ result.rotation)
    fitted, rest = axes[:, :k], axes[:, k:]
    residue = rest.T @ spread
    variances, turn = np.linalg.eigh(residue @ residue.T)

    ica.pca_mean_ = result.mean
    ica.pca_components_ = np.hstack([fitted, rest @ turn[:, ::-1]]).T
    ica.pca_explained_variance_ = np.concatenate([deviations**2, variances[::-1].clip(0)])
    ica.mixing_matrix_ = fitted.T @ result.mixing
    ica.unmixing_matrix_ = np.linalg.inv(ica.mixing_matrix_)
    ica.n_components = k if k > 1 else None  # read_ica refuses a request for 1
    ica.n_components_ = k
    ica.method, ica.n_iter_ = "unmix", result.n_iter
    ica._update_ica_names()
