"""Where samples live, and how a pass over them runs."""

from unmix.blocks.arrays import Array, Floats, Indices, namespace, to_host
from unmix.blocks.passes import Blocks
from unmix.blocks.threads import own_cores

__all__ = ["Array", "Blocks", "Floats", "Indices", "namespace", "own_cores", "to_host"]
