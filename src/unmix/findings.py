"""What a fit has to say about the data, in plain words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Something that the fit handled, or that limits its result.

    Attributes
    ----------
    code
        A fixed name for programs to test, such as ``"rank_reduced"``.
    message
        What was found, where, and what to do about it.
    channels, samples
        The columns and rows concerned, counted from 0, where there are any.
    """

    code: str
    message: str
    channels: tuple[int, ...] = ()
    samples: tuple[int, ...] = ()
