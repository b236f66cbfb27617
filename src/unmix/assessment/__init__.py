"""What a fit found, and how far it can be trusted."""

from unmix.assessment.comparison import has_failed, improves, untangles
from unmix.assessment.levels import levelled
from unmix.assessment.order import arrange
from unmix.assessment.verdicts import Assessment, assess

__all__ = ["Assessment", "arrange", "assess", "has_failed", "improves", "levelled", "untangles"]
