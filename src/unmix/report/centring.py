"""A recording as the fit saw it: centred, filtered, and without the rows that it left out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unmix.audio.result import AudioSeparation
from unmix.blocks import Blocks
from unmix.errors import InputError
from unmix.files import Recording
from unmix.files.tape import as_blocks
from unmix.loading import Result
from unmix.report.traces import Traces
from unmix.screening import Rows


def centred(result: Result, recording: Recording, cutoff: float | None) -> Traces:
    samples = replace(as_blocks(recording.data), breaks=np.array(recording.breaks, np.intp))
    mean, used = result.mean[:, None], np.asarray(result.mixing.any(axis=1))
    if not used.all():  # The others may be missing.
        samples = samples.map(lambda x: np.where(used[:, None], x, mean))
    # A model of sound leaves out no row, and takes a missing value for silence.
    is_filters = isinstance(result, AudioSeparation)
    keep = None if is_filters else _fitted_rows(result, recording, samples)
    if is_filters or keep is not None:
        samples = samples.map(lambda x: np.where(np.isfinite(x), x, mean))

    def finish(signals: Blocks) -> Blocks:
        return Rows(signals, keep).high_passed(cutoff) if cutoff else Rows(signals, keep).blocks

    raw, names = samples.map(np.subtract, mean), recording.names
    kept = None if keep is None else np.flatnonzero(keep)
    return Traces(raw, names, ("",) * len(names), raw.n_samples, recording.rate, kept, finish)


def _fitted_rows(result: Result, recording: Recording, samples: Blocks) -> NDArray[np.bool] | None:
    """A mask without the rows that the fit left out, if there are any."""
    complete = samples.map(lambda x: np.isfinite(x).all(axis=0, keepdims=True)).collect(bool)[0]
    if not complete.any():
        raise InputError("Every row has a missing value, so no source is known. Fill them in.")
    good = complete.copy() if recording.valid is None else complete & recording.valid
    # A picture's plain areas are left out of the fit as stuck, but are part of the picture.
    unseen = ("glitches",) if recording.picture else ("glitches", "stuck")
    for finding in result.findings:
        if finding.code in unseen and result.n_samples == len(good):
            good[list(finding.samples)] = False
    keep = good if good.any() else complete
    return None if keep.all() else keep
