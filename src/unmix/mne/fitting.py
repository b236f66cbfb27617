"""From MNE's recording, through `separate`, to MNE's ICA object."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import mne
import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, Floats, Indices, own_cores
from unmix.errors import InputError
from unmix.files.acquisition import HIGHPASS
from unmix.inputs import as_breaks, as_cutoff, as_mask, check_count, check_positive
from unmix.mne.handover import fill_in, is_faithful, unfitted
from unmix.mne.samples import Samples
from unmix.pipeline import separate
from unmix.screening import Rows
from unmix.sphering import sphere

# Blood flow is slower than the usual high-pass, so recordings of it are not filtered unasked.
SLOW_TYPES = ("hbo", "hbr", "fnirs")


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
    if is_raw := isinstance(inst, mne.io.BaseRaw):
        read = Samples.of_raw(inst, picks, start, stop, reject_by_annotation)
        segment = int(np.ceil(tstep * inst.info["sfreq"]))
    elif start is None and stop is None:
        read, segment = Samples.of_epochs(inst, picks), len(inst.times)
    else:
        raise InputError("start and stop are for Raw. Use the epochs' crop(), or select some.")
    info, valid = read.info, read.valid
    if reject or flat:
        valid = valid & read.within_limits(segment, reject or {}, flat or {})
    X, valid, breaks = read.data.T[::decim], valid[::decim], -(-read.breaks // decim)
    del read
    rate = info["sfreq"] / decim
    hertz = _usual_highpass(info, rate) if highpass == "auto" else highpass

    usable = valid & np.isfinite(X).all(axis=1)
    spread = _spread(X, usable, breaks, as_cutoff(hertz, rate, True))
    ica, first = unfitted(info, noise_cov, spread)
    X, spread = Blocks.of(X).fetch(first).T, first @ spread

    options |= {"method": method, "rate": rate, "highpass": hertz, "valid": valid, "breaks": breaks}
    result = separate(X, n_components, channels=info.ch_names, **options)
    for finding in result.findings:
        mne.utils.logger.info(finding.message)
    if not is_faithful(result, spread):
        span = np.linalg.qr(result.mixing)[0]
        inside = (X - result.mean) @ span @ span.T + result.mean
        result = separate(inside, span.shape[1], **options)

    fill_in(ica, result, spread)
    ica.fit_params = {"method": result.method, "highpass": hertz and float(hertz)}
    ica.current_fit, ica.n_samples_ = "raw" if is_raw else "epochs", int(usable.sum())
    limits = reject or (None if is_raw else inst.reject)
    ica.reject_ = {kind: float(limit) for kind, limit in limits.items()} if limits else None
    return ica


def _usual_highpass(info: Any, rate: float) -> float | None:
    slow = any(kind.startswith(SLOW_TYPES) for kind in info.get_channel_types(unique=True))
    return HIGHPASS if not slow and info["highpass"] < HIGHPASS < rate / 2 else None


def _spread(X: Floats, usable: NDArray[np.bool], breaks: Indices, cutoff: float | None) -> Floats:
    """A factor F of the covariance F Fᵀ of the samples to be fitted."""
    samples = replace(Blocks.of(X), breaks=as_breaks(breaks, len(X)))
    rows = Rows(samples, as_mask(usable, len(X)))
    return sphere(rows.high_passed(cutoff) if cutoff else rows.blocks, rounded=False).inverse
