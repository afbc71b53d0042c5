"""The report's curves and point plots, from the numbers that plots.py gathers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from benchmark.report.figures.style import (
    COLOURS,
    GUIDE,
    Rows,
    canvas,
    label,
    look,
    short,
    small_panels,
)

# Each curve of training, with its panel, name, colour and dashes.
HISTORY: dict[str, tuple[int, str, str, Any]] = {
    "train_loss": (0, "Training", COLOURS[0], "-"),
    "val_loss": (0, "Validation", COLOURS[1], "-"),
    "train_accuracy": (1, "", COLOURS[0], "-"),
    "val_accuracy": (1, "", COLOURS[1], "-"),
    "val_auroc": (1, "Validation AUROC", COLOURS[2], "--"),
}


def _roc(axes: Axes, row: dict[str, Any], colour: str) -> None:
    axes.plot(*row["roc"], color=colour)
    axes.plot(*row["point"], "o", color=colour, markersize=5, markeredgecolor="white", zorder=3)


def curves(rows: Rows, prevalence: float, positive: str) -> Figure:
    figure = canvas(6.0 + 0.17 * ((len(rows) + 1) // 2))
    roc, precision, calibration, benefit = figure.subplots(2, 2).flat
    for row in rows:
        _roc(roc, row, colour := look(row)["color"])
        roc.fill_between(*row["band"], color=colour, alpha=0.11, linewidth=0)
        precision.plot(*row["precision"], drawstyle="steps-pre", **look(row))
        if "calibration" in row:
            calibration.plot(*row["calibration"], **look(row, marked=True))
            benefit.plot(*row["benefit"], **look(row))
    names = [f"{short(row['name'], 30)}: AUROC {row['auroc']}" for row in rows]
    handles = [Line2D([], [], **look(row, marked=True)) for row in rows]
    figure.legend(handles, names, loc="outside lower center", ncols=2)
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
    label(
        calibration,
        "(c) Calibration",
        "Mean predicted probability",
        f"Share that is {short(positive, 24)}",
    )
    label(benefit, "(d) Decision curve", "Threshold probability", "Net benefit")
    return figure


def roc_panels(rows: Rows, best: dict[str, Any]) -> Figure:
    figure, panels = small_panels(len(rows), 4, 1.65)
    for axes, row in zip(panels, rows, strict=True):
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.plot(*best["roc"], color="0.7", linewidth=0.9)
        _roc(axes, row, COLOURS[0])
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.set_title(short(row["name"], 27), size=7.5)
        axes.text(1, 0.03, row["auroc"], ha="right", size=7)
    figure.supxlabel("1 - specificity", size=8)
    figure.supylabel("Sensitivity", size=8)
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
    figure, panels = small_panels(2 * len(rows), 4, 1.15)
    for row, *pair in zip(rows, panels[::2], panels[1::2], strict=True):
        epochs, breaks = (
            np.arange(len(row["phases"])) + 1,
            np.flatnonzero(np.diff(row["phases"])) + 1,
        )
        for column, (panel, _, colour, dashes) in HISTORY.items():
            points = np.insert(np.array([epochs, row[column]], float), breaks, np.nan, axis=1)
            marker = "." if len(epochs) <= 25 else ""
            pair[panel].plot(*points, color=colour, linestyle=dashes, marker=marker)
        for axes, title in zip(
            pair, (f"{short(row['name'], 22)}: loss", "Accuracy, AUROC"), strict=True
        ):
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
            axes.yaxis.set_major_locator(MaxNLocator(3))
            axes.set_title(title, size=7.5)
            axes.set_xlabel("Epoch" if row is rows[-1] else "", labelpad=1)
    named = [(name, colour, dashes) for _, name, colour, dashes in HISTORY.values() if name]
    handles = [Line2D([], [], color=c, linestyle=dashes, label=name) for name, c, dashes in named]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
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
