"""From dirty samples to sphered ones: missing values, glitches, rank, noise and drift."""

from unmix.screening.drift import drift_cutoff, drift_finding, is_ranked, is_sorted
from unmix.screening.missing import without_missing
from unmix.screening.preparation import Prepared, prepare
from unmix.screening.rank import rank_findings
from unmix.screening.rows import Rows

__all__ = [
    "Prepared",
    "Rows",
    "drift_cutoff",
    "drift_finding",
    "is_ranked",
    "is_sorted",
    "prepare",
    "rank_findings",
    "without_missing",
]
