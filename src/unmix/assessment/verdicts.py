"""A verdict on each component, and findings on the model as a whole."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unmix.assessment.evidence import Evidence, examine
from unmix.assessment.order import arrange
from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.findings import Finding, listing
from unmix.screening import Prepared
from unmix.separation import Component, Separation
from unmix.solvers import Solution
from unmix.solvers.tangles import entanglement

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
# Fits are compared with one another on this many samples.
SAMPLES = 1 << 14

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
class Assessment:
    """A fit, with its components in their final order, and what limits them."""

    data: Prepared
    solution: Solution
    evidence: Evidence
    rotation: Floats
    mixing: Floats
    components: tuple[Component, ...]
    findings: tuple[Finding, ...]
    doubt: str | None  # why the result as a whole should not be trusted, if it should not

    @cached_property
    def tangle(self) -> float:
        """The mean entanglement of the pairs of outputs."""
        pairs = entanglement(self.data.sphered.subsample(SAMPLES).fetch(self.rotation))
        return float(np.triu(pairs, 1).sum() / max(len(pairs) * (len(pairs) - 1) / 2, 1))

    def result(self, method: str, rate: float | None) -> Separation:
        data, solution = self.data, self.solution
        return Separation(
            mean=data.mean,
            sphering=data.kept.matrix,
            rotation=self.rotation,
            mixing=self.mixing,
            eigenvalues=data.eigenvalues,
            method=method,
            converged=solution.converged,
            n_iter=solution.n_iter,
            history=solution.history,
            n_samples=data.rows.everything.n_samples,
            components=self.components,
            findings=(*data.findings, *self.findings),
            channels=data.rows.names,
            rate=rate,
            cutoff=data.cutoff,
        )


def assess(data: Prepared, solution: Solution) -> Assessment:
    sphered, units = data.sphered, data.full.units
    k, n = sphered.n_channels, sphered.n_samples
    rotation, mixing, order = arrange(solution.rotation, data.kept, units)
    evidence = examine(sphered, solution, data.ordered)

    lost = evidence.inseparable[order].any(axis=1)
    tied = (evidence.dependence > DEPENDENT) | (evidence.coherence > COHERENT)
    changed = evidence.change[order].max(axis=1) > CHANGED
    marked = {
        "gaussian": lost & evidence.gaussian[order],
        "dependent": tied[order].any(axis=1),
        "nonstationary": changed | (k <= FEW and changed.mean() > 0.5),
    }
    # One slow output is told from the rest by being slow. Two are not told from each other.
    marked["few_samples"] = (evidence.wandering & (evidence.wandering.sum() > 1))[order] & ~lost
    power = np.where(lost, 1, evidence.leakage.sum(axis=1)[order])
    leakage = 10 * np.log10(np.clip(power, 10 ** (LEAST_DB / 10), 1))
    unfounded = marked["nonstationary"] | marked["few_samples"] | (n < MIN_SAMPLES * k)
    verdicts = np.where(
        unfounded | marked["dependent"] | (leakage > RELIABLE_DB), "weak", "reliable"
    )
    verdicts = np.where(marked["gaussian"], "gaussian", verdicts)
    # Outputs may be slightly correlated, so their variances are scaled to add up to what was kept.
    shares = np.sum((mixing.T / units) ** 2, axis=1)
    kept, total = (np.sum((part.deviation / units) ** 2) for part in (data.kept, data.full))
    shares *= kept / total / shares.sum()
    columns = shares, _excess_kurtosis(sphered, rotation), leakage, verdicts
    components = tuple(map(Component, *(column.tolist() for column in columns)))

    findings = []
    if n < k * max(k, MIN_SAMPLES):
        message = (
            f"{n:,} samples are few for {k} components, whose matrix has {k * k:,} entries. "
            "Record for longer, or ask for fewer components."
        )
        findings.append(Finding("few_samples", message))
        del marked["few_samples"]
    for code, flags in marked.items():
        if flags.any():
            findings.append(
                Finding(code, MESSAGES[code].format(listing(np.flatnonzero(flags).tolist())))
            )
    if not solution.converged:
        message = (
            f"The solver had not converged after {solution.n_iter} steps. Raise max_iter or tol."
        )
        findings.append(Finding("not_converged", message))
    doubt = None if solution.converged else findings[-1].message
    if np.all(unfounded | (leakage > USELESS_DB)) or (k <= FEW and _is_one_group(tied)):
        reasons = " ".join(finding.message for finding in findings) or "More samples would help."
        doubt = f"No component is reliable. {reasons}"
    return Assessment(
        data, solution, evidence, rotation, mixing, components, tuple(findings), doubt
    )


def _is_one_group(tied: NDArray[np.bool]) -> bool:
    """Whether ties link all the outputs. If not, independent groups have still been separated."""
    reached = tied[0]
    while (further := reached | tied[reached].any(axis=0)).sum() > reached.sum():
        reached = further
    return bool(reached.all())


def _excess_kurtosis(sphered: Blocks, rotation: Floats) -> Floats:
    def kernel(v: Array, rows: Array) -> tuple[Array]:
        y = rows @ v
        y *= y
        return (namespace(y).vecdot(y, y),)

    return sphered.mean(kernel, rotation)[0] - 3
