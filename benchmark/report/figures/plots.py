"""What each figure shows, as plain numbers that can be hashed without importing matplotlib."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from benchmark import scoring
from benchmark.report.boards import Board
from benchmark.report.document import inline
from benchmark.report.entries import BoardEntry
from benchmark.runs import store
from benchmark.scoring import Score, curves, froc
from benchmark.scoring.runs import read_saved
from datamodules.manifest import PATIENTS_UNKNOWN

RISKS = np.arange(1, 100) / 100
MAX_POINTS = 1000
HIGHLIGHTED = 5


@dataclass(frozen=True)
class Plot:
    """`name` is a function that render.py lists, and `data` holds its arguments."""

    name: str
    caption: str
    data: dict[str, Any]
    # For the file's name, where one function draws several figures.
    prefix: str = ""
    # For a figure of several data sets, which has no one table's title and name.
    title: str = ""


def line(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """A long curve keeps the points where it has moved visibly."""
    points = np.array([x, y], float)
    if len(x) > MAX_POINTS:
        moved = np.diff(np.round(points.clip(max=max(froc.RATES) + 1) * MAX_POINTS)).any(axis=0)
        points = points[:, np.r_[True, moved]]
    return points.round(5).tolist()


def series(board: Board, entry: BoardEntry, **data: Any) -> dict[str, Any]:
    """An entry keeps its colour in every figure."""
    return {"name": entry.name, "style": board.scored.index(entry), **data}


def highlighted(board: Board) -> list[BoardEntry]:
    """The best model, the best of the other kind, the comparators, and then the next best."""
    models = [entry for entry in board.models if not np.isnan(entry.auroc.value)]
    bests = {entry.uses_mask: entry for entry in reversed(models)}.values()
    chosen = list(dict.fromkeys([*bests, *board.comparators, *models]))[:HIGHLIGHTED]
    return [entry for entry in board.ranked if entry in chosen and not np.isnan(entry.auroc.value)]


def roc_row(entry: BoardEntry, score: Score) -> dict[str, Any]:
    labels, logits, strata, _ = score.predictions.stacked()
    point = [1 - score.metrics["specificity"].value, score.metrics["sensitivity"].value]
    return {
        "name": entry.name,
        "auroc": inline(score.metrics["auroc"]),
        "roc": line(*curves.roc_within(labels, logits, strata)),
        "point": point,
    }


def curve_panels(part: str, scores: dict[BoardEntry, Score], positive: str) -> Plot:
    rows = []
    for style, (entry, score) in enumerate(scores.items()):
        labels, logits, strata, patients = score.predictions.stacked()
        row = roc_row(entry, score) | {
            "style": style,
            "band": [
                curves.BAND_GRID.tolist(),
                *curves.roc_band(labels, logits, strata, patients).round(4).tolist(),
            ],
            "precision": line(*curves.precision_recall_within(labels, logits, strata)),
        }
        if score.predictions.is_probability:
            row["calibration"] = line(*curves.calibration(labels, logits))
            row["benefit"] = line(RISKS, curves.net_benefit(labels, logits, RISKS))
        rows.append(row)
    caption = (
        f"The {part} part's (a) ROC curves, with 95% bands and a mark at each threshold, (b) "
        "precision-recall curves, (c) calibration, in five bins of about equal size, and (d) "
        "decision curves. Dotted lines mark chance in (a) and (b), perfect calibration in (c), and "
        "treating all or none in (d)."
    )
    if any(score.predictions.stacked()[2].any() for score in scores.values()):
        caption += " The curves in (a) and (b) are means over the trained models."
    data = {"rows": rows, "prevalence": labels.mean(), "positive": positive}
    return Plot("curves", caption, data, prefix="" if part == "test" else part)


def matrix(boards: Sequence[Board]) -> Iterator[Plot]:
    cells: dict[str, list[tuple[str, str, float]]] = defaultdict(list)
    for board in boards:
        for entry in (entry for entry in board.models if entry.runs):
            cells[entry.name].append(
                (board.trained_on or board.dataset, board.dataset, entry.auroc.value)
            )
    if cells:
        caption = (
            "AUROC by training set (rows) and test set (columns). A frame marks an internal test."
        )
        marks = sorted(
            {mark for board in boards for mark in board.marks if mark != PATIENTS_UNKNOWN}
        )
        budgets = sorted({f"budget {e.budget}" for board in boards for e in board.models if e.runs})
        yield Plot("matrix", caption, {"cells": cells}, title=", ".join([*budgets, *marks]))


def performance(board: Board) -> Iterator[Plot]:
    seeds = any(entry.seed_count > 1 for entry in board.scored)
    first_seed = " Each curve is its row's first seed." if seeds else ""
    shown, positive = highlighted(board), board.class_names[1]
    if shown:
        yield curve_panels("test", {entry: entry.score for entry in shown}, positive)
    if shown and (others := [entry for entry in board.ranked if entry not in shown]):
        yield Plot(
            "roc_panels",
            f"The other rows' ROC curves, each with its threshold, and {shown[0].name} in grey.",
            {
                "rows": [roc_row(e, e.score) for e in others],
                "best": roc_row(shown[0], shown[0].score),
            },
        )
    if trained := [entry for entry in board.models if entry.training][:HIGHLIGHTED]:
        yield curve_panels(
            "training", {e: scoring.score(e.training) for e in trained if e.training}, positive
        )
    if rows := [
        series(board, entry, froc=line(*froc.curve(found, board.cases.cases["patient"].nunique())))
        for entry in board.scored
        for found in entry.score.predictions.detections[:1]
        if found["label"].any()
    ]:
        caption = "FROC curves over all candidates of the test scans, by LUNA16's rules."
        yield Plot("froc", caption + first_seed, {"rows": rows, "rates": froc.RATES})
    yield Plot(
        "confusion",
        "Confusion matrices at each row's threshold. Rows are the true class and columns the call. "
        "Shading is the share of the true class."
        + (" Counts are means over the trained models." if seeds else ""),
        {
            "rows": [
                {"name": entry.name, **entry.score.confusion}
                for entry in board.ranked
                if entry.score.predictions.has_threshold
            ],
            "classes": list(board.class_names),
        },
    )


def differences(board: Board) -> Iterator[Plot]:
    if not board.comparisons or np.isnan(board.ranked[0].auroc.low):
        return
    rows = [
        {
            "name": pair[0].name,
            "estimate": astuple(board.comparisons[pair].differences["auroc"]),
            "detectable": board.tests["bootstrap", "auroc"][pair].verdict == "detectable",
        }
        for pair in board.against_best
    ]
    yield Plot(
        "forest",
        "Each row's AUROC minus the best row's, with 95% intervals from paired resamples. Filled "
        "marks are detectable after Holm's correction, which the intervals do not have.",
        {"rows": rows, "best": board.ranked[0].name},
    )


def history(entry: BoardEntry) -> dict[str, list[float]]:
    """The first run's epochs, its phases end to end. A GAN's have no validation loss."""
    columns = ["train_loss", "val_loss", "val_auroc", "train_accuracy", "val_accuracy"]
    if not entry.runs or not (path := entry.runs[0].folder / store.CURVES).is_file():
        return {}
    epochs = read_saved(path, ["phase"]).reindex(columns=["phase", *columns])
    epochs = epochs.dropna(subset=columns, how="all")
    if epochs.empty:
        return {}
    phases = (epochs["phase"] != epochs["phase"].shift()).cumsum()
    return {"phases": phases.tolist()} | {name: epochs[name].tolist() for name in columns}


def size(entry: BoardEntry) -> float | None:
    """A control's two or three parameters would squeeze the networks into a corner."""
    return entry.parameters if (entry.parameters or 0) > 1000 else None


def training(board: Board) -> Iterator[Plot]:
    if rows := [series(board, e, **epochs) for e in board.ranked if (epochs := history(e))]:
        yield Plot(
            "training",
            "Training curves of each row's first run. Phases follow one another, with a break "
            "between them. Recipes weight their losses differently, so compare shapes, not levels.",
            {"rows": rows},
        )
    rows = [
        series(board, e, auroc=astuple(e.auroc), seconds=e.seconds, parameters=size(e))
        for e in board.scored
        if e.runs and not np.isnan(e.auroc.value)
    ]
    if len(rows) > 1:
        yield Plot(
            "cost",
            "Test AUROC, with its 95% interval, against (a) the training time of one run, its "
            "earlier stages included, and (b) the parameters of each network.",
            {"rows": rows},
        )
