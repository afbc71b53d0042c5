"""The report's figures in matplotlib, from the numbers that plots.py gathers."""

import io
import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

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


def curves(rows: Rows, prevalence: float) -> Figure:
    figure = canvas(6.0, rows)
    roc, precision, calibration, benefit = figure.subplots(2, 2).flat
    for row in rows:
        roc.plot(*row["roc"], **look(row))
        precision.plot(*row["precision"], drawstyle="steps-pre", **look(row))
        calibration.plot(*row["calibration"], **look(row, marked=True))
        benefit.plot(*row["benefit"], **look(row))
    for axes in (roc, precision, calibration):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], **GUIDE)
    precision.axhline(prevalence, **GUIDE)
    risks = np.linspace(0, 0.99, 200)
    benefit.plot(risks, prevalence - (1 - prevalence) * risks / (1 - risks), **GUIDE)
    benefit.axhline(0, **GUIDE)
    benefit.set(xlim=(-0.02, 1.02), ylim=(-0.2 * prevalence, 1.05 * prevalence))
    label(roc, "(a) ROC", "1 - specificity", "Sensitivity")
    label(precision, "(b) Precision-recall", "Recall", "Precision")
    label(calibration, "(c) Calibration", "Mean predicted probability", "Share of positives")
    label(benefit, "(d) Decision curve", "Threshold probability", "Net benefit")
    return figure


def froc(rows: Rows, rates: Sequence[float]) -> Figure:
    figure = canvas(3.4, rows)
    axes = figure.subplots()
    shown = np.geomspace(rates[0], rates[-1], 600)
    for row in rows:
        axes.plot(shown, np.interp(shown, *row["froc"]), **look(row))
    axes.set(xscale="log", xlim=(rates[0], rates[-1]), ylim=(0, 1.02))
    axes.set_xticks(rates, [f"{rate:g}" for rate in rates])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(color="0.92")
    label(axes, "", "False positives per scan", "Sensitivity")
    return figure


def confusion(rows: Rows) -> Figure:
    """All matrices share one axes, which draws several times faster than one each."""
    columns = min(len(rows), 4)
    lines = math.ceil(len(rows) / columns)
    figure = canvas(0.3 + 1.3 * lines)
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
        name = textwrap.fill(short(row["name"], 44), 24, max_lines=2, placeholder="…")
        axes.text(left + 1, top - 0.12, name, ha="center", va="bottom")
        for place, sign in enumerate("+\N{MINUS SIGN}"):
            small: dict[str, Any] = centred | {"size": 6.5, "color": "0.3"}
            axes.text(left + place + 0.5, top + 2.25, f"called {sign}", **small)
            axes.text(left - 0.32, top + place + 0.5, f"true {sign}", **small)
    middle = 1.6 * columns - 0.8
    axes.set(xlim=(middle - 6.4, middle + 6.4), ylim=(3.6 * lines - 1, -0.9))
    axes.set_axis_off()
    return figure


def forest(rows: Rows, best: str) -> Figure:
    figure = canvas(0.95 + 0.23 * len(rows))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        value, low, high = row["estimate"]
        axes.plot([low, high], [place, place], color=COLOURS[0])
        fill = COLOURS[0] if row["detectable"] else "white"
        axes.plot(value, place, "o", color=COLOURS[0], markerfacecolor=fill, markersize=5)
    axes.axvline(0, **GUIDE)
    axes.set_yticks(range(len(rows)), [short(row["name"]) for row in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"AUROC minus that of {short(best)}")
    return figure


def training(rows: Rows) -> Figure:
    figure = canvas(4.6, rows)
    panels = {
        "train_loss": "(a) Training loss",
        "val_loss": "(b) Validation loss",
        "val_auroc": "(c) Validation AUROC",
        "train_accuracy": "(d) Training accuracy",
        "val_accuracy": "(e) Validation accuracy",
    }
    marked = max(len(row["phases"]) for row in rows) <= 25
    for place, (column, title) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(2, 3, place)
        for row in rows:
            points = np.array([np.arange(len(row["phases"])) + 1, row[column]], float)
            breaks = np.flatnonzero(np.diff(row["phases"])) + 1
            axes.plot(*np.insert(points, breaks, np.nan, axis=1), **look(row, marked))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        label(axes, title, "Epoch", "")
    return figure


def cost(rows: Rows) -> Figure:
    figure = canvas(2.9, rows, linestyle="", markersize=5)
    time, size = figure.subplots(1, 2, sharey=True)
    for axes, column in ((time, "seconds"), (size, "parameters")):
        for row in rows:
            if spent := row[column]:
                value, low, high = row["auroc"]
                style = look(row, marked=True)
                axes.plot([spent, spent], [low, high], color=style["color"], alpha=0.5)
                axes.plot(spent, value, markersize=5, **style)
        costs = [row[column] for row in rows if row[column]]
        if costs and max(costs) > 30 * min(costs):
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.set_xlim(0, 1.08 * max(costs, default=1))
            axes.locator_params("x", nbins=5)
    time.xaxis.set_major_formatter("{x:,g}")
    size.xaxis.set_major_formatter(EngFormatter())
    label(time, "(a) Training time", "Seconds", "AUROC")
    label(size, "(b) Size", "Parameters", "")
    return figure


PLOTS: dict[str, Callable[..., Figure]] = {
    plot.__name__: plot for plot in (curves, froc, confusion, forest, training, cost)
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
