"""scikit-learn's FastICA over unmix's engine.

It is built on the layers under `separate`, which screens rows and directions as scikit-learn does
not. The parameters, their checks, the tags and the feature names are inherited.
"""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from unmix.assessment import arrange
from unmix.blocks import Array, Blocks, Floats, own_cores, unit_rows
from unmix.errors import InputError
from unmix.estimators.validation import FLOATS, as_checked
from unmix.estimators.whitening import principal_axes
from unmix.inputs import as_samples
from unmix.mapping import apply, project, restore
from unmix.solvers import Options, fastica
from unmix.solvers.contrasts import Contrast, find_contrast, logcosh
from unmix.solvers.interface import MIN_TOL
from unmix.solvers.rotations import nearest_rotation
from unmix.sphering import Whitening

# scikit-learn's tol bounds 1 - cos of a step, and a step is the gradient over the curvature. This
# times √tol is a gradient that meets it for all but Gaussian pairs, and maps default to default.
GRADIENT_PER_ROOT_TOL = 0.01
# In scikit-learn's words, which users filter on.
NOT_CONVERGED = (
    "FastICA did not converge. Consider increasing tolerance or the maximum number of iterations."
)


class FastICA(decomposition.FastICA):  # type: ignore[misc]
    """A faster stand-in for `sklearn.decomposition.FastICA`.

    It has the same parameters, attributes, methods and warnings. Unless `w_init` is given,
    components are in order of variance, each with its largest weight positive. Data of short rank
    give only as many as they span. `whiten_solver` and `copy` change nothing: whitening is always
    done in float64, and `X` is never overwritten.

    Examples
    --------
    >>> X = np.random.default_rng(0).laplace(size=(5000, 2)) @ [[1, 2], [1, 0]]
    >>> S = FastICA(random_state=0).fit_transform(X)
    >>> np.allclose(S.T @ S / len(S), np.eye(2))
    True
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the model to `X`, of shape (n_samples, n_features). `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray[Any]:
        """Fit the model to `X`, and return its sources. `y` is ignored."""
        return self._mapped(project, self._fit(X), self.components_)

    def transform(self, X: ArrayLike, copy: bool = True) -> NDArray[Any]:
        """The sources in `X`, of shape (n_samples, n_components)."""
        check_is_fitted(self, "components_")
        samples = as_checked(X, dtype=FLOATS, estimator=self, input_name="X")
        validate_data(self, X, reset=False, skip_check_array=True)
        return self._mapped(project, samples, self.components_)

    def inverse_transform(self, X: ArrayLike, copy: bool = True) -> NDArray[Any]:
        """The features that the sources `X` add up to."""
        check_is_fitted(self, "components_")
        return self._mapped(restore, as_checked(X, dtype=FLOATS), self.mixing_)

    def _mapped(self, function: Any, X: NDArray[Any], matrix: Floats) -> NDArray[Any]:
        mean = self.mean_ if self.whiten else np.zeros(self.n_features_in_)
        samples = X.astype(np.result_type(X, matrix), copy=False)
        outputs: NDArray[Any] = apply(function, samples, "X", matrix.shape[1], mean, matrix)
        if not np.isfinite(outputs[:, 0]).all():  # any such value reaches every output of its row
            assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
        return outputs

    def _fit(self, X: ArrayLike) -> NDArray[Any]:
        """Set the attributes, and return the checked samples."""
        self._validate_params()
        samples: NDArray[Any] = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2)
        (n, p), contrast = samples.shape, self._contrast()
        asked = self._count_components(n, p)
        with own_cores():
            if self.whiten:
                principal = principal_axes(samples, asked)
            else:
                principal = Whitening(np.zeros(p), np.eye(p), np.eye(p), np.ones(p))
            if (k := len(principal.matrix)) < asked:
                _warn(f"There are some small singular values: the data give only {k} components.")
            rotation = self._rotate(samples, principal, self._start(asked, k), contrast)
            mixing: Floats = principal.inverse @ rotation.T
            if self.whiten and self.w_init is None:
                rotation, mixing, _ = arrange(rotation, principal, np.ones(p))

        # scikit-learn's whitening, and its sources of "arbitrary" variance, have unit length.
        scale = n**-0.5 if self.whiten == "arbitrary-variance" else 1
        self.components_ = (scale * rotation @ principal.matrix).astype(samples.dtype)
        self.mixing_ = (mixing / scale).astype(samples.dtype)
        self.mean_ = principal.mean.astype(samples.dtype)
        self.whitening_ = (principal.matrix * n**-0.5).astype(samples.dtype)
        if not self.whiten:
            del self.mean_, self.whitening_
        return samples

    def _count_components(self, n_samples: int, n_features: int) -> int:
        if not self.whiten:
            if self.n_components is not None:
                _warn("Ignoring n_components with whiten=False.", 5)
            return n_features
        most = min(n_samples, n_features)
        if (self.n_components or most) > most:
            _warn(f"n_components is too large: it will be set to {most}", 5)
        return min(self.n_components or most, most)

    def _contrast(self) -> Contrast:
        arguments = self.fun_args or {}
        if callable(self.fun):
            function = partial(self.fun, **arguments)
            by_row = self.algorithm == "deflation"
            return find_contrast(partial(_row_by_row, function) if by_row else function)
        alpha = arguments.get("alpha", 1)
        if not 1 <= alpha <= 2:
            raise InputError(f"alpha must be in [1,2], not {alpha}.")
        if self.fun == "logcosh" and alpha != 1:
            return partial(_steep_logcosh, float(alpha))
        return find_contrast(self.fun)

    def _start(self, asked: int, k: int) -> Floats:
        """The first rotation of `k` axes, from `w_init` or scikit-learn's random draw."""
        if self.w_init is None:
            start = check_random_state(self.random_state).normal(size=(k, k))
        elif np.shape(self.w_init) in ((asked, asked), (k, k)):
            start = check_array(as_samples(self.w_init, "w_init"), input_name="w_init")[:k, :k]
        else:
            raise InputError(f"w_init has invalid shape -- should be {(asked, asked)}")
        if self.algorithm == "parallel":
            return nearest_rotation(start.astype(np.float64))
        return np.linalg.qr(start.T.astype(np.float64))[0].T

    def _rotate(
        self, X: NDArray[Any], principal: Whitening, start: Floats, contrast: Contrast
    ) -> Floats:
        """Solve, count the steps, and warn if scikit-learn's own test is not met."""
        sphered = Blocks.of(X).map(project, principal.mean, start @ principal.matrix).cache()
        options = Options(
            contrast=contrast,
            deflation=self.algorithm == "deflation",
            # A start that is named costs a pass, to see whether it is an answer already.
            start=None if self.w_init is None else np.eye(len(start)),
            tol=max(GRADIENT_PER_ROOT_TOL * self.tol**0.5, MIN_TOL),
            max_iter=self.max_iter,
        )
        solution = fastica.solve(sphered, options)
        self.n_iter_ = max(solution.n_iter, 1)  # scikit-learn counts the pass that confirms a start
        if not solution.converged and _next_step(sphered, solution.rotation, options) >= self.tol:
            _warn(NOT_CONVERGED, 5, ConvergenceWarning)
        return solution.rotation @ start


def _next_step(sphered: Blocks, rotation: Floats, options: Options) -> float:
    """1 - cos of the largest turn that the fixed-point rule would make from here."""

    def kernel(v: Array, rows: Array) -> tuple[Array, Array]:
        y = rows @ v
        g, slope = options.contrast(y)
        return g @ y.mT, slope

    products, slope = sphered.mean(kernel, rotation)
    update = products - np.diag(slope)
    turn = unit_rows(np.triu(update)) if options.deflation else nearest_rotation(update)
    return float(1 - np.abs(turn.diagonal()).min())


def _steep_logcosh(alpha: float, y: Array) -> tuple[Array, Array]:
    g, slope = logcosh(alpha * y)
    return g, alpha * slope


def _row_by_row(function: Contrast, rows: Array) -> tuple[Array, Array]:
    """In deflation, scikit-learn gives a user's function one output at a time."""
    pairs = [(g, np.mean(slope)) for g, slope in map(function, rows)]
    return np.array([g for g, _ in pairs]), np.array([slope for _, slope in pairs])


def _warn(message: str, stacklevel: int = 4, category: type[Warning] = UserWarning) -> None:
    warnings.warn(message, category, stacklevel=stacklevel)
