"""Reading a saved model, of either kind."""

import os
from typing import TypeAlias

from unmix import model_file
from unmix.audio.result import AudioSeparation
from unmix.separation import Separation

Result: TypeAlias = Separation | AudioSeparation


def load(path: str | os.PathLike[str]) -> Result:
    """Read a model that a result's ``save`` wrote. Nothing in the file is executed.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model, or from a newer version of unmix.
    """
    kinds: dict[str, type[Result]] = {"matrix": Separation, "filters": AudioSeparation}
    return model_file.read(path, kinds)
