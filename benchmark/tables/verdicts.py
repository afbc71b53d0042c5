"""A printed value beside its rerun: `agrees`, `differs` or `not comparable`."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import pandas as pd

from benchmark import report
from benchmark.config import papers
from benchmark.scoring import Estimate
from benchmark.scoring.ranking import LEVEL
from benchmark.tables.measures import Column
from benchmark.tables.plan import Line
from benchmark.tables.printed import Printed

AGREES, DIFFERS, NOT_COMPARABLE = "agrees", "differs", "not comparable"
FILE = "verdicts.csv"
HEADER = ["table", "row", "metric", "printed", "value", "ci_low", "ci_high", "verdict"]
PARAMETER_TOLERANCE = 0.005
NEVER_COMPARABLE = {
    "times depend on the machine": ("training_time", "latency_ms", "epochs"),
    "a test is judged by its p-value": ("delong_z", "cochran_q"),
    "the share of heat has no interval": ("heat_in_lesion",),
} | {why: (measure,) for measure, why in papers.declared("INCOMPARABLE").items()}


@dataclass(frozen=True)
class TableCell:
    line: Line
    column: Column
    rerun: Estimate | None
    # Why this rerun is no reproduction.
    obstacles: Sequence[str] = ()

    @property
    def printed(self) -> Printed | None:
        return self.line.row.printed.get(self.column)

    @property
    def caveats(self) -> list[str]:
        """Why this kind of value is never compared."""
        kinds = NEVER_COMPARABLE.items()
        return [why for why, measures in kinds if self.printed and self.column.measure in measures]

    @property
    def verdict(self) -> str:
        if self.obstacles or self.caveats or not (self.printed and self.rerun):
            return NOT_COMPARABLE
        if math.isnan(self.rerun.value):
            return NOT_COMPARABLE
        truncated = self.line.table.declared.truncated
        return AGREES if agrees(self.column, self.printed, self.rerun, truncated) else DIFFERS


def agrees(column: Column, printed: Printed, rerun: Estimate, truncated: bool) -> bool:
    value = float(printed.value)
    if column.is_p_value:
        is_significant = value <= LEVEL if printed.bound == "<" else value < LEVEL
        return is_significant == (rerun.value < LEVEL)
    if column.measure.startswith("parameters") and (
        abs(rerun.value - value) <= PARAMETER_TOLERANCE * value
    ):
        return True
    low, high = printed.span(truncated)
    if math.isnan(rerun.low):
        return low <= rerun.value <= high
    return low <= rerun.high and rerun.low <= high


def tally(cells: Sequence[TableCell]) -> str:
    counts = Counter(cell.verdict for cell in cells if cell.printed)
    given = ", ".join(f"{name} {counts[name]}" for name in (AGREES, DIFFERS, NOT_COMPARABLE))
    return f"Printed values: {given}." if counts else "The paper prints no values here."


def as_frame(cells: Sequence[TableCell]) -> pd.DataFrame:
    """`printed` stays text, since it may be a limit such as <0.05."""
    frame = report.as_frame(HEADER, map(record, cells))
    return frame.assign(printed=frame["printed"].map(str, na_action="ignore"))


def record(cell: TableCell) -> list[object]:
    """The printed value keeps its digits, in the rerun's units: 89.70% is 0.8970."""
    printed: object = cell.printed and cell.printed.value
    if cell.printed and cell.printed.bound:
        printed = f"{cell.printed.bound}{printed}"
    where = cell.line.table.name, cell.line.row.name, cell.column.name
    return [*where, printed, *astuple(cell.rerun or Estimate(math.nan)), cell.verdict]
