"""Users' files. Every family of formats gives and takes a `Recording`."""

from unmix.files.formats import read
from unmix.files.ingredients import read_responses, read_sources
from unmix.files.joining import read_channels
from unmix.files.recording import Label, Recording
from unmix.files.selection import match, put_back, select

__all__ = [
    "Label",
    "Recording",
    "match",
    "put_back",
    "read",
    "read_channels",
    "read_responses",
    "read_sources",
    "select",
]
