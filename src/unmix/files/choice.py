"""Which of a file's variables, sheets or members is the recording."""

from collections.abc import Mapping

from unmix.errors import InputError
from unmix.findings import listing

# Settings, notes and a mixing matrix are far smaller than a recording; its sources are not.
DOMINANCE = 10


def choose(sizes: Mapping[str, int], name: str | None, noun: str) -> tuple[str, tuple[str, ...]]:
    """The one that the user named, or else the one that dwarfs the rest; and a note to say so."""
    if not sizes:
        raise InputError(f"it holds no {noun} of numbers. Save the recording in it again.")
    if name is not None:
        if name not in sizes:
            raise InputError(f"it has no {noun} {name!r}. Choose among: {listing(list(sizes))}.")
        return name, ()
    largest = max(sizes, key=sizes.__getitem__)
    rivals = [other for other, size in sizes.items() if DOMINANCE * size >= sizes[largest]]
    if len(rivals) > 1:
        raise InputError(
            f"more than one {noun} could be the recording: {listing(rivals)}. "
            "Name it with --variable."
        )
    note = f"Took the {noun} {largest!r}, by far the largest (--variable overrides this)."
    return largest, (note,) if len(sizes) > 1 else ()
