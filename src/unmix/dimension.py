"""How many directions to keep."""

from unmix.blocks import Blocks
from unmix.findings import Finding
from unmix.sphering import Whitening


def reduce(
    samples: Blocks, full: Whitening, n_components: int | float | str | None, ordered: bool
) -> tuple[Whitening, list[Finding]]:
    """The principal directions in which to look for sources, and what was left out."""
    count = None if n_components is None else int(n_components)
    return full.principal(full.units, count), []
