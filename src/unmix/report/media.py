"""Images and sounds as data URIs, so that the page needs no other file."""

import base64
import io

import numpy as np
import soundfile
from PIL import Image

from unmix.blocks import Floats

# The rates that MP3 has. Every browser plays it, and the same sound gives the same bytes.
MP3_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
PEAK = 0.8  # A lossy coder overshoots.


def image_uri(image: Image.Image, photographic: bool) -> str:
    file = io.BytesIO()
    if photographic:
        image.convert("RGB").save(file, "JPEG", quality=80)
    else:
        indexed = image.quantize(method=Image.Quantize.FASTOCTREE)
        # White is averaged with its nearest shades, and would show as grey against the page.
        indexed.putpalette([255 if level > 250 else level for level in indexed.getpalette() or ()])
        indexed.save(file, "PNG", compress_level=3)
    return _uri("image/jpeg" if photographic else "image/png", file)


def sound_uri(signal: Floats, rate: float, peak: float | None = None) -> str:
    """One channel, at a listenable level: with its own peak, or this `peak`, near full scale."""
    signal = np.nan_to_num(signal)
    signal = signal * (PEAK / (peak or np.abs(signal).max() or 1))
    playable = next((known for known in MP3_RATES if known >= rate), MP3_RATES[-1])
    if playable != rate:
        length = max(2, round(len(signal) * playable / rate))
        signal = np.fft.irfft(np.fft.rfft(signal, norm="forward"), length, norm="forward")
    soundfile.write(file := io.BytesIO(), signal.clip(-1, 1), playable, format="MP3")
    return _uri("audio/mpeg", file)


def _uri(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getbuffer()).decode()}"
