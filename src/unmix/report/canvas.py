"""A plot as a frame and its marks, which a figure or the page can show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.ticker import FixedLocator, MaxNLocator

# Okabe and Ito's colours, which stay apart in every common kind of colour blindness.
BLUE, ORANGE, VERMILION, GREEN = "#0072b2", "#e69f00", "#d55e00", "#009e73"
INK, GREY, FAINT = "#1f2933", "#56626e", "#c9d0d6"
FONT = "DejaVu Sans"  # Matplotlib brings it, so pages look alike everywhere.
STYLE = {
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": GREY,
    "ytick.labelcolor": GREY,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
}
# Lengths are in points, which the page takes for its pixels.
POINTS = 72
UNIT = 176  # Two fit across a phone.
LETTER, LINE = 6.4, 14
LONGEST_NAME = 16


@dataclass(frozen=True)
class Scale:
    """One axis. If it has `names`, they stand at 0, 1, 2 and so on."""

    label: str
    low: float
    high: float
    log: bool = False
    names: tuple[str, ...] = ()
    steps: tuple[float, ...] = (1, 2, 5, 10)
    whole: bool = False

    @lru_cache(256)  # noqa: B019  Scales are small, and cards repeat them.
    def ticks(self, most: int) -> dict[float, str]:
        if self.names:
            return dict(enumerate(self.names))
        if self.log:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            places = [10.0**power for power in powers[:: len(powers) // (most + 1) + 1]]
        else:
            locator = MaxNLocator(most, steps=self.steps, integer=self.whole)
            slack = 1e-9 * (self.high - self.low)
            found = locator.tick_values(self.low, self.high)
            places = [x for x in found if self.low - slack <= x <= self.high + slack]
        return {x: number(x) for x in places}


@dataclass(frozen=True)
class Frame:
    """All of a plot but its data. A `bare` one has no axes, and keeps only the label below."""

    x: Scale
    y: Scale
    width: int
    height: int
    title: str = ""
    square: bool = False
    bare: bool = False

    @cached_property
    def ticks(self) -> tuple[dict[float, str], dict[float, str]]:
        if self.bare:
            return {}, {}
        across = self.x.ticks(max(4, self.width // 60))
        if LETTER * len("  ".join(across.values())) > self.width - 56:  # They would touch.
            across = self.x.ticks(len(across) // 2 + 1)
        return across, self.y.ticks(max(3, self.height // 36))

    @cached_property
    def box(self) -> tuple[float, float, float, float]:
        """The left, bottom, width and height of the data's part."""
        left, right, bottom = 2.0, 2.0, 2.0 + LINE * bool(self.x.label)
        if not self.bare:
            across = map(len, self.ticks[0].values())
            left = self._indent + LINE * bool(self.y.label)
            right, bottom = max(10, 2 + LETTER * max(across, default=0) / 2), bottom + LINE + 4
        width, height = (
            self.width - left - right,
            self.height - bottom - 7 - LINE * bool(self.title),
        )
        if self.square:
            point = min(width / (self.x.high - self.x.low), height / (self.y.high - self.y.low))
            left += (width - point * (self.x.high - self.x.low)) / 2
            width, height = point * (self.x.high - self.x.low), point * (self.y.high - self.y.low)
        return left, bottom, width, height

    def add_to(self, figure: Figure) -> Axes:
        """New axes, to `place` and then `letter`."""
        x, y = ("log" if scale.log else "linear" for scale in (self.x, self.y))
        ax = figure.add_axes((0, 0, 1, 1), frame_on=not self.bare, xscale=x, yscale=y)
        ax.minorticks_off()
        ax.set_autoscale_on(False)
        return ax

    def place(self, ax: Axes, x: float = 0, y: float = 0) -> None:
        """With the frame's lower left corner at this point of the figure."""
        left, bottom, width, height = self.box
        across, up = np.array(ax.figure.bbox.size) * POINTS / ax.figure.dpi
        ax.set_position(((x + left) / across, (y + bottom) / up, width / across, height / up))
        ax.viewLim.set_points(np.array([[self.x.low, self.y.low], [self.x.high, self.y.high]]))

    def letter(self, ax: Axes) -> None:
        """Labels in fixed places line up from plot to plot, and need no measuring."""
        for axis, scale, ticks in (
            (ax.xaxis, self.x, self.ticks[0]),
            (ax.yaxis, self.y, self.ticks[1]),
        ):
            axis.set_major_locator(FixedLocator(list(ticks)))
            axis.set_ticklabels(list(ticks.values()), parse_math=False)
            axis.set_label_text(scale.label, parse_math=False)
        _, _, width, height = self.box
        ax.xaxis.set_label_coords(0.5, -(2 if self.bare else LINE + 6) / height)
        ax.yaxis.set_label_coords(-self._indent / width, 0.5)
        ax.set_title(self.title, loc="left", y=1, pad=7, size=10, weight="bold", parse_math=False)

    @property
    def _indent(self) -> float:
        return 9 + LETTER * max([3, *map(len, self.ticks[1].values())])


@dataclass(frozen=True, eq=False)
class Panel:
    """A plot: its frame, what draws its marks, and what it shows, for those who cannot see it."""

    frame: Frame
    marks: Callable[[Axes], object]
    description: str
    photographic: bool = False

    def framed(self, **changes: Any) -> "Panel":
        return replace(self, frame=replace(self.frame, **changes))

    def titled(self, title: str) -> "Panel":
        return self.framed(title=title, height=self.frame.height + LINE)


def styled() -> Any:
    """A context in which plots take the report's style, and not the user's."""
    return matplotlib.style.context(STYLE, after_reset=True)


def number(x: float) -> str:
    """A tick's label: short, with a true minus sign."""
    for size, suffix in (1e6, "M"), (1e3, "k"):
        if size <= abs(x) < 1e3 * size and x % (size / 10) == 0:
            return number(x / size) + suffix
    return f"{x + 0.0:.6g}".replace("e-0", "e-").replace("-", "\N{MINUS SIGN}")


def legible(name: str, fallback: str) -> str:
    """A user's name for a plot: shortened in the middle, and replaced if the font lacks it."""
    font = get_font(findfont(FONT))
    if not all(font.get_char_index(ord(letter)) for letter in name):
        return fallback
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def rounded_up(x: float, steps: Sequence[float] = (1, 2, 5, 10)) -> float:
    """The next round number. Round limits let cards share their frames."""
    power = 10.0 ** math.floor(math.log10(x)) if x > 0 else 1.0
    return next(step * power for step in steps if step * power >= x * (1 - 1e-12))
