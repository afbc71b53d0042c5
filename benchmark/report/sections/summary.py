"""The comparison table and what a reader must know to read it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from benchmark.report.boards import Board
from benchmark.report.document import Cell, Section, Table, number
from benchmark.report.entries import UNKNOWN, BoardEntry
from benchmark.scoring import METRICS
from benchmark.scoring.froc import FROC_METRICS
from benchmark.scoring.intervals import RESAMPLES
from benchmark.scoring.subgroups import SMALL_SIDE
from datamodules.manifest import PATIENTS_UNKNOWN, SIMULATED

HEADLINE = ("auroc", "accuracy", "sensitivity", "specificity", "f1")
MARKS = {
    SIMULATED: "The images are simulated: these results say nothing about real scans.",
    PATIENTS_UNKNOWN: "Patients are unknown, so one may be in several parts, and intervals may "
    "be too narrow.",
}

Column = Callable[[BoardEntry], Cell]


def count(parameters: float | None) -> str:
    if parameters is None:
        return ""
    return f"{parameters / 1e6:.1f} M" if parameters >= 1e5 else f"{parameters:,.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def metric_columns(metrics: Iterable[str]) -> dict[str, Column]:
    def column(metric: str) -> Column:
        return lambda entry: entry.score.metrics.get(metric, "")

    return {(METRICS | FROC_METRICS)[metric]: column(metric) for metric in metrics}


def tabulate(
    title: str, entries: Sequence[BoardEntry], columns: dict[str, Column], notes: Iterable[str] = ()
) -> Table:
    """One row per entry. A column that is empty throughout is left out."""
    cells = {
        name: [column(entry) if entry.predictions else "" for entry in entries]
        for name, column in columns.items()
    }
    cells = {name: column for name, column in cells.items() if any(column)}
    rows = [
        [entry.name, *(column[index] for column in cells.values())]
        if entry.predictions
        else [entry.name, entry.status]
        for index, entry in enumerate(entries)
    ]
    return Table(title, ["Recipe", *(cells or ["Result"])], rows, list(notes))


def table(board: Board) -> Table:
    columns = metric_columns([*HEADLINE, "cpm"]) | {
        f"Sensitivity under {SMALL_SIDE} px": lambda entry: (
            entry.small.metrics["sensitivity"] if entry.small else ""
        ),
        "Mean fold AUROC": lambda entry: (
            number(entry.fold_mean_auroc) if entry.fold_count > 1 else ""
        ),
        "AUROC SD over seeds": lambda entry: (
            number(entry.score.seed_sd["auroc"]) if entry.seed_count > 1 else ""
        ),
        "Parameters": lambda entry: count(entry.parameters),
        "Training time": lambda entry: duration(entry.seconds),
        "Gap to best AUROC": lambda entry: gap(board, entry),
    }
    return tabulate(board.title, board.entries, columns, notes(board))


def gap(board: Board, entry: BoardEntry) -> str:
    if len(board.scored) < 2 or np.isnan(entry.auroc.value):
        return ""
    best = board.ranked[0]
    return "best" if entry is best else board.tests["bootstrap", "auroc"][entry, best].verdict


def setting(board: Board, title: str, value: Callable[[BoardEntry], str]) -> str:
    """One sentence: the usual value, then the rows that have another."""
    names = defaultdict(list)
    for entry in board.scored:
        names[value(entry)].append(entry.name)
    usual = max(names, key=lambda text: len(names[text]))
    if len(names) == 1:
        return "" if usual == UNKNOWN else f"{title}: {usual}."
    others = [f"for {', '.join(rows)}: {text}" for text, rows in names.items() if text != usual]
    return f"{title}: {usual}; {'; '.join(others)}."


def extent(entry: BoardEntry) -> str:
    """How many runs are behind a row."""
    folds = f"{entry.fold_count} folds pooled" if entry.fold_count > 1 else ""
    seeds = f"mean of {entry.seed_count} seeds" if entry.seed_count > 1 else "one seed"
    return ", ".join(filter(None, [folds, seeds])) if entry.runs else UNKNOWN


def overlap(entry: BoardEntry) -> float:
    return float(entry.score.predictions.cases["seen"].mean())


def notes(board: Board) -> Iterator[str]:
    if board.scored:
        yield from conditions(board)
    said = defaultdict(list)
    for entry in board.entries:
        for note in entry.notes:
            said["" if entry.predictions else f" {entry.status}", note].append(entry.name)
    for (status, note), names in said.items():
        everyone = len(names) == len(board.entries if status else board.scored) > 1
        yield f"{'Every row' if everyone else ', '.join(names)}{status}: {note}"


def conditions(board: Board) -> Iterator[str]:
    cases = board.cases
    unit = "distinct cases" if PATIENTS_UNKNOWN in board.marks else "patients"
    budgets = {entry.budget for entry in board.scored}
    sentences = [
        f"{len(cases.labels):,} test cases, {cases.labels.sum():,} positive.",
        f"95% intervals from {RESAMPLES:,} resamples of {cases.patient_count:,} {unit}.",
        setting(board, "Threshold", lambda entry: entry.score.predictions.rule),
        setting(board, "View", lambda entry: entry.view),
        setting(board, "Runs", extent),
        setting(board, "Budget", lambda entry: entry.budget) if len(budgets) > 1 else "",
    ]
    yield " ".join(filter(None, sentences))
    if len(board.scored) > 1:
        yield (
            "A gap is detectable at p < 0.05 in paired resamples, after Holm's correction for "
            "all pairs of rows. Not detectable does not mean equal."
        )
    if any(map(overlap, board.scored)):
        yield setting(
            board,
            "Leak: test cases whose patient or duplicate is also in training or validation",
            lambda entry: f"{entry.score.predictions.cases['seen'].sum():,} ({overlap(entry):.1%})",
        )
    if small := next((entry.small for entry in board.scored if entry.small), None):
        lesions = len(small.predictions.labels)
        yield f"{lesions:,} positives have a lesion with a side under {SMALL_SIDE} original pixels."
    cautions = [MARKS[mark] for mark in board.marks if mark in MARKS]
    if budgets - {"paper", UNKNOWN}:
        cautions.append("Training was not at the papers' budget, so this is no reproduction.")
    yield from filter(None, [" ".join(cautions), board.refusal])


def overview(boards: Sequence[Board]) -> list[Section]:
    """The recipe x data set table. With one data set, the comparison table is that already."""
    if len(boards) < 2:
        return []
    cells: dict[str, list[Cell]] = defaultdict(lambda: [""] * len(boards))
    for index, board in enumerate(boards):
        for entry in board.entries:
            cells[entry.name][index] = entry.auroc if entry.predictions else entry.status
    matrix = Table(
        "AUROC (95% interval) of each recipe on each data set",
        ["Recipe", *(board.label for board in boards)],
        [[name, *row] for name, row in cells.items()],
        ["; ".join(board.title for board in boards) + "."],
    )
    return [Section("Overview", [matrix])]
