"""A printed value beside its rerun: `agrees`, `differs`, `recovered` or `not comparable`."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import pandas as pd

from benchmark import report
from benchmark.config import papers
from benchmark.config.compose import split_of
from benchmark.scoring import Estimate
from benchmark.scoring.ranking import LEVEL
from benchmark.tables.measures import COHORT, TRAIN, Column
from benchmark.tables.plan import Line
from benchmark.tables.printed import Printed
from datamodules.splits import PARTS

AGREES, DIFFERS, NOT_COMPARABLE = "agrees", "differs", "not comparable"
# It matches, as it must: one of the recipe's settings was worked out from it.
RECOVERED = "recovered"
FILE = "verdicts.csv"
HEADER = ["table", "row", "metric", "printed", "value", "ci_low", "ci_high", "verdict"]
OPENING = ",".join(HEADER)
HEADER += ["agrees_from", "agrees_to", "reason"]
PARAMETER_TOLERANCE = 0.005
NEVER_COMPARABLE = {
    "times depend on the machine": ("training_time", "latency_ms", "epochs"),
    "a test is judged by its p-value": ("delong_z", "cochran_q"),
    "the share of heat has no interval": ("heat_in_lesion",),
    "the paper's FLOP counter is unknown": ("gflops",),
} | {why: (measure,) for measure, why in papers.declared("INCOMPARABLE").items()}
OTHER_DRAW = "the paper's split is not published, so these parts are another draw"


@dataclass(frozen=True)
class TableCell:
    line: Line
    column: Column
    rerun: Estimate | None
    # Why this rerun is no reproduction.
    obstacles: Sequence[str] = ()
    # The printed values that would agree, if they are not just the rerun's own.
    tolerance: Estimate | None = None
    # For a test: whether the rerun's effect has the opposite sign to the paper's.
    is_reversed: bool = False

    @property
    def printed(self) -> Printed | None:
        return self.line.row.printed.get(self.column)

    @property
    def caveats(self) -> list[str]:
        """Why no rerun could match this kind of value."""
        if not self.printed:
            return []
        kinds = NEVER_COMPARABLE.items()
        caveats = [why for why, measures in kinds if self.column.measure in measures]
        return [*caveats, OTHER_DRAW] if self._counts_a_random_part else caveats

    @property
    def _counts_a_random_part(self) -> bool:
        declared = self.line.table.declared
        if self.column.measure not in COHORT or declared.published_split:
            return False
        if declared.study:
            return self.line.row.of in PARTS
        return self.column.scope == TRAIN or not split_of(self.line.config).folds

    @property
    def verdict(self) -> str:
        if self.obstacles or self.caveats or not (self.printed and self.rerun):
            return NOT_COMPARABLE
        if math.isnan(self.rerun.value):
            return NOT_COMPARABLE
        judged, truncated = self.tolerance or self.rerun, self.line.table.declared.truncated
        if not agrees(self.column, self.printed, judged, truncated, self.is_reversed):
            return DIFFERS
        return RECOVERED if self.column in self.line.row.recovered else AGREES


def agrees(
    column: Column, printed: Printed, rerun: Estimate, truncated: bool, is_reversed: bool = False
) -> bool:
    """`rerun`'s interval must allow for the paper's own sampling error."""
    value = float(printed.value)
    if column.is_p_value:
        if value <= LEVEL if printed.bound == "<" else value < LEVEL:
            return rerun.value < LEVEL and not is_reversed
        return rerun.value >= LEVEL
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
    if not counts:
        return "The paper prints no values here."
    given = ", ".join(f"{name} {counts[name]}" for name in (AGREES, DIFFERS, NOT_COMPARABLE))
    recovered = (
        f" Another {counts[RECOVERED]} match but confirm nothing, as settings were recovered from "
        "them."
    )
    return f"Printed values: {given}.{recovered if counts[RECOVERED] else ''}"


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
    rerun, tolerance = (astuple(one or Estimate(math.nan)) for one in (cell.rerun, cell.tolerance))
    reason = "; ".join([*cell.obstacles, *cell.caveats])
    return [*where, printed, *rerun, cell.verdict, *tolerance[1:], reason]
