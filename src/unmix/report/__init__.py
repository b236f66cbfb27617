"""Pictures of a separation: one self-contained page of HTML, or Matplotlib figures."""

from unmix.report.figures import (
    plot_cleaning,
    plot_components,
    plot_convergence,
    plot_eigenvalues,
    plot_kurtosis_curve,
    plot_stages,
)
from unmix.report.page import write_report

__all__ = [
    "plot_cleaning",
    "plot_components",
    "plot_convergence",
    "plot_eigenvalues",
    "plot_kurtosis_curve",
    "plot_stages",
    "write_report",
]
