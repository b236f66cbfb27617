"""Sphering by itself, for those who want no rotation."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from unmix.blocks import own_cores
from unmix.dimension import as_count
from unmix.errors import InputError
from unmix.inputs import as_names, as_recording, check_choice
from unmix.placing import as_blocks
from unmix.sphering import Whitening, sphere


def whiten(
    X: ArrayLike,
    kind: Literal["pca", "zca"] = "pca",
    *,
    n_components: int | float | str | None = None,
) -> Whitening:
    """Centre and sphere the channels, at their true rank.

    Parameters
    ----------
    X : (n_samples, n_channels)
        As for `separate`.
    kind
        ``"pca"`` gives an output for each principal axis, strongest first. ``"zca"`` gives one for
        each channel, as close to it as can be. If the rank is short, ZCA still keeps every
        column, and their covariance is a projector. It needs no more channels than samples.
    n_components
        Keep at most this many principal axes, or enough for this share of the variance, or as many
        as this criterion of `estimate_dimension` finds.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((1000, 2)) @ [[3, 1], [1, 1]]
    >>> V = whiten(X, "zca").transform(X)
    >>> np.allclose(V.T @ V / len(V), np.eye(2))
    True
    """
    check_choice(kind, "kind", ("pca", "zca"))
    blocks = as_blocks(X, partial(as_recording, n_components=n_components, min_channels=1))
    n, p = blocks.n_samples, blocks.n_channels
    if kind == "zca" and p > n:
        raise InputError(
            f"ZCA needs a matrix of {p:,} × {p:,} channels, which {n:,} samples cannot determine. "
            'Use kind="pca".'
        )
    with own_cores():
        full, units = sphere(blocks), np.ones(p)
        count = None if n_components is None else as_count(blocks, full, units, n_components)
        pca = replace(full.principal(units, count), channels=as_names(None, p, X))
        if kind == "pca":
            return pca
        axes, triangle = np.linalg.qr(pca.inverse)
        return pca.turned(axes * np.sign(triangle.diagonal()))
