"""scikit-learn transformers: `ICA` over `separate`, and a stand-in for its own `FastICA`."""

from unmix.extras import needing

with needing("sklearn", "A scikit-learn estimator"):
    import sklearn  # noqa: F401

from unmix.estimators.fastica import FastICA
from unmix.estimators.ica import ICA

__all__ = ["ICA", "FastICA"]
