import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from signals import autoregressive, codes, mixing, mixture, seeds, sources, standardised

import unmix
from unmix.blocks import Blocks
from unmix.dimension import reduce
from unmix.sphering import sphere

N = 4000
each_criterion = pytest.mark.parametrize("criterion", ["mdl", "aic", "minka"])


def reduced(X, n_components=None):
    samples = Blocks.of(X)
    return reduce(samples, sphere(samples), n_components, True)[0]


def sensors(rng, p=16, k=4, n=N, noise=0.1, poles=0):
    """k sources on p channels, each of which has noise of its own."""
    errors = autoregressive(rng, n, np.broadcast_to(poles, p))
    return sources(rng, n, k) @ mixing(rng, p, k).T + noise * errors


def over(rng, floor):
    """Three sources and, at a tenth of their size, these others, under a rotation."""
    columns = np.column_stack([sources(rng, len(floor), 3) * [2, 3, 4], 0.1 * floor])
    return columns @ np.linalg.qr(rng.standard_normal((columns.shape[1],) * 2))[0]


def among_gaussians(rng, column):
    return np.column_stack([standardised(column), rng.standard_normal((N, 11))])


def with_rare_event(rng):
    """Three events of nine deviations, too few to show in the floor's variance or kurtosis."""
    floor = rng.standard_normal((100_000, 12))
    floor[::40_000, 0] = 9
    return over(rng, floor)


def near_one_channel(rng, source):
    """A source little above the noise of the one channel that it mostly reaches."""
    weights = np.eye(16)[0] + 0.03 * rng.standard_normal(16)
    return sensors(rng) + 0.125 * np.outer(standardised(source), weights)


FLOORS = {
    "white": sensors,
    "loud": lambda rng: sensors(rng, noise=0.5),
    "unequal gains": lambda rng: sensors(rng) * np.geomspace(0.5, 2, 16),
    "unequal noise": lambda rng: sensors(rng, noise=np.geomspace(0.02, 0.5, 16)),
    "mixed units": lambda rng: sensors(rng) * np.repeat([1e-5, 1e-13], 8),
    "coloured": lambda rng: sensors(rng, poles=0.9),
    "a colour in each channel": lambda rng: sensors(rng, poles=np.linspace(0, 0.9, 16)),
    "two directions": lambda rng: sensors(rng, p=6, noise=0.02),
    "few samples": lambda rng: sensors(rng, p=60, n=200),
    "average reference": lambda rng: (X := sensors(rng)) - X.mean(axis=1, keepdims=True),
    "copied channel": lambda rng: sensors(rng)[:, [0, *range(16)]],
    "flat channel": lambda rng: np.column_stack([np.ones(N), sensors(rng)]),
    "rounding": lambda rng: sensors(rng, noise=0) + rng.uniform(-1e-3, 1e-3, (N, 16)),
}
NO_FLOORS = {
    "square": lambda rng: sources(rng, N, 8) @ rng.standard_normal((8, 8)),
    "white": lambda rng: rng.standard_normal((N, 12)),
    "one faint direction": lambda rng: over(rng, rng.standard_normal((N, 1))),
    "many equal sources": lambda rng: over(rng, sources(rng, N, 40)),
    "uniform sources as faint as rounding": lambda rng: over(rng, 0.01 * rng.random((N, 12))),
    "uniform sources under their sum": lambda rng: rng.random((N, 8)) @ (1 + 0.01 * np.eye(8)),
    "one uniform source": lambda rng: over(rng, among_gaussians(rng, rng.random(N))),
    "skew without kurtosis": lambda rng: over(rng, among_gaussians(rng, rng.random(N) < 0.21)),
    "another spectrum": lambda rng: over(rng, autoregressive(rng, N, [0.7] + [0.9] * 11)),
    "a rare event": with_rare_event,
}
FAINT = {
    "heavy tails": lambda rng: rng.laplace(size=N),
    "skew": lambda rng: rng.exponential(size=N),
    "two peaks": lambda rng: rng.choice([-1.0, 1.0], N),
}


@pytest.mark.parametrize("kind", FLOORS)
def test_a_noise_floor_is_dropped(kind):
    for seed in range(3):
        X = FLOORS[kind](np.random.default_rng(seed))
        assert_allclose(np.cov(reduced(X).transform(X).T, bias=True), np.eye(4), atol=1e-8)


@pytest.mark.parametrize("kind", NO_FLOORS)
def test_what_may_hold_a_source_is_kept(kind):
    for seed in range(3):
        X = NO_FLOORS[kind](np.random.default_rng(seed))
        assert len(reduced(X).matrix) == X.shape[1]


def test_a_source_just_above_the_floor_is_kept_without_it():
    rng = np.random.default_rng(0)
    X, A, _ = mixture(0, 4, N, 16)
    outside = np.linalg.qr(np.column_stack([A, rng.choice([-1, 1], 16)]))[0][:, -1:]
    X += 0.1 * rng.standard_normal(X.shape) + 0.08 * sources(rng, N, 1) @ outside.T
    assert len(reduced(X).matrix) == 5


@pytest.mark.parametrize("kind", FAINT)
def test_a_faint_source_does_not_pass_for_one_channels_noise(kind):
    def explained(V):
        return 1 - np.linalg.lstsq(V - V.mean(axis=0), standardised(source))[1].sum() / N

    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = near_one_channel(rng, source := FAINT[kind](rng))
        assert explained(reduced(X).transform(X)) > 0.8 * explained(X)


