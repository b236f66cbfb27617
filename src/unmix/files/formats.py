"""Which module reads and writes which files.

To add a family of formats, write a module with ``read(path) -> Recording``, and list it in
``FORMATS``. It is imported when first used. If it `writes`, it also has ``write(path, recording)``,
and if it holds the `sources`, ``is_ours(path)``, so that stale ones can be removed.
"""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from unmix.errors import InputError
from unmix.extras import needing
from unmix.files.recording import Recording


@dataclass(frozen=True)
class Format:
    """A family of formats: its module in this package, and the endings of its files' names."""

    kind: str
    sources: str = "sources.npy"  # The file of separated sources; {} stands for a source's number.
    writes: tuple[str, ...] = ()
    only_reads: tuple[str, ...] = ()
    extra: str | None = None  # The optional dependencies that its module imports.
    containers: tuple[str, ...] = ()  # These may hold several recordings: `read` takes a variable.
    in_pieces: tuple[str, ...] = ()  # These can take a recording that is too long to hold.
    bare: bool = False  # Users give the rate and the channel_axis, which its `read` takes.

    @property
    def module(self) -> ModuleType:
        with needing(self.extra, "This type of file", InputError) if self.extra else nullcontext():
            return import_module(f"unmix.files.{self.kind}")


LOSSLESS_SOUND = (".wav", ".flac", ".aiff")
OTHER_SOUND = (".ogg", ".oga", ".opus", ".mp3", ".aif", ".aifc", ".au", ".caf", ".w64", ".rf64")
FIF = (".fif", ".fif.gz")
OTHER_EEG = (".set", ".fdt", ".vhdr", ".vmrk", ".eeg")
TEXT = (".csv", ".tsv", ".txt", ".dat", ".tab", ".asc")
PACKED = (".gz", ".bz2", ".xz", ".zst")
FORMATS = (
    Format("sound", "source-{}.wav", LOSSLESS_SOUND, OTHER_SOUND, in_pieces=LOSSLESS_SOUND),
    Format("edf", "sources.edf", (".edf", ".bdf"), extra="eeg"),
    Format("eeg", "sources.fif", FIF, OTHER_EEG, extra="eeg", in_pieces=FIF),
    Format(
        "arrays",
        "sources.npy",
        (".npy", ".npz", ".mat"),
        containers=(".npz", ".mat"),
        in_pieces=(".npy",),
        bare=True,
    ),
    Format(
        "tables",
        "sources.csv",
        (*TEXT, *(text + packed for text in TEXT[:3] for packed in PACKED), ".parquet", ".xlsx"),
        (*PACKED, ".zip", ".pq", ".xlsm"),
        containers=(".xlsx", ".xlsm", ".zip"),
        in_pieces=(".parquet", *TEXT, *PACKED),
        bare=True,
    ),
    Format(
        "images",
        "source-{}.png",
        (".png", ".tif", ".tiff"),
        (".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".pgm", ".ppm"),
    ),
)
READERS = {ending: family for family in FORMATS for ending in family.writes + family.only_reads}


def read(
    path: Path,
    channel_axis: int | None = None,
    variable: str | None = None,
    *,
    keep_faults: bool = False,
) -> Recording:
    """Read one file, in the format that its name gives.

    `variable` names the array, sheet or member in a file of several. With `keep_faults`, a channel
    with words among its numbers is refused only if `select` or `match` then chooses it.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files inside it.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check its name and folder.")
    with path.open("rb", buffering=0) as file:
        if not file.read(1):
            raise InputError(f"{path} is empty. Save or copy it again.")
    family = _format_to_read(path)
    if variable is not None and path.suffix.lower() not in family.containers:
        raise InputError(f"{path} holds only one recording. Leave out --variable.")
    if channel_axis == 0 and not family.bare:
        raise InputError(f"{path} says itself which are its channels. Leave out --channel-axis.")
    choices: dict[str, object] = {"variable": variable} if variable else {}
    choices |= {"channel_axis": channel_axis} if family.bare else {}
    reader = family.module.read
    try:
        recording: Recording = reader(path, **choices)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if recording.data.size == 0:
        raise InputError(f"{path} holds no samples. Save or copy it again.")
    faults = {
        name: replace(f, message=f"{path}: {f.message}") for name, f in recording.faults.items()
    }
    if faults and not keep_faults:
        raise InputError(next(iter(faults.values())).message)
    return replace(recording, faults=faults) if faults else recording


def _format_to_read(path: Path) -> Format:
    """The family with the longest ending that fits: ``.fif.gz`` before ``.gz``."""
    if path.suffix.lower() == ".dat" and (header := path.with_suffix(".vhdr")).exists():
        raise InputError(f"{path} holds the samples of a BrainVision recording. Give {header}.")
    for ending in "".join(path.suffixes[-2:]), path.suffix:
        if family := READERS.get(ending.lower()):
            return family
    raise InputError(f"{path} is not of a type that unmix reads. Save it as {_one_of(READERS)}")


def format_of(recording: Recording) -> Format:
    """The family that a recording came from."""
    return next(family for family in FORMATS if family.kind == recording.kind)


def format_to_write(path: Path) -> Format:
    """The family that writes a file of this name."""
    if path.name.lower() in READERS:
        raise InputError(f"{path} is only an ending. Put a name before it.")
    for family in FORMATS:
        if path.name.lower().endswith(family.writes):
            return family
    endings = (ending for family in FORMATS for ending in family.writes)
    raise InputError(f"{path} is not of a type that unmix writes. End it with {_one_of(endings)}")


def _one_of(endings: Iterable[str]) -> str:
    return "one of: " + " ".join(ending for ending in endings if ending.count(".") == 1)
