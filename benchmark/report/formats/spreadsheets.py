"""The CSV files: every value at full precision, one per row."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple

import pandas as pd

from benchmark.report.boards import Board
from benchmark.report.document import UNDEFINED
from benchmark.report.entries import BoardEntry
from benchmark.report.sections.summary import overlap
from benchmark.scoring import Comparison, Estimate
from benchmark.scoring.ranking import AdjustedTest

Sheet = tuple[Sequence[str], Sequence[Sequence[object]]]

ROW = ["dataset", "recipe", "protocol", "budget"]
ESTIMATE = ["metric", "value", "ci_low", "ci_high", "n"]
CONDITIONS = ["threshold", "view", "marks"]


def as_frame(header: Sequence[str], rows: Iterable[Sequence[object]]) -> pd.DataFrame:
    """The same cells, with empty ones as missing values, and without `csv_text`'s quotes."""
    cells = [[None if cell == "" else cell for cell in row] for row in rows]
    return pd.DataFrame(cells, columns=list(header)).infer_objects()


def identity(board: Board, entry: BoardEntry) -> list[str]:
    return [board.dataset, entry.name, entry.protocol, entry.budget]


def conditions(board: Board, entry: BoardEntry) -> list[str]:
    return [entry.predictions.rule if entry.predictions else "", entry.view, "; ".join(board.marks)]


def metrics_of(entry: BoardEntry) -> Iterator[tuple[str, Estimate, int]]:
    """Each metric of an entry, and the number of cases behind it."""
    cases = len(entry.score.predictions.labels)
    for name, estimate in entry.score.metrics.items():
        yield name, estimate, cases
    if small := entry.small:
        yield "sensitivity_small", small.metrics["sensitivity"], len(small.predictions.labels)
    plain = entry.score.confusion | {
        "auroc_fold_mean": entry.fold_mean_auroc if entry.fold_count > 1 else None,
        "overlap": overlap(entry) or None,
        "parameters": entry.parameters,
        "training_seconds": entry.seconds,
    }
    for name, value in plain.items():
        if value is not None:
            yield name, Estimate(value), cases


def results(boards: Sequence[Board]) -> Sheet:
    rows: list[list[object]] = []
    for board in boards:
        for entry in board.entries:
            who, how = identity(board, entry), conditions(board, entry)
            if not entry.predictions:
                rows.append([*who, entry.status, *[""] * 7, *how, *entry.notes])
                continue
            for name, estimate, cases in metrics_of(entry):
                sizes = [entry.fold_count, entry.seed_count, entry.score.seed_sd.get(name)]
                notes = (UNDEFINED, *entry.notes) if math.isnan(estimate.value) else entry.notes
                rows.append([*who, name, *astuple(estimate), cases, *sizes, *how, "; ".join(notes)])
    return [*ROW, *ESTIMATE, "folds", "seeds", "seed_sd", *CONDITIONS, "note"], rows


def comparisons(boards: Sequence[Board]) -> Sheet:
    header = [
        "dataset",
        "protocol",
        "recipe",
        "versus",
        "metric",
        "difference",
        "ci_low",
        "ci_high",
    ]
    header += ["test", "statistic", "df", "p", "p_holm", "verdict", "budget", "marks", "note"]
    rows: list[list[object]] = []
    for board in boards:
        where, marks = [board.dataset, board.protocol], "; ".join(board.marks)
        if board.refusal:
            rows.append(
                [*where, board.entries[0].name, *[""] * 10, "refused", "", marks, board.refusal]
            )
        if not board.comparisons:
            continue
        for pair, comparison in board.comparisons.items():
            names = [entry.name for entry in pair]
            budget = " and ".join(dict.fromkeys(entry.budget for entry in pair))
            for (name, metric), findings in board.tests.items():
                cells = _test_cells(comparison, metric, name, findings[pair])
                rows.append([*where, *names, *cells, budget, marks, findings[pair].test.note])
        for (entry, control), (comparison, finding) in board.contributions.items():
            cells = _test_cells(comparison, "auroc", "control", finding)
            rows.append([*where, entry.name, control.name, *cells, entry.budget, marks, ""])
        q = board.cochran
        outcome = ["cochran_q", q.statistic, q.df, q.p, "", "", "", marks, q.note]
        rows.append([*where, "all", "", "accuracy", "", "", "", *outcome])
    return header, rows


def _test_cells(pair: Comparison, metric: str, name: str, finding: AdjustedTest) -> list[object]:
    test = finding.test
    outcome = [test.statistic, test.df, test.p, finding.p_holm, finding.verdict]
    return [metric, *astuple(pair.differences[metric]), name, *outcome]


def folds(boards: Sequence[Board]) -> Sheet:
    rows = [
        [*identity(board, entry), fold, metric, value, *conditions(board, entry)]
        for board in boards
        for entry in board.scored
        for fold, values in entry.score.folds.iterrows()
        for metric, value in values.items()
    ]
    return [*ROW, "fold", "metric", "value", *CONDITIONS], rows


def subgroups(boards: Sequence[Board]) -> Sheet:
    rows = [
        [
            *identity(board, entry),
            *(column, level, metric, *astuple(estimate), len(score.predictions.labels)),
            *conditions(board, entry),
        ]
        for board in boards
        for entry in board.scored
        for column, level, score in entry.subgroups
        for metric, estimate in score.metrics.items()
    ]
    return [*ROW, "subgroup", "level", *ESTIMATE, *CONDITIONS], rows


FILES = {
    "results.csv": results,
    "comparisons.csv": comparisons,
    "folds.csv": folds,
    "subgroups.csv": subgroups,
}
# Columns are only ever added at the end, so earlier versions' files begin alike.
OPENINGS = {name: ",".join(sheet([])[0][:8]) for name, sheet in FILES.items()}