def test_noisy_channels_count_for_less():
    X, _, S = mixture(0, 4, N, 16)
    X += np.tile([0.02, 0.5], 8) * np.random.default_rng(1).standard_normal(X.shape)

    def error(V):
        return np.linalg.lstsq(V, S)[1].sum()

    assert error(reduced(X).transform(X)) < 1.05 * error(X - X.mean(axis=0))
    assert error(reduced(X).transform(X)) < 0.1 * error(reduced(X, 4).transform(X))


def test_separate_reports_the_floor_unless_told_what_to_keep():
    X = sensors(np.random.default_rng(0))
    result = unmix.separate(X)
    assert len(result.components) == 4
    assert "noise_floor" in codes(result)
    assert "noise_floor" not in codes(unmix.separate(X, "mdl"))
    assert len(reduced(X, 9).matrix) == 9


def test_real_recordings_lose_nothing(shared_data):
    pandas = pytest.importorskip("pandas")
    genes = pandas.read_csv(shared_data / "genes" / "X.csv.gz", index_col=0).to_numpy()
    assert len(reduced(genes).matrix) == 275
    assert (sphere(Blocks.of(genes)).units == 1).all()
    assert len(reduced(np.loadtxt(shared_data / "ecg" / "foetal_ecg.dat")[:, 1:]).matrix) == 8


def test_a_nearly_flat_channel_is_not_another_unit():
    rng = np.random.default_rng(0)
    X = np.column_stack([sensors(rng, p=30), 1e-6 * rng.standard_normal(N)])
    assert_allclose(reduced(X, 4).eigenvalues, np.linalg.eigvalsh(np.cov(X.T, bias=True))[:-5:-1])
    assert unmix.estimate_dimension(X).n_components == 4


COUNTABLE = {
    **{kind: FLOORS[kind] for kind in ("white", "coloured", "average reference", "flat channel")},
    "few samples": lambda rng: sensors(rng, p=60, n=70),
    "wide": lambda rng: sensors(rng, p=500, n=60, noise=0.05),
    "wide and noiseless": lambda rng: sensors(rng, p=500, n=60, noise=0),
    "noiseless": lambda rng: sensors(rng, noise=0),
    "square": lambda rng: sources(rng, N, 4) * [1, 2, 3, 4] @ np.linalg.qr(mixing(rng, 4, 4))[0],
    "one spare channel": lambda rng: sensors(rng, p=5),
    "missing": lambda rng: np.where(rng.random((N, 16)) < 0.001, np.nan, sensors(rng)),
}


@each_criterion
@pytest.mark.parametrize("kind", COUNTABLE)
def test_criteria_count_the_sources(kind, criterion):
    inputs = [COUNTABLE[kind](np.random.default_rng(seed)) for seed in range(5)]
    counts = [unmix.estimate_dimension(X, criterion).n_components for X in inputs]
    assert min(counts) == np.median(counts) == 4


def test_the_estimate_holds_the_spectrum_and_the_textbook_curve():
    X = sensors(np.random.default_rng(0))
    spectrum = np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1]
    estimate = unmix.estimate_dimension(X)
    assert_allclose(estimate.eigenvalues, spectrum)
    for k, score in enumerate(estimate.scores):
        misfit = N / 2 * np.sum(np.log(spectrum[k:].mean() / spectrum[k:]))
        assert score == pytest.approx(misfit + k * (33 - k) / 4 * np.log(N))


def test_minka_is_the_evidence_that_scikit_learn_computes():
    reference = pytest.importorskip("sklearn.decomposition._pca")._assess_dimension
    X = np.random.default_rng(0).standard_normal((N, 8)) * np.geomspace(1, 9, 8)
    estimate = unmix.estimate_dimension(X, "minka")
    evidence = [reference(estimate.eigenvalues, k, N) for k in range(1, 8)]
    assert_allclose(np.diff(estimate.scores[1:]), -np.diff(evidence))


@each_criterion
def test_a_criterion_that_finds_nothing_says_so(criterion):
    X = mixture()[0]
    white = unmix.whiten(X).transform(X)
    assert unmix.estimate_dimension(white, criterion).n_components == 0
    with pytest.raises(unmix.InputError, match="no direction stands out"):
        unmix.separate(white, criterion)


@given(seeds)
def test_a_share_keeps_the_fewest_directions_that_hold_it(seed):
    X, share = mixture(seed, 6, 500)[0], np.random.default_rng(seed).uniform(0.05, 0.999)
    for kept in (unmix.whiten(X, n_components=share), reduced(X, share)):
        assert kept.eigenvalues[:-1].sum() < share * X.var(axis=0).sum() <= kept.eigenvalues.sum()


@pytest.mark.parametrize("value", [0.0, 1.0, 2.0, -0.5, float("nan"), True, "bic", [2]])
def test_other_values_are_refused(value):
    with pytest.raises(unmix.InputError, match="n_components must be a whole number"):
        unmix.separate(mixture()[0], value)


@pytest.mark.parametrize(("option", "count"), [("3", 3), ("0.98", 4), ("MDL", 4)])
def test_the_command_line_takes_each_form(option, count, tmp_path):
    from click.testing import CliRunner

    from unmix.cli.separate import separate

    np.save(tmp_path / "x.npy", sensors(np.random.default_rng(0)))
    arguments = [tmp_path / "x.npy", "-o", tmp_path / "out", "-n", option]
    run = CliRunner().invoke(separate, list(map(str, arguments)), catch_exceptions=False)
    assert run.exit_code == 0, run.output
    assert len(unmix.load(tmp_path / "out" / "model.npz").components) == count
