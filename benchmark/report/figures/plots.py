"""What each figure shows, as plain numbers that can be hashed without importing matplotlib."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from benchmark.report.boards import Board
from benchmark.report.entries import BoardEntry
from benchmark.runs import store
from benchmark.scoring import Predictions, curves, froc
from benchmark.scoring.runs import read_saved

RISKS = np.arange(1, 100) / 100
MAX_POINTS = 1000
FIRST_SEED = " Each curve is its row's first seed."


@dataclass(frozen=True)
class Plot:
    """`name` is a function in drawing.py, and `data` holds its arguments."""

    name: str
    caption: str
    data: dict[str, Any]
    # For the file's name, where one function draws several figures.
    prefix: str = ""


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


def curve_panels(board: Board, part: str, cases: dict[BoardEntry, Predictions]) -> Plot:
    rows = []
    for entry, own in cases.items():
        labels, logits = own.labels, own.logits[0]
        lines = {
            "roc": line(*curves.roc_within(labels, logits, own.strata)),
            "precision": line(*curves.precision_recall_within(labels, logits, own.strata)),
            "calibration": line(*curves.calibration(labels, logits)),
            "benefit": line(RISKS, curves.net_benefit(labels, logits, RISKS)),
        }
        rows.append(series(board, entry, **lines))
    caption = (
        f"The {part} cases' (a) ROC curves, (b) precision-recall curves, (c) calibration, in five "
        "bins of about equal size, and (d) decision curves. Dotted lines mark chance in (a) "
        "and (b), perfect calibration in (c), and treating all or none in (d)."
    )
    if any(own.strata.any() for own in cases.values()):
        caption += " The curves in (a) and (b) are means of the folds' own."
    if any(len(own.logits) > 1 for own in cases.values()):
        caption += FIRST_SEED
    data = {"rows": rows, "prevalence": labels.mean()}
    return Plot("curves", caption, data, prefix="" if part == "test" else part)


def performance(board: Board) -> Iterator[Plot]:
    seeds = any(entry.seed_count > 1 for entry in board.scored)
    first_seed = FIRST_SEED if seeds else ""
    if ranked := {e: e.score.predictions for e in board.scored if not np.isnan(e.auroc.value)}:
        yield curve_panels(board, "test", ranked)
    if trained := {entry: cases for entry in board.scored if (cases := entry.training)}:
        yield curve_panels(board, "training", trained)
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
        "Confusion matrices at each row's threshold. Shading is the share of the true class."
        + (" Counts are means over seeds." if seeds else ""),
        {"rows": [series(board, entry, **entry.score.confusion) for entry in board.scored]},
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
    if rows := [series(board, e, **epochs) for e in board.scored if (epochs := history(e))]:
        yield Plot(
            "training",
            "Training curves of each row's first run. Phases follow one another, with a break "
            "between them. Rows that share a phase overlap. Recipes weight their losses "
            "differently, so compare shapes, not levels.",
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
