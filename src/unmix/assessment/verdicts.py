"""A verdict on each component, and findings on the model as a whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unmix.assessment.evidence import Evidence
from unmix.blocks import Floats, Indices
from unmix.findings import Finding, listing
from unmix.solvers import Solution

# A correlation of 0.95 with the source is a leakage of -10 dB. This leaves room for bad luck.
RELIABLE_DB = -17
# A result is of no use as a whole if every component leaks more than this.
USELESS_DB = -13
# The least leakage that is reported: float32 passes resolve no less.
LEAST_DB = -140
# With fewer samples than this for each source, a solver finds structure in anything.
MIN_SAMPLES = 20
# Outputs depend on each other if their sizes correlate this much, or they share this much power.
DEPENDENT, COHERENT = 0.035, 0.04
# Among this few outputs, a fault that links them all, or touches most, leaves none to be trusted.
FEW = 8
# The mixing changes if the best matrix moves by this much: a leakage of -14 dB.
CHANGED = 0.2

MESSAGES = {
    "gaussian": "Components {} look like Gaussian noise, so they cannot be identified: any "
    "rotation of them fits as well.",
    "dependent": "Components {} still depend on others. There may be echoes or delays, or more "
    "sources than channels.",
    "few_samples": "Components {} change too slowly to be told apart in so short a recording. "
    "If they are drift, give highpass and rate.",
    "nonstationary": "The mixing of components {} changes during the recording, so no one matrix "
    "fits them. Fit its parts separately.",
}


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What the evidence means. Component i is row ``order[i]`` of the solution."""

    evidence: Evidence
    solution: Solution
    order: Indices
    n_samples: int

    @cached_property
    def leakage_db(self) -> Floats:
        power = np.where(self._lost, 1, self.evidence.leakage.sum(axis=1))[self.order]
        return np.asarray(10 * np.log10(np.clip(power, 10 ** (LEAST_DB / 10), 1)))

    @property
    def words(self) -> NDArray[np.str_]:
        weak = self._unfounded | self._marks["dependent"] | (self.leakage_db > RELIABLE_DB)
        return np.where(self._marks["gaussian"], "gaussian", np.where(weak, "weak", "reliable"))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        k, n, messages = len(self.order), self.n_samples, {}
        if n < k * max(k, MIN_SAMPLES):
            messages["few_samples"] = (
                f"{n:,} samples are few for {k} components, whose matrix has {k * k:,} entries. "
                "Record for longer, or ask for fewer components."
            )
        for code, marked in self._marks.items():
            if numbers := marked.nonzero()[0].tolist():
                messages.setdefault(code, MESSAGES[code].format(listing(numbers)))
        if not self.solution.converged:
            messages["not_converged"] = (
                f"The solver had not converged after {self.solution.n_iter} steps. "
                "Raise max_iter or tol."
            )
        return tuple(Finding(*item) for item in messages.items())

    @cached_property
    def doubt(self) -> str | None:
        """Why the result as a whole should not be trusted, if it should not."""
        useless = self._unfounded | (self.leakage_db > USELESS_DB)
        if useless.all() or (len(self.order) <= FEW and _is_one_group(self._tied)):
            reasons = " ".join(finding.message for finding in self.findings)
            return f"No component is reliable. {reasons or 'More samples would help.'}"
        return None if self.solution.converged else self.findings[-1].message

    @cached_property
    def _marks(self) -> dict[str, NDArray[np.bool]]:
        """For each of the `MESSAGES`, the components that it applies to."""
        evidence = self.evidence
        changed = evidence.change.max(axis=1) > CHANGED
        marks = {
            "gaussian": self._lost & evidence.gaussian,
            "dependent": self._tied.any(axis=1),
            "nonstationary": changed | (len(changed) <= FEW and changed.sum() > len(changed) / 2),
            # One slow output is told from the rest by being slow. Two are not told from each other.
            "few_samples": evidence.wandering & (evidence.wandering.sum() > 1) & ~self._lost,
        }
        return {code: marked[self.order] for code, marked in marks.items()}

    @cached_property
    def _unfounded(self) -> NDArray[np.bool]:
        """The components whose leakage, however low, is no evidence."""
        too_short = self.n_samples < MIN_SAMPLES * len(self.order)
        return self._marks["nonstationary"] | self._marks["few_samples"] | too_short

    @cached_property
    def _lost(self) -> NDArray[np.bool]:
        return np.asarray(self.evidence.inseparable.any(axis=1))

    @cached_property
    def _tied(self) -> NDArray[np.bool]:
        return (self.evidence.dependence > DEPENDENT) | (self.evidence.coherence > COHERENT)


def _is_one_group(tied: NDArray[np.bool]) -> bool:
    """Whether ties link all the outputs. If not, independent groups have still been separated."""
    reached = tied[0]
    while (further := reached | tied[reached].any(axis=0)).sum() > reached.sum():
        reached = further
    return bool(reached.all())
