"""`separate`, as a scikit-learn transformer."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from unmix.estimators.validation import as_checked
from unmix.frames import column_names, is_frame
from unmix.inputs import as_samples
from unmix.pipeline import separate
from unmix.placing import outline, place_of


class ICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Independent component analysis by `unmix.separate`, whose parameters these are.

    Rows with missing values stay out of the fit, and their sources are NaN.

    Attributes
    ----------
    separation_ : Separation
        The whole result, with its findings and what is known of each component.
    components_ : (n_components_, n_features_in_)
        The unmixing matrix.
    mixing_ : (n_features_in_, n_components_)
        A column for each source, with its weight in each feature.
    mean_ : (n_features_in_,)
        The features' means.
    n_components_, n_iter_, n_features_in_, feature_names_in_
        As usual in scikit-learn.

    Examples
    --------
    >>> X = np.random.default_rng(0).laplace(size=(5000, 2)) @ [[1, 2, 3], [1, 0, -1]]
    >>> ica = ICA().fit(X)
    >>> ica.transform(X).shape, ica.get_feature_names_out().tolist()
    ((5000, 2), ['ica0', 'ica1'])
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        method: str = "auto",
        contrast: str | Callable[..., Any] | None = None,
        algorithm: Literal["symmetric", "deflation"] | None = None,
        start: ArrayLike | None = None,
        tol: float | None = None,
        max_iter: int = 1000,
        rate: float | None = None,
        highpass: float | None = None,
        ordered: bool = True,
        memory_limit: float | str | None = None,
        device: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.contrast = contrast
        self.algorithm = algorithm
        self.start = start
        self.tol = tol
        self.max_iter = max_iter
        self.rate = rate
        self.highpass = highpass
        self.ordered = ordered
        self.memory_limit = memory_limit
        self.device = device

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        valid: ArrayLike | None = None,
        breaks: ArrayLike | None = None,
    ) -> Self:
        """Separate `X`. `y` is ignored; `valid` and `breaks` are as for `separate`."""
        samples = self._samples(X, reset=True)
        options = {name: getattr(self, name) for name in PARAMETERS}
        result = separate(samples, valid=valid, breaks=breaks, channels=column_names(X), **options)
        self.separation_ = result
        self.components_, self.mixing_, self.mean_ = result.unmixing, result.mixing, result.mean
        self.n_components_ = self._n_features_out = len(result.rotation)
        self.n_iter_ = max(result.n_iter, 1)  # scikit-learn counts the pass that confirms a start
        return self

    def transform(self, X: ArrayLike) -> Any:
        """The sources in `X`, of shape (n_samples, n_components_)."""
        check_is_fitted(self, "separation_")
        return self.separation_.transform(self._samples(X, reset=False))

    def inverse_transform(self, X: ArrayLike) -> Any:
        """The channels that the sources `X` add up to."""
        check_is_fitted(self, "separation_")
        return self.separation_.inverse_transform(X)

    def _samples(self, X: ArrayLike, *, reset: bool) -> Any:
        """Check as scikit-learn does, except that it would drop a mask, not name a column, and
        read a whole file or Dask array."""
        if place_of(X) != "memory":
            self._samples(outline(X)[:1], reset=reset)
            return X
        samples = as_checked(
            as_samples(X) if is_frame(X) or np.ma.isMaskedArray(X) else X,
            ensure_min_features=2 if reset else 1,
            estimator=self,
        )
        validate_data(self, X, reset=reset, skip_check_array=True)
        return samples

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


# Those that `separate` takes: a subclass may add others.
PARAMETERS = tuple(ICA().get_params())
