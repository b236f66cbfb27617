"""The default method: maximum likelihood, with each source's density learnt along the way.

FastICA's fixed-point rule gives a start, on a blend of an odd and an even contrast. Rounds
then alternate between fitting the outputs' scores and descending the loss that they define. Every
step lowers that loss, and scores are fitted a bounded number of times, so the fit cannot cycle.

Even the best possible estimate misses the truth by about 1 / N in the loss for each pair of
sources. The fit stops when what is left to gain is a small share of that.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from unmix.blocks import Array, Blocks, Floats, row_lengths, unit_rows
from unmix.solvers import fastica
from unmix.solvers.colours import separate_gaussians
from unmix.solvers.contrasts import Contrast, logcosh, skew
from unmix.solvers.descent import Point, descend, within
from unmix.solvers.interface import Equations, Options, Solution
from unmix.solvers.likelihood import Likelihood, as_score
from unmix.solvers.scores import Scores
from unmix.solvers.stages import stages
from unmix.solvers.tangles import is_tangled, untangle

# The first contrasts, scaled so that chance moves them about alike.
START: dict[Contrast, float] = {logcosh: 1, skew: 0.2}
# They go on while a stride gains this share: on EEG, a patient start leads to better optima. Among
# more outputs than the second figure, the search crosses long plateaus, and far less will do.
START_GAIN, MANY = 0.005, 64
# The k² third moments have a mean square of 1 ± 1.4 / k by chance. Skew shows as the first figure
# over k more. Among as few outputs as the second, it can hide.
LOPSIDED, FEW = 4, 4
# The most steps in a round, and the most rounds that begin with a new fit of the scores.
ROUND, MAX_FITS = 12, 12
# From a tangled start, smooth scores lead past false optima: blurred so much, and as for so many
# times fewer samples.
CAUTIONS, CAUTIOUS_ROUND = ((0.2, 30), (0.07, 5)), 6
# Scores are still good after a round this short, in which no row's entries moved more on average.
SHORT_ROUND, SHORT_MOVE = 3, 0.03
# The share of the sampling error that may be left, on all the data and on a subsample.
FINE, COARSE = 0.02, 0.25
# No one pair may be left with more than this many times the average.
WORST_PAIR = 50
# Where sources are not quite independent, a descent can creep on for thousands of steps. It ends
# with a round that adds less than this share to the outputs' negentropy.
CREEP = 7e-4
MAX_UNTANGLINGS = 3
# Each stage costs a fit of the scores, so they are fewer than for a fixed contrast.
GROWTH = 8
# Leakage judged by the learnt scores is about 1 dB too low in simulations.
OPTIMISM = 1.25


def solve(sphered: Blocks, options: Options) -> Solution:
    if 2 * sphered.n_samples < sphered.n_channels**2:
        # Fewer samples than a rotation has angles: freer models would only fit the noise.
        return fastica.solve(sphered, options)
    ladder = stages(sphered, GROWTH, options.ordered)
    skewed = options.start is None and _may_be_skewed(ladder[0].blocks)
    blend: dict[Contrast, float] = START if skewed else {logcosh: 1}
    gain = 1 + START_GAIN * min(1, MANY / sphered.n_channels) ** 3
    fit = _Fit(sphered, options, *fastica.first_rotation(ladder[0], options, blend, gain))
    if options.start is None and is_tangled(ladder[0].blocks, fit.matrix):
        for blur, caution in CAUTIONS:
            fit.matrix = unit_rows(fit.matrix)
            scores = Scores.fit(ladder[0].blocks, fit.matrix, blur, caution)
            if not fit.round(ladder[0].blocks, scores, COARSE, CAUTIOUS_ROUND):
                break
    for stage in ladder if options.start is None else ladder[-1:]:
        options.progress(f"Learning the sources on {stage.blocks.n_samples:,} samples")
        scores = fit.learn(stage.blocks)
        for _ in range(MAX_UNTANGLINGS):
            if (turned := untangle(stage.blocks, unit_rows(fit.matrix))) is None:
                break
            fit.matrix = turned
            scores = fit.learn(stage.blocks)
    if options.tol:
        fit.polish(scores, options.tol)

    equations = Equations(as_score(scores.on(np.empty(0, np.float32))), optimism=OPTIMISM)
    solution = Solution(unit_rows(fit.matrix), fit.converged, fit.n_iter, equations)
    if not options.ordered:
        return solution
    return separate_gaussians(sphered, solution, scores.information, replace(options, start=None))


def _may_be_skewed(sphered: Blocks) -> bool:
    """Whether third moments are larger than by chance. If not, the skew contrast is only noise."""
    if sphered.n_channels <= FEW:
        return True

    def kernel(v: Array) -> tuple[Array, Array]:
        squares = v * v
        excess = squares - 1
        return excess @ v.mT, (excess * excess) @ squares.mT

    moments, variances = sphered.mean(kernel)
    evidence = sphered.n_samples * np.mean(moments**2 / (variances + 1e-12))
    return bool(evidence > 1 + LOPSIDED / sphered.n_channels)


class _Fit:
    """The matrix so far, and the steps that it has cost."""

    def __init__(self, sphered: Blocks, options: Options, matrix: Floats, n_iter: int) -> None:
        self.sphered, self.max_iter, self.history = sphered, options.max_iter, options.history
        self.matrix, self.n_iter, self.converged = matrix, n_iter, False
        self.n_pairs = len(matrix) * (len(matrix) - 1) / 2

    def learn(self, blocks: Blocks) -> Scores:
        """Run rounds until they no longer matter, and return the last scores."""
        fineness, first_step = FINE if blocks is self.sphered else COARSE, self.n_iter
        for n_rounds in count():
            if n_rounds < MAX_FITS:
                self.matrix = unit_rows(self.matrix)
                scores = Scores.fit(blocks, self.matrix)
            before, n_before = self.matrix, self.n_iter
            gain = self.round(blocks, scores, fineness, ROUND, n_before - first_step)
            move = row_lengths(self.matrix - before).max() / np.sqrt(len(before))
            if self.n_iter - n_before <= SHORT_ROUND and (move < SHORT_MOVE or not self.converged):
                break
            sampling = self.n_pairs / blocks.n_samples
            if gain < max(fineness * sampling, CREEP * scores.negentropy.sum()):
                self.converged = True
                break
        return scores

    def round(
        self, blocks: Blocks, scores: Scores, fineness: float, limit: int, spent: int = 0
    ) -> float:
        """Descend for up to `limit` steps, having `spent` some already. Return the gain."""
        likelihood = Likelihood(blocks, scores.on(blocks.like), keep_scale=True)
        allowed, steps_so_far = fineness / blocks.n_samples, count(spent + 1)

        def done(point: Point[Floats | None]) -> bool:
            # What a Newton step promises. The slower a descent has been, the more that falls short.
            gains = point.gradient * likelihood.precondition(point.gradient)
            gains = np.triu(gains + gains.T, 1) / 2
            fine = gains.sum() * next(steps_so_far) <= 2 * allowed * self.n_pairs
            return bool(fine and gains.max() <= WORST_PAIR * allowed)

        budget = (self.max_iter - self.n_iter) // (1 if blocks is self.sphered else 2)
        return self._descend(likelihood, done, min(limit, budget))

    def polish(self, scores: Scores, tol: float) -> None:
        """Descend under these scores until the gradient is within the user's tolerance."""
        likelihood = Likelihood(self.sphered, scores.on(self.sphered.like), keep_scale=True)
        self._descend(likelihood, within(tol), self.max_iter - self.n_iter)

    def _descend(
        self, likelihood: Likelihood, done: Callable[[Point[Floats | None]], bool], limit: int
    ) -> float:
        start = likelihood.start(self.matrix)
        end, self.converged, steps = descend(likelihood, start, done, limit, self.history)
        self.matrix, self.n_iter = end.matrix, self.n_iter + steps
        return (start.loss or 0) - (end.loss or 0)
