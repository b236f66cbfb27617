"""Where samples live, and how a pass over them runs."""

from unmix.blocks.arrays import Array, Floats, Indices, namespace, row_lengths, to_host, unit_rows
from unmix.blocks.passes import Blocks
from unmix.blocks.threads import own_cores

__all__ = [
    "Array",
    "Blocks",
    "Floats",
    "Indices",
    "namespace",
    "own_cores",
    "row_lengths",
    "to_host",
    "unit_rows",
]
