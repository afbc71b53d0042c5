"""A figure's files, from its name and data."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from benchmark.report.figures.diagrams import confusion, flow, matrix
from benchmark.report.figures.drawing import cost, curves, forest, froc, roc_panels, training
from benchmark.report.figures.style import STYLE, short

PLOTS: dict[str, Callable[..., Figure]] = {
    plot.__name__: plot
    for plot in (confusion, cost, curves, flow, forest, froc, matrix, roc_panels, training)
}


def render(
    name: str, title: str, data: dict[str, Any], suffixes: Sequence[str]
) -> dict[str, bytes]:
    """The title travels with the file, so a simulated or shortened result says so anywhere."""
    with mpl.rc_context(STYLE):
        figure = PLOTS[name](**data)
        figure.suptitle(short(title, 120), x=0.01, ha="left", size=7.5, color="0.35")
        # Once, here: a figure that keeps its layout engine is drawn twice for every file.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        files = {suffix: io.BytesIO() for suffix in suffixes}
        for suffix, file in files.items():
            figure.savefig(file, format=suffix.lstrip("."))
    return {suffix: file.getvalue() for suffix, file in files.items()}
