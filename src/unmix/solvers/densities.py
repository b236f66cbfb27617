"""Learning an output's score function, ψ = -p'/p, from its samples.

The output is first warped to t = asinh((y - median) / core). That gives the centre a fine grid, as
sparse sources need, and draws in tails as heavy as Cauchy's. The score of t is f(t) - tanh t, where
f = ψ dy/dt. Integration by parts gives E[f φ] = E[φ' + φ tanh t] for smooth φ, so a least-squares
fit of f needs only averages of the basis functions (score matching).

The basis has a constant and a line (heavy tails), sinh 2t (a Gaussian), and cosines under a ridge
penalty that grows with their frequency. Where samples are few the penalty prevails, so tails stay
smooth. Score matching cannot weigh peaks with gaps between them, so smoothed histograms compete
with it. Of all these candidates, each output takes the best by penalised likelihood. A few hundred
samples thus get a smooth score, and many get a sharp one.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from unmix.blocks import Floats

# From so many samples on: the knots of a score, and the cosines in its basis. More gain nothing.
DETAIL = {0: (65, 9), 200: (129, 13), 12_000: (257, 21)}
# The core, in interquartile ranges, is this over √n within these bounds: finer as samples allow.
CORE, CORE_BOUNDS = 18, (0.15, 1.5)
# Cosine j is scaled by j to minus this power, and the unpenalised functions by the second figure.
SMOOTHNESS, UNPENALISED = 2.25, 10
RIDGES = 1e-2 / 4.0 ** np.arange(16)
# The price of a degree of freedom in log-likelihood. Akaike's is 1, but a score is a derivative,
# and the rotation has been fitted to the same samples.
PENALTY = 2.5
# A density this many nats below its peak is nothing, and float32 is slow to underflow.
MAX_LOSS = 60
# Histograms are smoothed over so many knots. Their scores are rough, so they must win by some nats.
WIDTHS, HANDICAP = (1.5, 3, 6, 12), 0.02
GAUSSIAN_ENTROPY = np.log(2 * np.pi * np.e) / 2


def fit_scores(y: Floats, n_trusted: float) -> tuple[Floats, ...]:
    """The fields of `Scores` for these samples, which it sorts, as smooth as for `n_trusted`."""
    grid = _grid(*DETAIL[max(least for least in DETAIL if least <= n_trusted)])
    y.sort()
    n = y.shape[1]
    least, lower, centre, upper, most = y[:, np.arange(5) * (n - 1) // 4].T[..., None].astype(float)
    core = min(max(CORE / n**0.5, CORE_BOUNDS[0]), CORE_BOUNDS[1]) * (upper - lower + 1e-6)
    first = np.arcsinh((least - centre) / core)
    step = np.maximum(np.arcsinh((most - centre) / core) - first, 1) / (grid.n_knots - 1)
    warped = first + step * np.arange(-1, grid.n_knots + 1)
    t = warped[:, 1:-1]
    knots = centre + core * np.sinh(warped)
    edges = ((knots[:, 1:] + knots[:, :-1]) / 2).astype(y.dtype)
    below = np.array([row.searchsorted(cuts) for row, cuts in zip(y, edges, strict=True)])
    shares = (below[:, 1:] - below[:, :-1]) / n

    stretch = core * np.cosh(t)
    log_density = np.log(np.maximum(shares, 1 / n) / (step * stretch))
    negentropy = GAUSSIAN_ENTROPY + np.vecdot(shares, log_density)

    (matched, cost), (smoothed, rival) = (
        candidate(grid, shares, t, PENALTY / n_trusted) for candidate in (_matched, _smoothed)
    )
    values = np.where((cost <= rival + HANDICAP)[:, None], matched, smoothed) / stretch
    # A true score has E[ψ] = 0 and E[ψ y] = 1. The second keeps the outputs at their scale.
    values -= np.vecdot(shares, values)[:, None]
    values /= np.maximum(np.vecdot(shares * values, knots[:, 1:-1]), 0.1)[:, None]
    # Beyond the samples the loss must rise, so one more cell at each end slopes the right way.
    low = np.minimum(values[:, :1], 0) + np.minimum(values[:, :1] - values[:, 1:2], 0)
    high = np.maximum(values[:, -1:], 0) + np.maximum(values[:, -1:] - values[:, -2:-1], 0)
    table = np.concatenate([low, values, high], axis=1)
    return centre, core, warped, table, np.vecdot(shares, values**2), negentropy


@dataclass(frozen=True)
class _Grid:
    """What all outputs share, at knots from 0 to 1.

    The basis functions, with their derivatives and their running sums; and Student's kernels
    between knots, whose tails reach across gaps, with their derivatives.
    """

    n_knots: int
    functions: Floats
    slopes: Floats
    sums: Floats
    kernels: Floats
    kernel_slopes: Floats


@cache
def _grid(n_knots: int, n_cosines: int) -> _Grid:
    u, j = np.linspace(0, 1, n_knots), np.arange(1, n_cosines + 1)[:, None]
    level, scale = np.full(n_knots, UNPENALISED), j**-SMOOTHNESS
    functions = np.vstack([level, level * (u - 0.5), scale * np.cos(np.pi * j * u)])
    slopes = np.vstack([0 * level, level, -scale * np.pi * j * np.sin(np.pi * j * u)])
    widths = np.array(WIDTHS)[:, None, None]
    apart = (np.arange(n_knots) - np.arange(n_knots)[:, None]) / widths
    bells = (1 + apart**2 / 7) ** -4
    kernels = np.array([bells, -8 * apart / (7 + apart**2) * bells / widths], np.float32)
    return _Grid(n_knots, functions, slopes, _running_sum(functions), *kernels)


def _matched(grid: _Grid, shares: Floats, t: Floats, price: float) -> tuple[Floats, Floats]:
    """By score matching: f at the knots under the best ridge, and its penalised loss."""
    k, step, far = len(t), t[:, 1:2] - t[:, :1], np.cosh(2 * t)
    scale = UNPENALISED / far.max(axis=1, keepdims=True)
    basis = np.empty((k, len(grid.functions) + 1, grid.n_knots))
    basis[:, :-1], basis[:, -1] = grid.functions, scale * np.sinh(2 * t)
    weighted = basis * shares[:, None]
    targets = np.vecdot(weighted, np.tanh(t)[:, None])
    targets[:, :-1] += shares @ grid.slopes.T / (t[:, -1:] - t[:, :1])
    targets[:, -1] += 2 * np.vecdot(scale * far, shares)

    # In the eigenvectors of E[φ φᵀ], every strength of ridge is a division.
    sizes, turn = np.linalg.eigh(weighted @ basis.mT)
    inverse = 1 / (np.maximum(sizes, 0)[:, None] + RIDGES[:, None])
    weights = (inverse * (targets[:, None] @ turn)) @ turn.mT

    # The integral of f is a negative log-density, once it is normalised.
    integrals = weighted
    integrals[:, :-1], integrals[:, -1] = grid.sums, _running_sum(basis[:, -1])
    logs = (weights * -step[:, None]) @ integrals
    logs -= logs.max(axis=2, keepdims=True)
    mass = np.vecdot(np.exp(np.maximum(logs, -MAX_LOSS, dtype=np.float32)), np.cosh(t)[:, None])
    costs = np.log(mass) - np.vecdot(logs, shares[:, None])
    costs += price * np.vecdot(inverse, sizes[:, None])
    best = np.arange(k), costs.argmin(axis=1)
    return (weights[best][:, None] @ basis)[:, 0], costs[best]


def _smoothed(grid: _Grid, shares: Floats, t: Floats, price: float) -> tuple[Floats, Floats]:
    """The same from a histogram, smoothed over the best width."""
    single = shares.astype(np.float32)
    density, slope = single @ grid.kernels, single @ grid.kernel_slopes
    costs = np.vecdot(price / density - np.log(density), single) + np.log(density.sum(axis=2))
    best = costs.argmin(axis=0), np.arange(len(t))
    f = np.tanh(t) - slope[best] / (density[best] * (t[:, 1:2] - t[:, :1]))
    return f, costs[best] + np.vecdot(shares, np.log(np.cosh(t)))


def _running_sum(values: Floats) -> Floats:
    return np.asarray(values.cumsum(axis=1) - values / 2)
