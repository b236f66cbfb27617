"""A table's sampling rate, where a comment or a regular clock of known unit gives it."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from unmix.files.form import Form
from unmix.files.recording import Label

STATED = re.compile(
    r"\b(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|s?rate(?=.*hz)|sfreq|fs)"
    r"(?:[ _]*[(\[]?hz[)\]]?)?[\s:=,;\"]*(\d+(?:\.\d+)?)(?![.,]?\d)[\s,;\"]*(khz|hz\b|$)",
    re.IGNORECASE,
)
PER_SECOND = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msecs?|milliseconds?": 1e3,
    r"[uµμ]s|microseconds?": 1e6,
    r"ns|nanoseconds?": 1e9,
}
TIME_OF_DAY = r"([0-9]{1,2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)"
HALF_DAY = 12 * 3600  # In seconds. A clock may start again at noon, as well as at midnight.
AGREEMENT = 0.01  # A device's crystal and a computer's clock differ by far less.
FARTHEST = 0.4  # In steps. One lost row puts a time next to it at least 0.5 from its place.


def find_rate(labels: Mapping[str, Label], form: Form) -> tuple[float | None, tuple[str, ...]]:
    """The samples a second, if all that speaks of it agrees; and a note to say so."""
    found = [*_from_comments(form), *_from_clocks(labels, form)]
    if not found:
        return None, ()
    rate, origin = found[0]
    for other, place in found:
        if not math.isclose(other, rate, rel_tol=AGREEMENT):
            return None, (f"Took no rate: {origin} gives {rate:g} Hz, but {place} {other:g} Hz.",)
    return rate, (f"Took the rate, {rate:g} Hz, from {origin} (--rate overrides this).",)


def _from_comments(form: Form) -> Iterator[tuple[float, str]]:
    for comment in form.comments:
        if (stated := STATED.search(comment)) and float(stated[1]):
            yield float(stated[1]) * (1000 if stated[2].lower() == "khz" else 1), "a comment"


def _from_clocks(labels: Mapping[str, Label], form: Form) -> Iterator[tuple[float, str]]:
    units = dict(zip(form.columns, form.headings[-1], strict=True)) if form.headings else {}
    for name, label in labels.items():
        if label.role in ("clock", "counter"):
            seconds = _seconds(pl.Series(label.values), f"{name} {units.get(name, '')}")
            if seconds is not None and (rate := _regular_rate(seconds.to_numpy())):
                yield rate, f"column {name!r}"


def _seconds(clock: pl.Series, heading: str) -> pl.Series | None:
    if clock.dtype == pl.String:
        clock = clock.str.strip_chars()
        if clock.str.contains(r"^\d{4}-\d\d-\d\d[T ]\d\d:").all():
            iso = clock.str.replace(" ", "T").str.replace(r"(Z|[-+]\d\d:?\d\d)$", "")
            clock = iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
        elif re.search(TIME_OF_DAY, clock[0] or ""):
            return _by_time_of_day(clock)
    if clock.dtype in (pl.Datetime, pl.Duration):
        return (clock - clock.head(1)).dt.total_microseconds() / 1e6
    words = re.findall(r"[^\W\d_]+", heading.lower())
    if set(words) == {"s"}:  # As likely a sample or a source as a second.
        return None
    for unit, count in PER_SECOND.items():
        if any(re.fullmatch(unit, word) for word in words):
            return None if clock.dtype.is_temporal() else clock.cast(float, strict=False) / count
    return None


def _by_time_of_day(clock: pl.Series) -> pl.Series | None:
    """A date such as 01/02/2024 can be read in two ways, and the steps need only the time."""
    parts = clock.str.replace_all(",", ".").str.extract_groups(TIME_OF_DAY).struct.unnest()
    seconds = parts.cast(pl.Float64).to_numpy() @ [3600, 60, 1]
    return None if np.isnan(seconds).any() else pl.Series(np.unwrap(seconds, period=HALF_DAY))


def _regular_rate(times: np.ndarray) -> float | None:
    """The roundest rate that fits the times, if all are near their places."""
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < 3 or (span := float(times[rows[-1]] - times[rows[0]])) <= 0:
        return None
    rate = int(rows[-1] - rows[0]) / span
    error = float(np.abs(times[rows] - times[rows[0]] - (rows - rows[0]) / rate).max())
    if not error * rate < FARTHEST:
        return None
    roundings = (float(f"{rate:.{digits}g}") for digits in range(1, 18))
    return next(r for r in roundings if math.isclose(r, rate, rel_tol=2 * error / span + 1e-9))
