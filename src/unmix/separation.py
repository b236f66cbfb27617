"""The result of a fit."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmix import model_file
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

    @property
    def unmixing(self) -> NDArray[np.float64]:
        """The whole map from centred channels to sources, of shape (k, p)."""
        return self.rotation @ self.sphering

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to exactly `path`, as an ``.npz`` that :func:`load` reads back."""
        model_file.write(path, "matrix", self)


def load(path: str | os.PathLike[str]) -> Separation:
    """Read a model that :meth:`Separation.save` wrote. Nothing in the file is executed.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model, or from a newer version of unmix.
    """
    return model_file.read(path, {"matrix": Separation})
