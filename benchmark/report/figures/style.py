"""What all figures share: size, colours, names and legends."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmark.report.document import one_line

Rows = Sequence[dict[str, Any]]

WIDTH = 7.2  # inches: a journal's two columns
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]
DASHES = ["-", "--", "-."]
MARKERS = "os^Dv"
GUIDE: dict[str, Any] = {"color": "0.5", "linestyle": ":", "linewidth": 0.9, "zorder": 1}
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "figure.dpi": 300,
    "savefig.dpi": "figure",
    # Users' names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    "text.usetex": False,
}


def short(name: str, most: int = 34) -> str:
    name = one_line(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def look(row: dict[str, Any], marked: bool = False) -> dict[str, Any]:
    lap, colour = divmod(row["style"], len(COLOURS))
    style = {"color": COLOURS[colour], "linestyle": DASHES[lap % len(DASHES)]}
    return style | {"marker": MARKERS[lap % len(MARKERS)] if marked else ""}


def canvas(height: float, legend: Rows = (), **line: Any) -> Figure:
    """A figure with room for a legend of these rows below its axes."""
    names = [short(row["name"]) for row in legend]
    columns = 4 if max(map(len, names), default=0) < 23 else 2
    figure = Figure((WIDTH, height + 0.17 * math.ceil(len(names) / columns)), layout="constrained")
    if legend:
        handles = [Line2D([], [], **look(row, marked=True) | line) for row in legend]
        figure.legend(handles, names, loc="outside lower center", ncols=columns, handlelength=2.8)
    return figure


def label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y)


def small_panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    lines = math.ceil(count / columns)
    figure = canvas(0.55 + height * lines)
    return figure, [figure.add_subplot(lines, columns, place + 1) for place in range(count)]
