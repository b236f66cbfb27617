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

from functools import cache

import numpy as np

from unmix.blocks import Floats

N_KNOTS, N_COSINES = 257, 29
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


def fit_scores(y: Floats, n_trusted: float) -> tuple[Floats, ...]:
    """The fields of `Scores` for these samples, which it sorts, as smooth as for `n_trusted`."""
    y.sort()
    n = y.shape[1]
    least, lower, centre, upper, most = y[:, np.arange(5) * (n - 1) // 4].T[..., None].astype(float)
    core = np.clip(CORE / n**0.5, *CORE_BOUNDS) * (upper - lower + 1e-6)
    first = np.arcsinh((least - centre) / core)
    step = np.maximum(np.arcsinh((most - centre) / core) - first, 1) / (N_KNOTS - 1)
    warped = first + step * np.arange(-1, N_KNOTS + 1)
    t = warped[:, 1:-1]
    knots = centre + core * np.sinh(t)
    edges = ((knots[:, 1:] + knots[:, :-1]) / 2).astype(y.dtype)
    below = np.array([row.searchsorted(cuts) for row, cuts in zip(y, edges, strict=True)])
    shares = np.diff(below, prepend=0, append=n) / n

    stretch = core * np.cosh(t)
    log_density = np.log(np.maximum(shares, 1 / n) / (step * stretch))
    negentropy = np.log(2 * np.pi * np.e) / 2 + np.vecdot(shares, log_density)

    values = _likeliest(shares, t, n_trusted) / stretch
    # A true score has E[ψ] = 0 and E[ψ y] = 1. The second keeps the outputs at their scale.
    values -= np.vecdot(shares, values)[:, None]
    values /= np.maximum(np.vecdot(shares * values, knots), 0.1)[:, None]
    # Beyond the samples the loss must rise, so one more cell at each end slopes the right way.
    low = np.minimum(values[:, :1], 0) + np.minimum(values[:, :1] - values[:, 1:2], 0)
    high = np.maximum(values[:, -1:], 0) + np.maximum(values[:, -1:] - values[:, -2:-1], 0)
    return (
        centre,
        core,
        warped,
        np.hstack([low, values, high]),
        np.vecdot(shares, values**2),
        negentropy,
    )


def _likeliest(shares: Floats, t: Floats, n: float) -> Floats:
    """The function f at the knots t, from the share of n samples that lies at each."""
    candidates, freedom = (
        np.hstack(both) for both in zip(_matched(shares, t), _smoothed(shares, t), strict=True)
    )
    # A candidate's integral is a negative log-density, once it is normalised.
    losses = (np.cumsum(candidates, axis=2) - candidates / 2) * (t[:, 1] - t[:, 0])[:, None, None]
    losses -= losses.min(axis=2, keepdims=True)
    mass = np.vecdot(np.exp(-losses.clip(max=MAX_LOSS), dtype=np.float32), np.cosh(t)[:, None])
    merit = np.vecdot(losses, shares[:, None]) + np.log(mass) + PENALTY * freedom / n
    merit[:, len(RIDGES) :] += HANDICAP
    return np.asarray(candidates[np.arange(len(t)), merit.argmin(axis=1)])


def _matched(shares: Floats, t: Floats) -> tuple[Floats, Floats]:
    """Candidates by score matching, one for each ridge, and their degrees of freedom."""
    fixed, fixed_slopes = _fixed_basis()
    basis, slopes = np.empty((2, len(t), len(fixed) + 1, N_KNOTS))
    basis[:, :-1], slopes[:, :-1] = fixed, fixed_slopes / (t[:, -1:] - t[:, :1])[:, None]
    scale = UNPENALISED / np.cosh(2 * t).max(axis=1, keepdims=True)
    basis[:, -1], slopes[:, -1] = scale * np.sinh(2 * t), 2 * scale * np.cosh(2 * t)

    # In the eigenvectors of E[φ φᵀ], every strength of ridge is a division.
    weighted = basis * shares[:, None]
    sizes, turn = np.linalg.eigh(weighted @ basis.mT)
    targets = np.vecdot(slopes, shares[:, None]) + np.vecdot(weighted, np.tanh(t)[:, None])
    targets = targets[:, None] @ turn
    inverse = 1 / (np.maximum(sizes, 0)[:, None] + RIDGES[:, None])
    return (inverse * targets) @ turn.mT @ basis, np.vecdot(inverse, sizes[:, None])


def _smoothed(shares: Floats, t: Floats) -> tuple[Floats, Floats]:
    """Candidates from a smoothed histogram, one for each width, and their degrees of freedom."""
    kernels, slopes = _kernels()
    shares = shares.astype(np.float32)
    density, slope = (shares @ kernels).swapaxes(0, 1), (shares @ slopes).swapaxes(0, 1)
    step = (t[:, 1] - t[:, 0])[:, None, None]
    return np.tanh(t)[:, None] - slope / (density * step), np.vecdot(1 / density, shares[:, None])


@cache
def _kernels() -> tuple[Floats, Floats]:
    """Student's kernels between knots, and their derivatives. Their tails reach across gaps."""
    widths = np.array(WIDTHS)[:, None, None]
    apart = (np.arange(N_KNOTS) - np.arange(N_KNOTS)[:, None]) / widths
    kernels = (1 + apart**2 / 7) ** -4
    return kernels.astype(np.float32), (-8 * apart / (7 + apart**2) * kernels / widths).astype(
        np.float32
    )


@cache
def _fixed_basis() -> tuple[Floats, Floats]:
    """The functions that all outputs share, and their derivatives, at knots from 0 to 1."""
    u, j = np.linspace(0, 1, N_KNOTS), np.arange(1, N_COSINES + 1)[:, None]
    level, scale = np.full(N_KNOTS, UNPENALISED), j**-SMOOTHNESS
    functions = [level, level * (u - 0.5), scale * np.cos(np.pi * j * u)]
    slopes = [0 * level, level, -scale * np.pi * j * np.sin(np.pi * j * u)]
    return np.vstack(functions), np.vstack(slopes)
