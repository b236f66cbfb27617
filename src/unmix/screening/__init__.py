"""From dirty samples to sphered ones: missing values, glitches, rank, noise and drift."""

from unmix.screening.drift import drift_cutoff, drift_finding
from unmix.screening.missing import without_missing
from unmix.screening.preparation import Prepared, prepare, sphere_clean
from unmix.screening.rank import rank_findings
from unmix.screening.rows import Rows
from unmix.screening.sorting import is_sorted

__all__ = [
    "Prepared",
    "Rows",
    "drift_cutoff",
    "drift_finding",
    "is_sorted",
    "prepare",
    "rank_findings",
    "sphere_clean",
    "without_missing",
]
