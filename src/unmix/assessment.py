"""Order, sign and description of the components."""

import numpy as np

from unmix.blocks import Array, Blocks, Floats, namespace


def arrange(rotation: Floats, mixing: Floats) -> tuple[Floats, Floats]:
    """Put the components in order of variance, each with its largest weight positive."""
    order = np.argsort(-np.vecdot(mixing, mixing, axis=0), kind="stable")
    signs = np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(len(order))])
    return (signs[:, None] * rotation)[order], (mixing * signs)[:, order]


def excess_kurtosis(sphered: Blocks, rotation: Floats) -> Floats:
    def kernel(v: Array, rows: Array) -> tuple[Array]:
        y = rows @ v
        y *= y
        return (namespace(y).vecdot(y, y),)

    return sphered.mean(kernel, rotation)[0] - 3
