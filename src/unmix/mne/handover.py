"""A result, restated as MNE's ICA object.

MNE has no hook for a solver, so the object is filled in. It finds sources as
``unmixing_matrix_ @ pca_components_[:k] @ (projector @ x / pre_whitener_ - pca_mean_)``, and takes
the rows of ``pca_components_`` for an orthonormal basis of all the channels.
"""

from typing import Any

import mne
import numpy as np

from unmix.blocks import Floats, row_lengths
from unmix.separation import Separation

# MNE's form holds a fit if it changes no source by more than this, in standard deviations.
FAITHFUL = 0.01


def unfitted(info: Any, noise_cov: Any, spread: Floats) -> tuple[Any, Floats]:
    """An object for these channels, and the matrix that it applies first: projectors and scales.

    Here and below, `spread` is a factor F of the covariance F Fᵀ of the samples to be fitted.
    """
    ica = mne.preprocessing.ICA(noise_cov=noise_cov)
    ica.info, ica.ch_names = info, info.ch_names
    with mne.use_log_level("warning"):
        ica.pre_whitener_ = _pre_whitener(ica, spread)
        return ica, ica._pre_whiten(np.eye(len(spread)))


def is_faithful(result: Separation, spread: Floats) -> bool:
    """Whether the sources depend only on the part of the data that lies in the span of their maps.

    MNE's form requires it. It fails if channels were weighed unequally to choose what to leave out.
    """
    return bool(
        row_lengths((np.linalg.pinv(result.mixing) - result.unmixing) @ spread).max() < FAITHFUL
    )


def fill_in(ica: Any, result: Separation, spread: Floats) -> None:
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


def _pre_whitener(ica: Any, spread: Floats) -> Floats:
    """The noise's whitener, or else one scale for each type of channel, as ICLabel assumes."""
    if ica.noise_cov is not None:
        whitener, _ = mne.cov.compute_whitener(ica.noise_cov, ica.info, picks=ica.ch_names)
        return np.asarray(whitener)
    variances = row_lengths(ica._do_proj(spread)) ** 2
    types = np.array(ica.info.get_channel_types())
    return np.sqrt([[variances[types == kind].mean() or 1] for kind in types])
