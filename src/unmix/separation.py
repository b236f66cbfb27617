"""The result of a fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmix.findings import Finding


@dataclass(frozen=True)
class Component:
    variance_share: float
    excess_kurtosis: float


@dataclass(frozen=True, eq=False)
class Separation:
    mean: NDArray[np.float64]
    sphering: NDArray[np.float64]
    rotation: NDArray[np.float64]
    mixing: NDArray[np.float64]
    method: str
    converged: bool
    n_iter: int
    n_samples: int
    components: tuple[Component, ...]
    findings: tuple[Finding, ...]
    channels: tuple[str, ...] | None = None
    rate: float | None = None
