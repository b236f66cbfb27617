"""Pictures, through Pillow. Pixels are the samples, and have no order in time."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence
from PIL.PngImagePlugin import PngInfo

from unmix.errors import InputError
from unmix.files.recording import Recording
from unmix.files.refusal import refusing

SOFTWARE = "unmix"  # The tag that marks our own files.
COMPRESSION = 1  # Several times as fast as the usual 6, and a tenth larger.
DAMAGED = "it is cut short, or is not a picture ({}). Copy it again."
GREY_MODES = ("L", "I", "F", "I;16", "I;16L", "I;16B")


def read(path: Path) -> Recording:
    """The channels are the pages of a stack, or else the colours of the one picture."""
    with (
        refusing(DAMAGED),
        refusing(
            "it is too large ({}). Crop it, or save it as .npy.", Image.DecompressionBombError
        ),
        warnings.catch_warnings(action="error", category=UserWarning),  # As of lost pages.
    ):
        warnings.filterwarnings("ignore", "Metadata Warning|Palette images")
        with Image.open(path) as image:
            # The further frames of a camera's JPEG are previews.
            frames = [image] if image.format == "MPO" else ImageSequence.Iterator(image)
            pages = [_pixels(frame) for frame in frames]
    if len(pages) == 1 and pages[0].ndim == 3:
        pages = list(np.moveaxis(pages[0], 2, 0))
        return _as_channels(pages, ("red", "green", "blue"))
    if len({page.shape[:2] for page in pages}) > 1:
        raise InputError("its pages differ in size. Save pages of one size.")
    return _as_channels(pages)


def _pixels(image: Image.Image) -> NDArray[Any]:
    """Upright, with no transparency: (height, width) if grey, else (height, width, 3)."""
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:  # This copies even an upright one.
        image = ImageOps.exif_transpose(image)
    pixels = np.asarray(image if image.mode in GREY_MODES else image.convert("RGB"))
    is_grey_in_colour = pixels.ndim == 3 and (pixels == pixels[..., :1]).all()
    return pixels[..., 0] if is_grey_in_colour else pixels


def _as_channels(
    pictures: Sequence[NDArray[Any]], names: tuple[str, ...] | None = None
) -> Recording:
    if any(picture.ndim == 3 for picture in pictures):
        pictures = np.broadcast_arrays(*map(np.atleast_3d, pictures))
    data = np.array([picture.ravel() for picture in pictures]).T
    return Recording(data, "images", names, ordered=False, picture=pictures[0].shape)


def join(paths: Sequence[Path], parts: Sequence[Recording]) -> Recording:
    """Each picture is one channel, whose colours are all mixed in the same way."""
    pictures: list[NDArray[Any]] = []
    for path, part in zip(paths, parts, strict=True):
        shape = _shape(part)
        if pictures and shape[:2] != pictures[0].shape[:2]:
            raise InputError(
                f"{paths[0]} is {pictures[0].shape[1]} × {pictures[0].shape[0]} pixels, but {path} "
                f"is {shape[1]} × {shape[0]}. Crop the pictures to one size, so that they line up."
            )
        pictures += [part.data.reshape(*shape, 3)] if part.channels else _pictures(part)
    return _as_channels(pictures)


def _shape(recording: Recording) -> tuple[int, ...]:
    if recording.picture is None:
        raise InputError("Pictures can be made only from pictures. Write .npy or .csv.")
    return recording.picture


def _pictures(recording: Recording) -> list[NDArray[Any]]:
    return [channel.reshape(_shape(recording)) for channel in recording.data.T]


def to_bytes(data: NDArray[Any]) -> NDArray[np.uint8]:
    """Stretch values from black to white, with one gain for all channels."""
    present = np.isfinite(data)
    low, high = (float(end(data[present])) if present.any() else 0.0 for end in (np.min, np.max))
    levels = (np.where(present, data, low) - low) * (255 / ((high - low) or 1))
    return np.asarray(levels.round(), np.uint8)


def write(path: Path, recording: Recording) -> None:
    """Write one channel as PNG, or a page of TIFF for each: in floats, if they are grey."""
    is_png = path.suffix.lower() == ".png"
    data = recording.data
    if len(_shape(recording)) == 2 and not is_png:
        data = data.astype(np.float32, copy=False)
    elif data.dtype != np.uint8:
        data = to_bytes(data)
    first, *rest = (Image.fromarray(channel.reshape(_shape(recording))) for channel in data.T)
    if is_png:
        tags = PngInfo()
        tags.add_text("Software", SOFTWARE)
        first.save(path, pnginfo=tags, compress_level=COMPRESSION)
    else:
        first.save(path, save_all=True, append_images=rest)


def is_ours(path: Path) -> bool:
    """Whether unmix wrote this file."""
    with refusing(DAMAGED), Image.open(path) as image:
        return image.info.get("Software") == SOFTWARE
