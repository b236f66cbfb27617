"""One of edfio's signals, to and from samples in SI units at the recording's rate."""

import unicodedata
from decimal import MAX_PREC, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import edfio
import numpy as np

from unmix.blocks import Floats
from unmix.files.recording import distinct

# The header is ASCII by the standard and Latin-1 in practice, where a Greek mu shows as two signs.
VOLTS = {"v": 1.0, "mv": 1e-3, "nv": 1e-9} | dict.fromkeys(("uv", "µv", "âµv", "î¼v"), 1e-6)
EVENT_CODES = 1 << 17  # As in MNE. BioSemi keeps the amplifier's state in the bits above these.
# A range is stated in whole steps of this, as edfio cannot fit an exponent into the header.
RANGE_STEP = Decimal("0.0001")


def by_name(edf: Any) -> dict[str, Any]:
    signals = edf.signals
    names = distinct(signal.label.strip() or f"channel-{i}" for i, signal in enumerate(signals))
    return dict(zip(names, signals, strict=True))


def volts_of(signal: Any) -> float | None:
    return VOLTS.get(signal.physical_dimension.strip().lower())


def unit_of(signal: Any, kind: str) -> float:
    return 1.0 if kind == "stim" else volts_of(signal) or 1.0


def values_of(signal: Any, kind: str) -> Floats:
    """In the signal's own unit. BioSemi's triggers are bits, whatever range the header gives."""
    if kind == "stim" and isinstance(signal, edfio.BdfSignal):
        return np.asarray(signal.digital % EVENT_CODES, float)
    return np.asarray(signal.data if is_calibrated(signal) else signal.digital, float)


def is_calibrated(signal: Any) -> bool:
    """If not, its counts are its values."""
    return bool(
        signal.physical_min != signal.physical_max and signal.digital_min != signal.digital_max
    )


def samples_of(signal: Any, kind: str, out: Floats) -> Floats:
    """Fill `out` with samples over the signal's whole length."""
    values, n = values_of(signal, kind), len(out)
    # Halfway between two codes is no code.
    values = values[np.arange(n) * len(values) // n] if kind == "stim" else _stretch(values, n)
    return np.multiply(values, unit_of(signal, kind), out=out)


def change_to(samples: Floats, signal: Any, kind: str) -> Floats:
    """What to add to the signal's values, at its own rate, for it to give these samples."""
    old = samples_of(signal, kind, np.empty(len(samples)))
    change = np.subtract(samples, old, out=old)
    return _stretch(change, len(signal.digital)) / unit_of(signal, kind)


def _stretch(values: Floats, n: int) -> Floats:
    if len(values) == n:
        return values
    return np.interp(np.arange(n) * len(values) / n, np.arange(len(values)), values)


def new_signal(container: Any, values: Floats, rate: float, reach: Floats, **texts: str) -> Any:
    """A signal over the format's whole digital range. Whole numbers that fit it stay exact.

    Its range is that of `reach`, which is more than the values if they are a piece of the signal.
    """
    kind, top = (edfio.BdfSignal, 1 << 23) if container is edfio.Bdf else (edfio.EdfSignal, 1 << 15)
    low, high = stated_range(reach)
    if 0 < np.ptp(reach) < float(RANGE_STEP) / 100:
        raise ValueError(f"the values of {texts['label']} are too small")
    digital = (-top, top - 1)
    if high - low < 2 * top and (reach == reach.round()).all():
        digital = (
            (int(low), int(high)) if -top <= low < high < top else (-top, int(high - low) - top)
        )
    fields: dict[str, Any] = {field: as_ascii(text) for field, text in texts.items()}
    held: Any = values.clip(low, high)  # A piece read again may differ in its last digit.
    return kind(held, rate, physical_range=(low, high), digital_range=digital, **fields)


def stated_range(values: Floats) -> tuple[float, float]:
    low, high = (
        float(Decimal(edge).quantize(RANGE_STEP, way, Context(prec=MAX_PREC)))
        for edge, way in [(values.min(), ROUND_FLOOR), (values.max(), ROUND_CEILING)]
    )
    return low, high if high > low else low + 1


def as_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text.replace("µ", "u")).encode("ascii", "ignore").decode()
