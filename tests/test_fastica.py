import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from signals import mixing, mixture, seeds, standardised
from sklearn.decomposition import FastICA

import unmix
from unmix.metrics import matched_correlation

algorithms = pytest.mark.parametrize("algorithm", ["symmetric", "deflation"])


def fit(X, **options):
    return unmix.separate(X, method="fastica", **options)


def gradient(Y):
    g = np.tanh(Y)
    moments = g.T @ Y / len(Y)
    moments *= np.sign(np.mean(1 - g**2, axis=0) - moments.diagonal())[:, None]
    return np.abs(moments - moments.T).max() / 2


@algorithms
@pytest.mark.parametrize("contrast", ["logcosh", "gaussian", "cube", "skew"])
def test_every_contrast_recovers_sources_that_it_can_see(algorithm, contrast):
    rng = np.random.default_rng(0)
    S = standardised(rng.laplace(size=(40_000, 5)) + 1.5 * rng.exponential(size=(40_000, 5)))
    X = S @ mixing(rng, 5, 5).T
    result = fit(X, contrast=contrast, algorithm=algorithm)
    assert matched_correlation(result.transform(X), S).min() > 0.995
    assert_allclose(result.rotation @ result.rotation.T, np.eye(5), atol=1e-12)


@given(seeds, st.sampled_from([1e-3, 1e-4, 1e-6]), st.sampled_from([2000, 50_000]))
def test_tol_bounds_the_gradient_on_all_the_samples(seed, tol, n_samples):
    X = mixture(seed, 6, n_samples)[0]
    assert gradient(fit(X, tol=tol).transform(X)) <= tol + 1e-7


@pytest.mark.parametrize(("ours", "theirs"), [("logcosh",) * 2, ("gaussian", "exp"), ("cube",) * 2])
def test_the_answer_is_scikit_learns(ours, theirs):
    X = mixture(k=5)[0]
    expected = FastICA(fun=theirs, tol=1e-12, random_state=0).fit_transform(X)
    found = fit(X, contrast=ours, tol=1e-6).transform(X)
    assert matched_correlation(found, expected).min() > 1 - 1e-8


@algorithms
@pytest.mark.parametrize("averaged", [False, True])
def test_a_users_contrast_gives_the_built_in_answer(algorithm, averaged):
    def contrast(y):
        g = np.tanh(y, out=y)
        return g, np.mean(1 - g**2, axis=1) if averaged else 1 - g**2

    X = mixture(n_samples=50_000)[0]
    options = {"algorithm": algorithm, "tol": 1e-6}
    assert_allclose(
        fit(X, contrast=contrast, **options).mixing, fit(X, **options).mixing, atol=1e-4
    )


@pytest.mark.parametrize(
    ("contrast", "cause"),
    [
        (np.tanh, "two arrays"),
        (lambda y: (y * np.nan, y), "not finite"),
        ("tan", "no contrast"),
        (lambda y: (y, y**0), "linear"),
    ],
)
def test_a_bad_contrast_is_named(contrast, cause):
    with pytest.raises(unmix.InputError, match=cause):
        fit(mixture()[0], contrast=contrast)


@algorithms
@pytest.mark.parametrize("draw", ["uniform", "laplace"])
@pytest.mark.parametrize("n_samples", [500, 100_000])
def test_it_leaves_an_exact_saddle(algorithm, draw, n_samples):
    half = getattr(np.random.default_rng(0), draw)(size=(n_samples, 2))
    S = standardised(np.vstack([half, half[:, ::-1]]))  # so the gradient is zero at 45°
    X = S @ np.array([[2.0, 1.0], [1.0, 2.0]])
    for start in (None, np.eye(2)):
        result = fit(X, algorithm=algorithm, start=start)
        assert matched_correlation(result.transform(X), S).min() > 0.99


@algorithms
def test_a_subsample_cannot_leave_it_on_a_faint_ridge(algorithm):
    for seed in range(25, 40):
        S = np.random.default_rng(seed).logistic(size=(100_000, 2))
        X = S @ [[1, 0.6], [0.6, 1]]
        assert matched_correlation(fit(X, algorithm=algorithm).transform(X), S).min() > 0.99


def test_it_converges_in_the_sharp_valley_of_cauchy_sources():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        assert fit(rng.standard_cauchy((100_000, 2)) @ rng.normal(size=(2, 2))).n_iter < 100


@pytest.mark.parametrize("scale", [1e-4, 1e6])
def test_the_scale_of_a_users_contrast_does_not_matter(scale):
    X, _, S = mixture()
    result = fit(X, contrast=lambda y: (scale * np.tanh(y), scale * (1 - np.tanh(y) ** 2)))
    assert matched_correlation(result.transform(X), S).min() > 0.995


def test_an_earlier_answer_as_the_start_is_kept():
    X = mixture(k=6, n_samples=50_000)[0]
    first = fit(X)
    again = fit(X, start=first.rotation)
    assert again.n_iter == 0
    assert_allclose(again.unmixing, first.unmixing, atol=1e-12)


@algorithms
@given(seeds)
def test_gaussian_components_do_not_keep_it_running(algorithm, seed):
    rng = np.random.default_rng(seed)
    S = np.column_stack([mixture(seed, 2, 3000)[2], rng.standard_normal((3000, 8))])
    X = S @ mixing(rng, 10, 10).T
    result = fit(X, algorithm=algorithm)
    assert result.converged
    assert result.n_iter < 200
