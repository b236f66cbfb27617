import numpy as np
from unmix.assessment import arrange, excess_kurtosis
from unmix.blocks import Blocks, own_cores
from unmix.inputs import as_samples
from unmix.mapping import project
from unmix.separation import Component, Separation
from unmix.solvers import SOLVERS, Options
from unmix.solvers.contrasts import find_contrast
from unmix.solvers.interface import silent
from unmix.sphering import principal_components


def separate(X, n_components=None, *, method="auto", contrast="logcosh", algorithm="symmetric", start=None, tol=None, max_iter=1000, rate=None, channels=None, progress=silent):
    options = Options(find_contrast(contrast), algorithm == "deflation", start, tol, max_iter, progress or silent)
    with own_cores():
        samples = Blocks.of(as_samples(X))
        pca = principal_components(samples, n_components)
        sphered = samples.map(project, pca.mean, pca.matrix).cache()
        solution = SOLVERS[method](sphered, options)
        rotation, mixing = arrange(solution.rotation, pca.inverse @ np.linalg.inv(solution.rotation))
        shares = np.vecdot(mixing, mixing, axis=0) / pca.eigenvalues.sum()
        components = tuple(map(Component, shares.tolist(), excess_kurtosis(sphered, rotation).tolist()))
    return Separation(pca.mean, pca.matrix, rotation, mixing, method, solution.converged, solution.n_iter, samples.n_samples, components, (), channels and tuple(channels), rate)
