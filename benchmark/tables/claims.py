"""What a paper claims of a table, and whether the rerun supports it, in one sentence each."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmark.scoring import Estimate
from benchmark.tables.measures import GAP, Column
from benchmark.tables.plan import Line
from benchmark.tables.printed import UNITS, Printed
from benchmark.tables.schema import TableRow
from benchmark.tables.verdicts import DIFFERS, NOT_COMPARABLE, TableCell

SUPPORTED, NOT_SUPPORTED, CONTRADICTED = "supported", "not supported", "contradicted"
NOT_JUDGED = "not judged"

# One line's score less another's, with its interval.
Gain = Callable[[Line, Line, Column], Estimate | None]


@dataclass(frozen=True)
class JudgedClaim:
    outcome: str
    sentence: str


def judge(cells: Sequence[TableCell], gain: Gain) -> Iterator[JudgedClaim]:
    """`cells` are one table's. A claim is left out if one of its rows was not asked for."""
    cells = [cell for cell in cells if cell.line.is_judged]
    lines = {cell.line.row.name: cell.line for cell in cells}
    for claim in cells[0].line.table.claims if cells else ():
        column = Column.parse(claim.measure)
        if (line := lines.get(claim.row)) and not claim.over:
            yield from (
                _level(cell) for cell in cells if (cell.line, cell.column) == (line, column)
            )
        for other in filter(None, map(lines.get, claim.over if line else ())):
            assert line
            own = [c for c in cells if c.line in (line, other) and not c.column.needs_every_row]
            reasons = list(dict.fromkeys(why for cell in own for why in cell.obstacles))
            yield _gain(line.row, other.row, column, gain(line, other, column), reasons)


def tally(claims: Sequence[JudgedClaim]) -> str:
    counts = Counter(claim.outcome for claim in claims)
    outcomes = (SUPPORTED, NOT_SUPPORTED, CONTRADICTED, NOT_JUDGED)
    listed = ", ".join(f"{name} {counts[name]}" for name in outcomes if counts[name])
    return f"The paper's claims: {listed}." if claims else ""


def printed_gain(row: TableRow, other: TableRow, column: Column) -> tuple[float, Printed] | None:
    """The paper's value of `row` less that of `other`, and a printed value to take digits from."""
    gap = Column(column.measure, GAP)
    for tested, reference, sign in ((other, row, 1), (row, other, -1)):
        printed = tested.printed.get(gap)
        if printed and tested.against == reference.name and not column.scope:
            return sign * float(printed.value), printed
    first, second = row.printed.get(column), other.printed.get(column)
    if first and second and not (first.bound or second.bound):
        return float(first.value - second.value), first
    return None


def _gain(
    row: TableRow, other: TableRow, column: Column, rerun: Estimate | None, reasons: list[str]
) -> JudgedClaim:
    printed, like = printed_gain(row, other, column) or (None, None)
    paper = "gives no figure" if printed is None else f"has {_number(printed, like, '+', 0)}"
    opening = f"{row.name} over {other.name} in {column.words}: the paper {paper}"
    if not rerun or math.isnan(rerun.low):
        return JudgedClaim(NOT_JUDGED, f"{opening}, and the rerun has no interval to judge it by.")
    if reasons:
        outcome, ending = NOT_JUDGED, _no_reproduction(reasons)
    elif rerun.low > 0:
        outcome, ending = SUPPORTED, "so a gain is supported"
        if printed is not None and printed > rerun.high:
            ending += ", though a smaller one"
    elif rerun.high < 0:
        outcome, ending = CONTRADICTED, "so a gain is contradicted"
    else:
        outcome, ending = NOT_SUPPORTED, "so a gain is not supported"
        if printed is not None and 0 < printed <= rerun.high:
            ending += ", though one of the printed size is not ruled out"
    return JudgedClaim(
        outcome, f"{opening}, and the rerun {_interval(rerun, like, '+')}, {ending}."
    )


def _level(cell: TableCell) -> JudgedClaim:
    printed, rerun = cell.printed, cell.rerun
    assert printed
    opening = f"{cell.line.row.name} in {cell.column.words}: the paper has {printed.text}"
    if not rerun or math.isnan(rerun.low):
        return JudgedClaim(NOT_JUDGED, f"{opening}, and the rerun has no interval to judge it by.")
    if cell.verdict == NOT_COMPARABLE:
        outcome, ending = NOT_JUDGED, _no_reproduction([*cell.obstacles, *cell.caveats])
    elif cell.verdict == DIFFERS and rerun.value < printed.value:
        outcome, ending = CONTRADICTED, "which is lower than two test sets explain"
    else:
        outcome, ending = SUPPORTED, "so it is supported"
    return JudgedClaim(outcome, f"{opening}, and the rerun {_interval(rerun, printed)}, {ending}.")


def _no_reproduction(reasons: Sequence[str]) -> str:
    return f"which does not judge it ({'; '.join(reasons)})"


def _number(value: float, like: Printed | None, sign: str = "-", more_digits: int = 1) -> str:
    unit, decimals = (like.unit, like.decimals + more_digits) if like else ("", 3)
    if more_digits:
        decimals = max(1, min(decimals, 2 if unit else 4))
    return f"{value / float(UNITS[unit]):{sign}z.{decimals}f}{unit}"


def _interval(rerun: Estimate, like: Printed | None, sign: str = "-") -> str:
    value, low, high = (_number(one, like, sign) for one in (rerun.value, rerun.low, rerun.high))
    return f"{value} ({low} to {high})"
