import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from signals import autoregressive, codes, mixing, mixture, seeds, sources, standardised

import unmix
from unmix.metrics import match
from unmix.solvers import SOLVERS

few = settings(max_examples=8)
CHOICES = {method: {"method": method} for method in SOLVERS} | {
    "deflation": {"algorithm": "deflation"}
}


def verdicts(result):
    return sorted(component.verdict for component in result.components)


def doubted(X, **options):
    with pytest.warns(unmix.SeparationWarning, match="No component is reliable"):
        return unmix.separate(X, **options)


def talkers(rng, n, k):
    """Noise whose loudness wanders."""
    loudness = np.repeat(rng.random((n // 500, k)) ** 3, 500, axis=0) + 0.01
    return standardised(rng.standard_normal((n, k)) * loudness)


@pytest.mark.parametrize("choice", CHOICES)
def test_one_fit_foretells_the_leakage_of_many(choice):
    true, estimated = [], []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        S, A = autoregressive(rng, 6000, [0.7, 0.3, -0.2, -0.6], rng.laplace), mixing(rng, 4, 4)
        result = unmix.separate(S @ A.T, **CHOICES[choice])
        order = match(result.transform(S @ A.T), S)
        power = (result.unmixing @ A)[order] ** 2
        true.append(power.sum(axis=1) / power.diagonal() - 1)
        estimated.append([result.components[i].leakage_db for i in order])
    miss = estimated - 10 * np.log10(np.mean(true, axis=0))
    assert abs(np.median(miss)) < 1.5
    assert np.mean(np.abs(miss) < 3) > 0.75  # 25 fits know their own mean only roughly


@few
@given(seeds, st.sampled_from([1000, 100_000]), st.sampled_from([2, 7]))
def test_well_posed_data_get_no_findings(seed, n_samples, k):
    result = unmix.separate(mixture(seed, k, n_samples)[0])
    assert not result.findings
    assert verdicts(result) == ["reliable"] * k


@few
@given(seeds)
def test_sources_that_are_loud_together_by_chance_are_independent(seed):
    rng = np.random.default_rng(seed)
    assert not unmix.separate(talkers(rng, 10_000, 3) @ mixing(rng, 3, 3).T).findings


@few
@given(seeds, st.sampled_from([0, 0.8]), st.sampled_from(["auto", "fastica"]))
def test_gaussian_components_are_named_and_the_rest_trusted(seed, pole, method):
    rng = np.random.default_rng(seed)
    S = np.hstack([sources(rng, 10_000, 2), autoregressive(rng, 10_000, [pole] * 4)])
    result = unmix.separate(S @ mixing(rng, 6, 6).T, method=method)
    assert verdicts(result) == ["gaussian"] * 4 + ["reliable"] * 2
    assert codes(result) == {"gaussian"}


def test_one_gaussian_source_can_be_identified():
    X, A, S = mixture()
    S[:, 0] = np.random.default_rng(1).standard_normal(len(X))
    assert verdicts(unmix.separate(S @ A.T)) == ["reliable"] * 4


@pytest.mark.parametrize("method", SOLVERS)
def test_nothing_is_found_in_gaussian_noise(method):
    rng = np.random.default_rng(0)
    result = doubted(rng.standard_normal((3000, 4)) @ mixing(rng, 4, 4), method=method)
    assert verdicts(result) == ["gaussian"] * 4


@few
@given(seeds, st.sampled_from([(2, 3), (3, 9), (4, 40), (16, 120)]), st.sampled_from(list(SOLVERS)))
def test_too_few_samples_are_reported_with_finite_matrices(seed, size, method):
    result = doubted(mixture(seed, *size)[0], method=method)
    assert "few_samples" in codes(result)
    assert np.isfinite([result.unmixing, result.mixing.T]).all()


@few
@given(seeds)
def test_echoes_leave_the_outputs_dependent(seed):
    rng = np.random.default_rng(seed)
    S = talkers(rng, 20_000, 2)
    responses = rng.normal(size=(2, 2, 40)) * np.exp(-np.arange(40) / 10)
    X = np.column_stack([sum(map(lfilter, row, [1, 1], S.T)) for row in responses])
    assert "dependent" in codes(doubted(X))


@few
@given(seeds, st.booleans())
def test_spare_sources_leave_the_outputs_dependent(seed, talking):
    rng = np.random.default_rng(seed)
    S = talkers(rng, 20_000, 3) if talking else rng.laplace(size=(20_000, 3))
    assert "dependent" in codes(doubted(S @ [[1, 0.1], [0.5, 0.9], [-0.5, 0.8]]))


@few
@given(seeds, st.sampled_from([0.3, 0.5, None]), st.sampled_from(["auto", "fastica"]))
def test_mixing_that_changes_is_reported(seed, moment, method):
    rng = np.random.default_rng(seed)
    t, S = np.linspace(0, 1, 8000), sources(rng, 8000, 2)
    angle = 0.9 * t if moment is None else 0.7 * (t > moment)
    turned = (S @ [1, 1j]) * np.exp(1j * angle)
    X = np.column_stack([turned.real, turned.imag]) @ mixing(rng, 2, 2)
    assert "nonstationary" in codes(doubted(X, method=method))
