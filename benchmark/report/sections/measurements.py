"""What the models measured of themselves (measurements.json), as tables."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchmark.config import papers
from benchmark.report.boards import Board
from benchmark.report.document import Cell, Table, number
from benchmark.report.entries import BoardEntry
from benchmark.scoring import Estimate

COSTS = ("gflops", "latency_ms")
MEASUREMENTS = {
    "gflops": "GFLOPs",
    "latency_ms": "Latency (ms)",
    "heat_in_lesion": "Share of heat in the lesion",
    "heat_in_lesion_uniform": "Share for a uniform heat map",
} | papers.declared("MEASUREMENTS")


def title(name: str) -> str:
    text = name.replace("_", " ").replace("auroc", "AUROC")
    return MEASUREMENTS.get(name) or text[:1].upper() + text[1:]


def measured(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1000 else number(value, 0)
    return "" if value is None else str(value)


def costs(board: Board) -> Iterator[Table]:
    if entries := [entry for entry in board.scored if any(map(entry.mean, COSTS))]:
        names = [name for name in COSTS if any(entry.mean(name) for entry in entries)]
        rows = [[entry.name, *(measured(entry.mean(name)) for name in names)] for entry in entries]
        yield Table("Cost of scoring an image", ["Recipe", *map(title, names)], rows)


def single_values(board: Board) -> Iterator[Table]:
    rows = []
    for entry in board.scored:
        values = defaultdict(list)
        for run in entry.measurements:
            for name, value in run.items():
                if not name.startswith(("parameters", *COSTS)) and not isinstance(value, list):
                    values[name].append(measured(value))
        rows += [
            [entry.name, title(name), ", ".join(texts if len(set(texts)) > 1 else texts[:1])]
            for name, texts in values.items()
        ]
    if rows:
        several = any(len(entry.runs) > 1 for entry in board.scored)
        notes = (
            ["A value that differs between folds or seeds is listed for each."] if several else []
        )
        yield Table("Measurements", ["Recipe", "Measurement", "Value"], rows, notes, labels=2)


def measured_cells(row: dict[str, Any]) -> dict[str, Cell]:
    """Columns that end in ci_low and ci_high become the interval of the column before them."""
    cells: dict[str, Cell] = {}
    for name, value in row.items():
        if name.endswith("ci_low") and value is not None:
            before = list(cells)[-1]
            cells[before] = Estimate(row[before], value, row[name.removesuffix("low") + "high"])
        elif not name.endswith(("ci_low", "ci_high")):
            cells[name] = measured(value)
    return cells


def tables(entry: BoardEntry) -> Iterator[Table]:
    for name, records in (entry.measurements or [{}])[0].items():
        if records and isinstance(records, list):
            rows = list(map(measured_cells, records))
            columns = list(dict.fromkeys(column for row in rows for column in row))
            yield Table(
                f"{title(name)} of {entry.first_run}",
                [title(column) for column in columns],
                [[row.get(column, "") for column in columns] for row in rows],
            )
