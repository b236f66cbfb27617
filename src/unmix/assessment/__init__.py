"""What a fit found, and how far it can be trusted."""

from unmix.assessment.comparison import has_failed, improves, untangles
from unmix.assessment.fit import Fit
from unmix.assessment.levels import levelled
from unmix.assessment.order import arrange

__all__ = ["Fit", "arrange", "has_failed", "improves", "levelled", "untangles"]
