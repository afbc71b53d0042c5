"""The figures made of boxes: confusion matrices, the train-by-test matrix and the cohort's flow."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from benchmark.report.figures.style import WIDTH, Rows, canvas, short, small_panels

LINE_INCHES, BOX_PADDING, ARROW_INCHES = 0.145, 0.14, 0.3
CHARACTERS_PER_INCH = 15


def confusion(rows: Rows, classes: Sequence[str]) -> Figure:
    """All matrices share one axes, which draws several times faster than one each."""
    columns = min(len(rows), 4)
    lines = math.ceil(len(rows) / columns)
    figure = canvas(0.3 + 1.6 * lines)
    axes = figure.subplots()
    for index, row in enumerate(rows):
        left, top = 3.2 * (index % columns), 3.6 * (index // columns)
        counts = np.array([[row["tp"], row["fn"]], [row["fp"], row["tn"]]])
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        edges = np.arange(3)
        axes.pcolormesh(left + edges, top + edges, shares, cmap="Blues", vmin=-0.05, vmax=1.1)
        centred: dict[str, Any] = {"ha": "center", "va": "center"}
        for (y, x), value in np.ndenumerate(counts):
            colour = "white" if shares[y, x] > 0.6 else "black"
            text = f"{value:,.1f}".removesuffix(".0")
            axes.text(left + x + 0.5, top + y + 0.5, text, color=colour, **centred)
        name = textwrap.fill(short(row["name"], 44), 27, max_lines=2, placeholder="…")
        axes.text(left + 1, top - 0.12, name, ha="center", va="bottom")
        for place, name in enumerate(short(one, 11) for one in reversed(classes)):
            small: dict[str, Any] = centred | {"size": 6, "color": "0.3"}
            axes.text(left + place + 0.5, top + 2.25, name, **small)
            axes.text(left - 0.16, top + place + 0.5, name, rotation=90, **small)
    middle = 1.6 * columns - 0.8
    axes.set(xlim=(middle - 6.4, middle + 6.4), ylim=(3.6 * lines - 1, -0.9))
    axes.set_axis_off()
    return figure


def matrix(cells: Mapping[str, Sequence[tuple[str, str, float]]]) -> Figure:
    """One panel per recipe. Each cell is a training set, a test set and an AUROC."""
    every = [cell for own in cells.values() for cell in own]
    sources = list(dict.fromkeys(cell[0] for cell in every))
    targets = list(dict.fromkeys([*sources, *(cell[1] for cell in every)]))
    columns = min(len(cells), max(1, 8 // len(targets)))
    figure, panels = small_panels(len(cells), columns, 0.4 + 0.36 * len(sources))
    for place, (axes, (name, own)) in enumerate(zip(panels, cells.items(), strict=True)):
        values = np.full((len(sources), len(targets)), np.nan)
        for source, target, auroc in own:
            y, x = sources.index(source), targets.index(target)
            values[y, x] = auroc
            colour = "white" if auroc > 0.82 else "black"
            axes.text(x, y, f"{auroc:.3f}", ha="center", va="center", color=colour)
            if source == target:
                axes.add_patch(
                    Rectangle((x - 0.46, y - 0.44), 0.92, 0.88, fill=False, color=colour)
                )
        axes.imshow(values, cmap="Blues", vmin=0.5, vmax=1.0, aspect="auto")
        is_lowest = place + columns >= len(cells)
        axes.set_xticks(range(len(targets)), [short(t, 13) if is_lowest else "" for t in targets])
        axes.set_yticks(
            range(len(sources)), ["" if place % columns else short(s, 16) for s in sources]
        )
        axes.tick_params(length=0, labelsize=7)
        axes.spines[:].set_visible(False)
        axes.set_title(short(name, 27), size=8)
    figure.supxlabel("Tested on", size=8)
    figure.supylabel("Trained on", size=8)
    return figure


def flow(
    listed: str, excluded: Sequence[str], included: Sequence[str], parts: Sequence[Sequence[str]]
) -> Figure:
    """Laid out in inches, from the top."""
    side = [
        line
        for why in excluded
        for line in textwrap.wrap(short(why, 200), 46, subsequent_indent="   ")
    ]
    side = ["Left out", *side] if side else []

    def height(lines: Sequence[str]) -> float:
        return LINE_INCHES * len(lines) + BOX_PADDING if lines else 0

    included_top = height([listed]) + ARROW_INCHES + height(side)
    parts_top = included_top + height(included) + ARROW_INCHES
    bottom = parts_top + height(parts[0]) if parts else parts_top - ARROW_INCHES
    figure = canvas(bottom + 0.4)
    axes = figure.subplots()
    axes.set(xlim=(0, WIDTH), ylim=(bottom + 0.02, -0.02))
    axes.set_axis_off()

    def box(centre: float, top: float, width: float, lines: Sequence[str], fill: str) -> None:
        axes.add_patch(
            Rectangle((centre - width / 2, top), width, height(lines), fc=fill, ec="0.3", lw=0.6)
        )
        text = "\n".join(
            line if lines is side else short(line, int(width * CHARACTERS_PER_INCH))
            for line in lines
        )
        x, align = (centre - width / 2 + 0.1, "left") if lines is side else (centre, "center")
        axes.text(x, top + height(lines) / 2, text, ha=align, va="center", size=7.5)

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        style = {"arrowstyle": "->", "color": "0.3", "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", end, start, arrowprops=style)

    middle = WIDTH / 2
    box(middle, 0, 2.2, [listed], "white")
    arrow((middle, height([listed])), (middle, included_top))
    if side:
        top = height([listed]) + ARROW_INCHES / 2
        box(WIDTH - 1.55, top, 3.05, side, "0.95")
        arrow((middle, top + height(side) / 2), (WIDTH - 3.075, top + height(side) / 2))
    box(middle, included_top, 2.2, included, "#DCEBF5")
    for place, part in enumerate(parts):
        centre = WIDTH * (place + 0.5) / len(parts)
        box(centre, parts_top, min(2.2, WIDTH / len(parts) - 0.1), part, "white")
        arrow((middle, parts_top - ARROW_INCHES), (centre, parts_top))
    return figure
