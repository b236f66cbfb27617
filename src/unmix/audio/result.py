"""The result of separating sound."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix import model_file
from unmix.audio.filters import Responses, convolve
from unmix.blocks import Blocks, Floats, own_cores
from unmix.findings import Finding
from unmix.frames import is_frame, with_samples
from unmix.inputs import as_samples
from unmix.mapping import as_numbers, output_type
from unmix.summary import Tabular


@dataclass(frozen=True)
class AudioComponent:
    """What is known of one sound.

    Attributes
    ----------
    variance_share
        The power that it brings to the microphones, as a share of all the sources' power.
    excess_kurtosis
        Zero for steady noise, and well above for speech.
    verdict
        ``"weak"`` if another source is much like it, or there was too little to go on.
    """

    variance_share: float
    excess_kurtosis: float
    verdict: Literal["reliable", "weak"]


@dataclass(frozen=True, eq=False, repr=False)
class AudioSeparation(Tabular):
    """A model of p microphones as sums of k filtered sources, in order of their power.

    Attributes
    ----------
    mean : (p,)
        The microphones' offsets. Each source is given an equal part of them.
    mixing : (p, k)
        Each source's root mean square at each microphone. In a plain mix it has a sign, and is
        the mixing matrix of sources of unit variance.
    analysis, synthesis, shares : (k, p, frame), (p, k, frame), (k, k, frame)
        Periodic impulse responses: from the microphones to k outputs, from those back to the
        microphones, and from the outputs to the sources that own them.
    method
        ``"plain"`` or ``"room"``: what the recording was found to be.
    microphone
        Where the sources are heard: at the first microphone that is not silent.
    n_samples
        The number of rows in the input.
    components, findings
        What is known of each source, and what the fit has to say about the data.
    rate, channels
        The samples a second, and the channels' names where known.
    sources : (n_samples, k)
        The sources in the recording that was fitted. They are not saved with the model.
    """

    mean: Floats
    mixing: Floats
    analysis: Floats
    synthesis: Floats
    shares: Floats
    method: Literal["plain", "room"]
    microphone: int
    n_samples: int
    components: tuple[AudioComponent, ...]
    findings: tuple[Finding, ...]
    rate: float
    channels: tuple[str, ...] | None = None
    sources: NDArray[Any] | None = field(default=None, repr=False, metadata=model_file.UNSAVED)

    @property
    def frame_length(self) -> int:
        """The samples in a frame, which is also how far the filters reach. 1 for a plain mix."""
        return int(self.analysis.shape[-1])

    def transform(self, X: ArrayLike, microphone: int | None = None) -> NDArray[Any]:
        """The sources in `X` as one microphone hears them: float32 if `X` is, else float64."""
        place = self.microphone if microphone is None else microphone
        places = as_numbers(place, len(self.mean), "microphone") * len(self.components)
        return self._whole(X, lambda samples: self.heard(samples, dict(enumerate(places))))

    def remove(self, X: ArrayLike, components: int | Iterable[int]) -> Any:
        """`X` less the numbered sources, at every microphone. All else stays, even in a frame."""
        rest = self._whole(X, lambda samples: self.without(samples, components))
        return with_samples(X, rest, self.channels) if is_frame(X) else rest

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to exactly `path`, as an ``.npz`` that `unmix.load` reads back."""
        model_file.write(path, "filters", self)

    def heard(self, samples: Blocks, places: Mapping[int, int]) -> Blocks:
        """Lazily give each source in `places`, as heard at the microphone that it maps to."""
        responses, microphones = self._responses, list(places.values())
        taps = responses.taps(responses.shares[list(places)], microphones)
        offsets = self.mean[microphones, None] / len(self.components)
        return convolve(taps, self._centred(samples)).map(np.add, offsets)

    def without(self, samples: Blocks, components: int | Iterable[int]) -> Blocks:
        """Lazily give the samples less the numbered sources."""
        responses, chosen = self._responses, as_numbers(components, len(self.components))
        taps = responses.taps(responses.shares[chosen].sum(axis=0), range(len(self.mean)))
        gone = convolve(taps, self._centred(samples))
        return replace(gone, read=lambda a, b: samples.read(a, b) - gone.read(a, b))

    @property
    def _responses(self) -> Responses:
        unmixing, mixing, shares = map(np.fft.rfft, (self.analysis, self.synthesis, self.shares))
        return Responses(unmixing, mixing, shares.real)

    def _centred(self, samples: Blocks) -> Blocks:
        """A row with a missing value counts as silence, or a filter would spread it."""

        def centre(x: Floats, mean: Floats) -> Floats:
            finite = np.isfinite(x)
            return x - mean if finite.all() else np.where(finite.all(axis=0), x - mean, 0)

        return samples.map(centre, self.mean[:, None])

    def _whole(self, X: ArrayLike, lazily: Callable[[Blocks], Blocks]) -> NDArray[Any]:
        samples = as_samples(X, "X", len(self.mean), self.channels)
        with own_cores():
            return np.asarray(lazily(Blocks.of(samples)).collect(output_type(samples))).T
