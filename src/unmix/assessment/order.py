"""Fixing what ICA cannot know: the components' order and signs."""

import numpy as np

from unmix.blocks import Floats, Indices
from unmix.sphering import Whitening, leading_signs


def arrange(rotation: Floats, sphering: Whitening, units: Floats) -> tuple[Floats, Floats, Indices]:
    """The rotation and mixing, in order of variance and with each largest weight positive.

    The last array says which row of the given rotation each component was.
    """
    mixing = sphering.inverse @ np.linalg.inv(rotation)
    weights = mixing / units[:, None]
    order = np.argsort(-np.sum(weights**2, axis=0), kind="stable")
    signs = leading_signs(weights)
    return (signs[:, None] * rotation)[order], (mixing * signs)[:, order], order
