"""Which module reads and writes which files.

To add a family of formats, write a module with ``read(path, channel_axis) -> Recording`` and
``write(path, recording)``, and list it in ``FORMATS``. It is imported when first used. A family
with a file for each source also has ``is_ours(path)``, so that stale ones can be removed.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from unmix.errors import InputError
from unmix.files.recording import Recording


@dataclass(frozen=True)
class Format:
    """A family of formats: its module in this package, and the endings of its files' names."""

    kind: str
    sources: str  # The file of separated sources; {} stands for a source's number.
    writes: tuple[str, ...]
    only_reads: tuple[str, ...] = ()

    @property
    def module(self) -> ModuleType:
        return import_module(f"unmix.files.{self.kind}")


LOSSLESS_SOUND = (".wav", ".flac", ".aiff")
OTHER_SOUND = (".ogg", ".oga", ".opus", ".mp3", ".aif", ".aifc", ".au", ".caf", ".w64", ".rf64")
FORMATS = (
    Format("sound", "source-{}.wav", LOSSLESS_SOUND, OTHER_SOUND),
    Format("arrays", "sources.npy", (".npy",)),
    Format("tables", "sources.csv", (".csv", ".tsv"), (".txt", ".dat", ".tab", ".asc", ".gz")),
)


def read(path: Path, channel_axis: int | None = None) -> Recording:
    """Read one file, in the format that its name gives."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files inside it.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check its name and folder.")
    with path.open("rb") as file:
        if not file.read(1):
            raise InputError(f"{path} is empty. Save or copy it again.")
    for family in FORMATS:
        if path.suffix.lower() in family.writes + family.only_reads:
            try:
                recording: Recording = family.module.read(path, channel_axis)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            if recording.data.size == 0:
                raise InputError(f"{path} holds no samples. Save or copy it again.")
            return recording
    endings = " ".join(end for family in FORMATS for end in family.writes + family.only_reads)
    raise InputError(f"{path} is not of a type that unmix reads. Save it as one of: {endings}")


def format_of(recording: Recording) -> Format:
    """The family that a recording came from."""
    return next(family for family in FORMATS if family.kind == recording.kind)


def format_to_write(path: Path) -> Format:
    """The family that writes a file of this name."""
    for family in FORMATS:
        if path.suffix.lower() in family.writes:
            return family
    endings = " ".join(end for family in FORMATS for end in family.writes)
    raise InputError(f"{path} is not of a type that unmix writes. End it with one of: {endings}")
