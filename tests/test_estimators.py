"""The scikit-learn classes, against scikit-learn's own checks and its own FastICA."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from signals import codes, mixture
from sklearn import decomposition
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import unmix
from unmix import ICA, FastICA

X, A, S = mixture(k=4, n_samples=3000)
X = X + np.array([5, -3, 0, 100])
FRAME = pd.DataFrame(X, columns=list("abcd"))
both = pytest.mark.parametrize("estimator", [ICA, FastICA])
# scikit-learn's checks fit a few rows of noise.
on_noise = pytest.mark.filterwarnings("ignore::unmix.SeparationWarning", "ignore::UserWarning")


def covariance(columns):
    return np.cov(columns.T, bias=True)


def worst_match(found, truth):
    """The least, over the true sources, of the best correlation with one that was found."""
    k = truth.shape[1]
    return np.abs(np.corrcoef(truth.T, found.T)[:k, k:]).max(axis=1).min()


@both
@on_noise
def test_scikit_learns_checks_pass(estimator):
    estimator_checks.check_estimator(estimator())


@both
@on_noise
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_frames_pass(estimator, check):
    getattr(estimator_checks, check)(estimator.__name__, estimator())


@both
def test_a_pipeline_is_cloned_fitted_pickled_and_inverted(estimator):
    pipeline = clone(make_pipeline(StandardScaler(), estimator()).set_output(transform="pandas"))
    sources = pickle.loads(pickle.dumps(pipeline.fit(FRAME))).transform(FRAME)
    assert list(sources) == [f"{estimator.__name__.lower()}{i}" for i in range(4)]
    assert worst_match(sources.to_numpy(), S) > 0.99
    assert_allclose(pipeline.inverse_transform(sources), X, atol=1e-9)


@pytest.mark.parametrize(
    ("library", "name", "extra"),
    [("sklearn", "ICA", "sklearn"), ("sklearn", "FastICA", "sklearn"), ("mne", "mne", "eeg")],
)
def test_without_the_extra_the_error_gives_the_command(library, name, extra):
    script = f"import sys; sys.modules['{library}'] = None; from unmix import {name}"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    message = error.splitlines()[-1]
    assert message.startswith("ImportError")
    assert "pip install" in message
    assert message.endswith(f'[{extra}]"')
    assert '"unmix[' not in message


# ICA


def test_ica_is_separate():
    options = {"n_components": 3, "method": "fastica", "rate": 100, "highpass": 1}
    rows = {"valid": np.arange(len(X)) > 100, "breaks": [500]}
    ica, result = ICA(**options).fit(X, **rows), unmix.separate(X, **options, **rows)
    assert_array_equal(ica.components_, result.unmixing)
    assert_array_equal(ica.mixing_, result.mixing)
    assert_array_equal(ica.transform(X), result.transform(X))
    assert ica.n_components_ == 3


def test_ica_leaves_out_missing_and_masked_cells():
    hidden = np.zeros(X.shape, bool)
    hidden[7, 1] = True
    for given in (FRAME.mask(hidden).astype("Float64"), np.ma.array(X, mask=hidden)):
        ica = ICA()
        assert np.flatnonzero(np.isnan(ica.fit_transform(given)).any(axis=1)).tolist() == [7]
        assert "missing" in codes(ica.separation_)


def test_ica_names_columns():
    assert ICA().fit(FRAME).separation_.channels == tuple("abcd")
    with pytest.raises(ValueError, match="label"):
        ICA().fit(FRAME.assign(label="x"))


# FastICA


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("method", ["transform", "inverse_transform"])
def test_fastica_refuses_what_is_not_finite_even_in_a_feature_of_no_weight(method, value, cause):
    given = np.column_stack([X, np.ones(len(X))])
    fitted = FastICA(4).fit(given)
    given = given if method == "transform" else fitted.transform(given)
    given[7, -1] = value
    with pytest.raises(ValueError, match=cause):
        getattr(fitted, method)(given)


def cubic(x, gain):
    return gain * x**3, (3 * gain * x**2).mean(axis=-1)


@pytest.mark.parametrize("algorithm", ["parallel", "deflation"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_components": 3},
        {"whiten": "arbitrary-variance"},
        {"whiten": False},
        {"fun": "exp"},
        {"fun": "cube"},
        {"fun_args": {"alpha": 2}},
        {"fun": cubic, "fun_args": {"gain": 2}},
    ],
    ids=str,
)
def test_from_one_start_fastica_reaches_scikit_learns_answer(algorithm, options):
    given = unmix.whiten(X).transform(X) if options.get("whiten") is False else X
    rough = decomposition.FastICA(algorithm=algorithm, random_state=0, **options).fit(given)
    start = rough.components_ @ np.linalg.pinv(getattr(rough, "whitening_", np.eye(4)))
    options = options | {"algorithm": algorithm, "w_init": start, "tol": 1e-12}
    ours, theirs = FastICA(**options).fit(given), decomposition.FastICA(**options).fit(given)

    public = [name for name in vars(theirs) if not name.startswith("_")]
    assert sorted(vars(ours)) == sorted(public)
    signs = np.sign(np.sum(ours.mixing_ * theirs.mixing_, axis=0))
    for own, expected in [
        (ours.mixing_ * signs, theirs.mixing_),
        (ours.transform(given) * signs, theirs.transform(given)),
        *((getattr(ours, a, 0), getattr(theirs, a, 0)) for a in ("mean_", "whitening_")),
    ]:
        assert_allclose(own, expected, atol=1e-4 * np.abs(expected).max())


def wide():
    return np.random.default_rng(0).laplace(size=(60, 500))


def ill_conditioned():
    return S @ np.diag([1, 1e-2, 1e-4, 1e-6]) @ A


def glitched():
    return np.vstack([X, [1e4, 0, 0, 0]])


def with_noise_floor():
    noise = np.random.default_rng(0).standard_normal((len(S), 8))
    return mixture(k=2, n_samples=len(S), n_channels=8)[0] + 0.01 * noise


def with_rounding_floor():
    return np.round(100 * mixture(k=2, n_channels=3)[0]).astype(np.int16)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("make", "n_components"),
    [(wide, 10)]
    + [(make, None) for make in (ill_conditioned, glitched, with_noise_floor, with_rounding_floor)],
)
def test_fastica_gives_every_component_white_on_all_rows(make, n_components):
    given = make()
    fitted = FastICA(n_components, random_state=0)
    sources = fitted.fit_transform(given)
    assert_allclose(sources.mean(axis=0), 0, atol=1e-8)
    assert_allclose(covariance(sources), np.eye(n_components or given.shape[1]), atol=1e-8)
    inverse = np.linalg.pinv(fitted.components_)
    assert_allclose(fitted.mixing_, inverse, atol=1e-7 * np.abs(inverse).max())


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_at_short_rank_fastica_gives_only_real_components(kind):
    given, _, truth = mixture(k=3, n_channels=5)
    given = (given + 1000).astype(kind)
    with pytest.warns(UserWarning, match="only 3 components"):
        fitted = FastICA(random_state=0).fit(given)
    assert worst_match(fitted.transform(given), truth) > 0.99
    assert_allclose(fitted.mixing_, np.linalg.pinv(fitted.components_), atol=1e-4)
    assert_allclose(fitted.inverse_transform(fitted.transform(given)), given, atol=1e-3)


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (np.column_stack([np.zeros(len(X)), X]), {"n_components": 4}),
        (X * 1e-13, {"whiten_solver": "eigh"}),
    ],
    ids=["constant first feature", "teslas"],
)
def test_fastica_separates_where_scikit_learn_does_not(given, options):
    assert worst_match(FastICA(random_state=0, **options).fit_transform(given), S) > 0.99


def test_scikit_learns_example_runs_without_a_warning():
    with warnings.catch_warnings(action="error"):
        sources = FastICA(7, random_state=0).fit_transform(load_digits().data)
    assert_allclose(covariance(sources), np.eye(7), atol=1e-9)


def test_fastica_keeps_float32():
    fitted = FastICA(random_state=0).fit(X.astype(np.float32))
    for name in ("components_", "mixing_", "mean_", "whitening_"):
        assert getattr(fitted, name).dtype == np.float32
    assert fitted.transform(X).dtype == np.float64
    assert FastICA().fit(X).transform(X.astype(np.float32)).dtype == np.float64


def test_a_seed_repeats_a_fit_and_other_seeds_give_the_same_order_and_signs():
    first, again, other = (FastICA(random_state=seed).fit_transform(X) for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert 0 < np.abs(first - other).max() < 0.02


def test_a_warm_start_takes_one_iteration():
    fitted = FastICA(random_state=0, tol=1e-6).fit(X)
    again = FastICA(w_init=fitted.components_ @ np.linalg.inv(fitted.whitening_)).fit(X)
    assert again.n_iter_ == 1
    assert_allclose(again.components_, fitted.components_, atol=1e-9)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-8])
def test_tol_is_met_in_scikit_learns_sense(tol):
    fitted = FastICA(random_state=0, tol=tol).fit(X)
    start = fitted.components_ @ np.linalg.inv(fitted.whitening_)
    assert decomposition.FastICA(w_init=start, tol=tol).fit(X).n_iter_ == 1


@pytest.mark.parametrize("algorithm", ["parallel", "deflation"])
def test_running_out_of_iterations_warns_as_scikit_learn_does(algorithm):
    with pytest.warns(ConvergenceWarning, match="FastICA did not converge") as caught:
        fitted = FastICA(algorithm=algorithm, max_iter=2, tol=0, random_state=0).fit(X)
    assert fitted.n_iter_ == 2
    assert caught[0].filename == __file__


def test_n_components_that_cannot_be_used_warns():
    with pytest.warns(UserWarning, match="too large: it will be set to 4"):
        assert FastICA(9).fit(X).components_.shape == (4, 4)
    with pytest.warns(UserWarning, match="Ignoring n_components"):
        assert FastICA(1, whiten=False).fit(S).components_.shape == (4, 4)


def test_a_function_for_one_output_works_in_deflation():
    def cube(x):
        return x**3, 3 * (x @ x) / len(x)

    fitted = FastICA(fun=cube, algorithm="deflation", random_state=0)
    assert worst_match(fitted.fit_transform(X), S) > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fun_args": {"alpha": 0}}, r"alpha must be in \[1,2\]"),
        ({"w_init": np.eye(5)}, r"w_init has invalid shape.+should be \(4, 4\)"),
        ({"w_init": np.full((4, 4), np.nan)}, "w_init contains NaN"),
        ({"fun": np.tanh}, "two arrays"),
        ({"whiten": True}, "'whiten' parameter"),
    ],
)
def test_bad_parameters_are_value_errors(options, message):
    with pytest.raises(ValueError, match=message):
        FastICA(**options).fit(X)


def test_the_input_is_never_overwritten():
    given = X.copy()
    FastICA().fit(given).transform(given, copy=False)
    assert_array_equal(given, X)
