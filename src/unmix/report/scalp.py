"""Sensors on a head seen from above, nose up, and the smooth field between them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmix.blocks import Floats

# The 10-10 system's rows, in tenths of the way from the crown to the nose.
ROWS = {"fp": 4, "af": 3, "f": 2, "fc": 1, "ft": 1, "c": 0, "t": 0}
ROWS |= {"cp": -1, "tp": -1, "p": -2, "po": -3, "o": -4, "i": -5}
OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
SITE = re.compile(rf"({'|'.join(ROWS)})(z|[1-9]|10)")
# The head's outline has radius 1, and the ring through Fpz, T7 and Oz this.
RING = 0.8
# Names such as F1, F2, F3 alone are more often features than electrodes.
FEWEST_ROWS, FEWEST_SENSORS = 3, 4
GRID = 56


@dataclass(frozen=True, eq=False)
class Scalp:
    """Sensors of one type: their columns, and their places as complex numbers."""

    kind: str
    columns: list[int]
    places: np.ndarray

    @property
    def radius(self) -> float:
        return max(1.0, 1.04 * float(np.abs(self.places).max()))

    def field(self, weights: Floats) -> Floats:
        """The thin-plate spline through the sensors' weights, on a square grid."""
        return (self._spline @ weights[self.columns]).reshape(GRID, GRID)

    @cached_property
    def _spline(self) -> Floats:
        def basis(at: np.ndarray) -> Floats:
            distance = np.abs(at[:, None] - self.places)
            bends = distance**2 * np.log(np.where(distance > 0, distance, 1))
            return np.column_stack([bends, np.ones(len(at)), at.real, at.imag])

        n, line = len(self.places), np.linspace(-self.radius, self.radius, GRID)
        system = np.zeros((n + 3, n + 3))
        system[:n] = basis(self.places)
        system[n:, :n] = system[:n, n:].T
        return basis((line + 1j * line[:, None]).ravel()) @ np.linalg.pinv(system)[:, :n]


def scalps(
    names: Sequence[str], types: Sequence[str], positions: Mapping[str, Sequence[float]]
) -> list[Scalp]:
    """A scalp for each type of sensor that can be mapped, from `positions` or else from names."""
    found = []
    for kind in dict.fromkeys(types):
        own = {i: name for i, name in enumerate(names) if types[i] == kind}
        placed = {i: positions[name] for i, name in own.items() if name in positions}
        places = _flattened(placed) if placed else _by_name(own)
        distinct = len({np.round(place, 2) for place in places.values()})
        # Planar gradiometers come in pairs at one place, and have no field to draw.
        if distinct >= FEWEST_SENSORS and 2 * distinct > len(own):
            found.append(Scalp(kind, list(places), np.array(list(places.values()))))
    return found


def _flattened(positions: dict[int, Sequence[float]]) -> dict[int, complex]:
    """The azimuthal equidistant projection from the crown, with the level of the ears at 1."""
    x, y, z = np.array(list(positions.values()), float).T
    polar = np.arctan2(np.hypot(x, y), z) / (np.pi / 2)
    return dict(zip(positions, (polar * np.exp(1j * np.arctan2(y, x))).tolist(), strict=True))


def _by_name(names: dict[int, str]) -> dict[int, complex]:
    places, rows = {}, set()
    for i, name in names.items():
        label = re.split(r"[-.:( ]", re.sub(r"^eeg[ ._-]", "", name.strip().lower()))[0]
        if site := SITE.fullmatch(OLD_NAMES.get(label, label)):
            rows.add(ROWS[site[1]])
            places[i] = _site(ROWS[site[1]], 0 if site[2] == "z" else int(site[2]))
    return places if len(rows) >= FEWEST_ROWS else {}


def _site(row: int, number: int) -> complex:
    """A row bends from the midline to the ring. Odd numbers are on the left, and 7 is on it."""
    end = np.exp(1j * np.radians(18 * np.clip(row, -4, 4))) * max(1, abs(row) / 4)
    out = 1 if abs(row) >= 4 and number else -(-number // 2) / 4
    place = (
        end * out if out > 1 else out * end.real + 1j * (row / 4 + (end.imag - row / 4) * out**2)
    )
    return RING * complex(-place.real if number % 2 else place.real, place.imag)
