"""Draw the manual's chart from the first table of its page: python benchmarks/chart.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# Columns of the table, and their colours.
SHOWN = {
    1: ("fastica, against scikit-learn", "#0072b2"),
    3: ("fastica, against picard", "#56b4e9"),
    4: ("auto, against scikit-learn", "#e69f00"),
}

lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").split("\n| Workload |")[1]
rows = [line.strip("| ").split(" | ") for line in lines.split("\n\n")[0].splitlines()[2:]]
rows = [row for row in rows if not row[0].startswith("**")]

figure = Figure(figsize=(7, 5), layout="constrained")
ax = figure.subplots()
for place, (column, (label, colour)) in enumerate(SHOWN.items()):
    ratios = np.array([float(row[column].rstrip("x")) for row in rows])
    heights = np.arange(len(rows)) + 0.27 * (place - 1)
    ax.barh(heights, ratios - 1, 0.25, left=1, color=colour, label=label)
ax.axvline(1, color="black", linewidth=0.8)
ax.set(xscale="log", xlim=(0.08, 50), xlabel="Times as fast as the peer")
ax.set_xticks([0.1, 0.3, 1, 3, 10, 30], ["0.1", "0.3", "1", "3", "10", "30"])
ax.set_yticks(range(len(rows)), [row[0] for row in rows])
ax.invert_yaxis()
ax.spines[["top", "right"]].set_visible(False)
ax.legend(frameon=False, loc="upper right")
figure.savefig(DOCS / "speed.png", dpi=110)
