"""Independent component analysis: recover sources from their mixtures.

Arrays are ``(n_samples, n_channels)`` everywhere. Start with `separate`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmix import metrics as metrics
    from unmix import mne as mne
    from unmix import report as report
    from unmix.artefacts import find_artefacts as find_artefacts
    from unmix.audio.pipeline import separate_audio as separate_audio
    from unmix.audio.result import AudioSeparation as AudioSeparation
    from unmix.blocks.progress import progress_bar as progress_bar
    from unmix.curve import kurtosis_curve as kurtosis_curve
    from unmix.dimension import Dimension as Dimension
    from unmix.dimension import estimate_dimension as estimate_dimension
    from unmix.errors import InputError as InputError
    from unmix.errors import SeparationWarning as SeparationWarning
    from unmix.estimators import ICA as ICA
    from unmix.estimators import FastICA as FastICA
    from unmix.findings import Finding as Finding
    from unmix.loading import load as load
    from unmix.pipeline import separate as separate
    from unmix.separation import Component as Component
    from unmix.separation import Separation as Separation
    from unmix.sphering import Whitening as Whitening
    from unmix.whitening import whiten as whiten

# Names load on first use, so that the command line starts without NumPy.
_MODULE_OF = {
    "AudioSeparation": "audio.result",
    "Component": "separation",
    "Dimension": "dimension",
    "Finding": "findings",
    "InputError": "errors",
    "Separation": "separation",
    "SeparationWarning": "errors",
    "Whitening": "sphering",
    "estimate_dimension": "dimension",
    "kurtosis_curve": "curve",
    "find_artefacts": "artefacts",
    "load": "loading",
    "metrics": "metrics",
    "progress_bar": "blocks.progress",
    "separate": "pipeline",
    "separate_audio": "audio.pipeline",
    "whiten": "whitening",
}
__all__ = list(_MODULE_OF)
# These need an extra or a heavy library, so `import *` and `help` must not load them.
_MODULE_OF |= {"FastICA": "estimators", "ICA": "estimators", "mne": "mne", "report": "report"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'unmix' has no attribute {name!r}")
    module = import_module(f"unmix.{_MODULE_OF[name]}")
    globals()[name] = module if name == _MODULE_OF[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
