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

HeaderAndRows = tuple[Sequence[str], Sequence[Sequence[object]]]
CsvRows = Iterator[list[object]]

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


def metrics_of(board: Board, entry: BoardEntry) -> Iterator[tuple[str, Estimate, int]]:
    """Each metric of an entry, and the number of cases behind it."""
    cases = len(entry.score.predictions.labels)
    for name, estimate in entry.score.metrics.items():
        yield name, estimate, cases
    if entry in board.internal:
        yield "auroc_drop", board.drops[entry], cases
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


def results(board: Board) -> CsvRows:
    for entry in board.entries:
        who, how = identity(board, entry), conditions(board, entry)
        if not entry.predictions:
            yield [*who, entry.status, *[""] * 7, *how, "; ".join(entry.notes)]
            continue
        for name, estimate, cases in metrics_of(board, entry):
            sizes = [entry.fold_count, entry.seed_count, entry.score.seed_sd.get(name)]
            notes = (UNDEFINED, *entry.notes) if math.isnan(estimate.value) else entry.notes
            yield [*who, name, *astuple(estimate), cases, *sizes, *how, "; ".join(notes)]


def comparisons(board: Board) -> CsvRows:
    where, marks = [board.dataset, board.protocol], "; ".join(board.marks)
    if board.refusal:
        yield [*where, board.entries[0].name, *[""] * 10, "refused", "", marks, board.refusal]
    if not board.comparisons:
        return
    for pair, comparison in board.comparisons.items():
        names = [entry.name for entry in pair]
        budget = " and ".join(dict.fromkeys(e.budget for e in pair if not e.is_comparator))
        for (name, metric), findings in board.tests.items():
            if metric in comparison.differences:
                cells = _test_cells(comparison, metric, name, findings[pair])
                yield [*where, *names, *cells, budget, marks, findings[pair].test.note]
    for (entry, control), (comparison, finding) in board.contributions.items():
        cells = _test_cells(comparison, "auroc", "control", finding)
        yield [*where, entry.name, control.name, *cells, entry.budget, marks, ""]
    q = board.cochran
    outcome = ["cochran_q", q.statistic, q.df, q.p, "", "", "", marks, q.note]
    yield [*where, "all", "", "accuracy", "", "", "", *outcome]


def _test_cells(pair: Comparison, metric: str, name: str, finding: AdjustedTest) -> list[object]:
    test = finding.test
    outcome = [test.statistic, test.df, test.p, finding.p_holm, finding.verdict]
    return [metric, *astuple(pair.differences[metric]), name, *outcome]


def folds(board: Board) -> CsvRows:
    for entry in board.scored:
        for fold, values in entry.score.folds.iterrows():
            for metric, value in values.items():
                yield [*identity(board, entry), fold, metric, value, *conditions(board, entry)]


def subgroups(board: Board) -> CsvRows:
    for entry in board.scored:
        for column, level, score in entry.subgroups:
            for metric, estimate in score.metrics.items():
                cells = [column, level, metric, *astuple(estimate), len(score.predictions.labels)]
                yield [*identity(board, entry), *cells, *conditions(board, entry)]


PAIR = ["dataset", "protocol", "recipe", "versus", "metric", "difference", "ci_low", "ci_high"]
TEST = ["test", "statistic", "df", "p", "p_holm", "verdict"]
FILES = {
    "results.csv": (results, [*ROW, *ESTIMATE, "folds", "seeds", "seed_sd", *CONDITIONS, "note"]),
    "comparisons.csv": (comparisons, [*PAIR, *TEST, "budget", "marks", "note"]),
    "folds.csv": (folds, [*ROW, "fold", "metric", "value", *CONDITIONS]),
    "subgroups.csv": (subgroups, [*ROW, "subgroup", "level", *ESTIMATE, *CONDITIONS]),
}
# Columns are only ever added at the end, so earlier versions' files begin alike.
OPENINGS = {name: ",".join(header[:8]) for name, (_, header) in FILES.items()}


def sheet(name: str, boards: Sequence[Board]) -> HeaderAndRows:
    rows_of, header = FILES[name]
    rows = []
    for board in boards:
        own = next((run.record.dataset for entry in board.entries for run in entry.runs), "")
        origin = [board.trained_on or own, board.entries[0].rules.level]
        rows += [[*row, *origin] for row in rows_of(board)]
    return [*header, "trained_on", "unit"], rows
