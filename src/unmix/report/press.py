"""From panels to the page's images.

Matplotlib spends its time on axes, ticks and text, and little on the data. Cards have few distinct
frames, so each frame is drawn once, and only the marks again.
"""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from unmix.report.canvas import POINTS, Frame, Panel

# Two to a point, for sharp screens.
DOTS = 144
# A blank frame takes up to a few megabytes.
MOST_FRAMES = 48


class Press:
    """Turns panels into images. Use it within `styled`."""

    def __init__(self) -> None:
        self._axes: dict[object, Axes] = {}
        self._blanks: dict[Frame, object] = {}

    def image(self, panel: Panel) -> Image.Image:
        frame, ax = panel.frame, self._axes_for(panel.frame)
        canvas: Any = ax.figure.canvas
        frame.place(ax)
        if frame in self._blanks:
            canvas.restore_region(self._blanks[frame])
        else:
            frame.letter(ax)
            canvas.draw()
            if len(self._blanks) < MOST_FRAMES:
                self._blanks[frame] = canvas.copy_from_bbox(ax.figure.bbox)
        own = set(ax.get_children())
        panel.marks(ax)
        marks = [artist for artist in ax.get_children() if artist not in own]
        for artist in sorted(marks, key=lambda artist: artist.get_zorder()):
            ax.draw_artist(artist)
            artist.remove()
        return Image.frombytes("RGBA", canvas.get_width_height(), canvas.buffer_rgba())

    def _axes_for(self, frame: Frame) -> Axes:
        kind = frame.width, frame.height, frame.x.log, frame.y.log, frame.bare
        if kind not in self._axes:
            figure = Figure((frame.width / POINTS, frame.height / POINTS), DOTS)
            self._axes[kind] = frame.add_to(FigureCanvasAgg(figure).figure)
        return self._axes[kind]
