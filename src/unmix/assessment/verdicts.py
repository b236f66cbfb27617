"""A verdict on each component, and findings on the model as a whole."""

from dataclasses import dataclass

import numpy as np

from unmix.assessment.evidence import Evidence, examine
from unmix.assessment.order import arrange
from unmix.blocks import Array, Blocks, Floats, namespace
from unmix.findings import Finding, listing
from unmix.screening import Prepared
from unmix.separation import Component, Separation
from unmix.solvers import Solution

# A correlation of 0.95 with the source is a leakage of -10 dB. This leaves room for bad luck.
RELIABLE_DB = -17
# The least leakage that is reported: float32 passes resolve no less.
LEAST_DB = -140
# With fewer samples than this for each source, a solver finds structure in anything.
MIN_SAMPLES = 20
# Outputs depend on each other if their sizes correlate this much.
DEPENDENT = 0.08
# The mixing changes if the best matrix moves by this much: a leakage of -14 dB.
CHANGED = 0.2

MESSAGES = {
    "gaussian": "Components {} look like Gaussian noise, so they cannot be identified: any "
    "rotation of them fits as well.",
    "dependent": "Components {} still depend on others. There may be echoes or delays, or more "
    "sources than channels.",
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

    @property
    def doubt(self) -> str | None:
        """Why the result as a whole should not be trusted, if it should not."""
        reasons = " ".join(finding.message for finding in self.findings)
        if not any(component.verdict == "reliable" for component in self.components):
            return f"No component is reliable. {reasons or 'The samples are too few to tell them apart.'}"
        return None if self.solution.converged else self.findings[-1].message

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
        )


def assess(data: Prepared, solution: Solution, ordered: bool) -> Assessment:
    sphered, units = data.sphered, data.full.units
    k, n = sphered.n_channels, sphered.n_samples
    rotation, mixing, order = arrange(solution.rotation, data.kept, units)
    evidence = examine(sphered, solution, ordered)

    lost = evidence.inseparable.any(axis=1)[order]
    marked = {
        "gaussian": lost & evidence.gaussian[order],
        "dependent": (evidence.dependence.max(axis=1) > DEPENDENT)[order],
        "nonstationary": (evidence.change.max(axis=1) > CHANGED)[order],
    }
    power = np.where(lost, 1, evidence.leakage.sum(axis=1)[order])
    leakage = 10 * np.log10(np.clip(power, 10 ** (LEAST_DB / 10), 1))
    weak = (leakage > RELIABLE_DB) | marked["dependent"] | marked["nonstationary"]
    verdicts = np.where(weak | (n < MIN_SAMPLES * k), "weak", "reliable")
    verdicts = np.where(marked["gaussian"], "gaussian", verdicts)
    shares = np.sum((mixing.T / units) ** 2, axis=1) / np.sum((data.full.deviation / units) ** 2)
    columns = shares, _excess_kurtosis(sphered, rotation), leakage, verdicts
    components = tuple(map(Component, *(column.tolist() for column in columns)))

    findings = []
    if n < k * max(k, MIN_SAMPLES):
        message = (
            f"{n:,} samples are few for {k} components, whose matrix has {k * k:,} entries. "
            "Record for longer, or ask for fewer components."
        )
        findings.append(Finding("few_samples", message))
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
    return Assessment(data, solution, evidence, rotation, mixing, components, tuple(findings))


def _excess_kurtosis(sphered: Blocks, rotation: Floats) -> Floats:
    def kernel(v: Array, rows: Array) -> tuple[Array]:
        y = rows @ v
        y *= y
        return (namespace(y).vecdot(y, y),)

    return sphered.mean(kernel, rotation)[0] - 3
