"""The rows of the input that a fit uses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unmix.blocks import Blocks, Floats, Indices
from unmix.filtering import high_pass
from unmix.findings import Finding

# The filter closes gaps of up to this share of the cutoff's period, in which drift changes little.
BRIDGE = 0.5
# So many pairs of rows show whether they are sorted, or stand still for long.
N_PAIRS = 128


@dataclass(frozen=True, eq=False)
class Rows:
    """All the input, which rows of it to `keep` if not all, and why the others were left out."""

    everything: Blocks
    keep: NDArray[np.bool] | None = None
    names: tuple[str, ...] | None = None
    findings: tuple[Finding, ...] = ()

    @cached_property
    def blocks(self) -> Blocks:
        return self.everything if self.keep is None else self.everything.where(self.keep)

    @cached_property
    def pairs(self) -> Floats:
        """Pairs of neighbouring samples from all over, one after another."""
        values = self.blocks.subsample(2 * N_PAIRS, N_PAIRS).fetch()
        return values[:, : values.shape[1] // 2 * 2]

    @property
    def repeat(self) -> bool:
        """Whether it is at all common for a row to be the same as the one before."""
        return bool((self.pairs[:, ::2] == self.pairs[:, 1::2]).all(axis=0).any())

    def numbers(self, places: Indices) -> Indices:
        """The input's numbers for the samples at these places in `blocks`."""
        if self.keep is None:
            return places
        dropped = np.flatnonzero(~self.keep)  # a list of those kept could be larger than memory
        return places + np.searchsorted(dropped - np.arange(len(dropped)), places, side="right")

    def high_passed(self, cutoff: float) -> Blocks:
        """`blocks`, filtered across short gaps, but not across long ones or the input's breaks."""
        breaks = self.blocks.breaks
        sides = self.numbers(np.stack([breaks - 1, breaks]))
        stretches = np.searchsorted(self.everything.breaks, sides, side="right")
        wide = (sides[1] - sides[0] > BRIDGE / cutoff + 1) | (stretches[0] != stretches[1])
        return replace(high_pass(replace(self.blocks, breaks=breaks[wide]), cutoff), breaks=breaks)

    def without(self, numbers: Indices) -> "Rows":
        keep = np.ones(self.everything.n_samples, bool) if self.keep is None else self.keep.copy()
        keep[numbers] = False
        return replace(self, keep=keep)

    def noting(self, finding: Finding) -> "Rows":
        """With this finding, in place of any earlier one of its kind."""
        others = (earlier for earlier in self.findings if earlier.code != finding.code)
        return replace(self, findings=(*others, finding))

    def noted(self, code: str) -> Finding:
        """The finding of this kind so far, or an empty one."""
        return next((found for found in self.findings if found.code == code), Finding(code, ""))
