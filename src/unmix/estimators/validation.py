"""scikit-learn's checks on samples, less what they cost on an array that plainly passes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

FLOATS = [np.float64, np.float32]


def as_checked(X: Any, **rules: Any) -> NDArray[Any]:
    """`X` as `check_array` gives it under these rules, with missing values let through."""
    if type(X) is np.ndarray and X.dtype in FLOATS and X.ndim == 2 and min(X.shape) > 1:
        return X
    return np.asarray(check_array(X, ensure_all_finite=False, **rules))
