"""From planned lines to each table's cells: train what is missing, score, and compare."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.config.compose import compose
from benchmark.report import Figure, Table
from benchmark.report.entries import BoardEntry, from_row
from benchmark.report.sections import measurements
from benchmark.runs import store
from benchmark.scoring.predictions import Rules
from benchmark.sweep import runner
from benchmark.tables import measures, studies, tolerance
from benchmark.tables.claims import JudgedClaim, judge
from benchmark.tables.comparability import obstacles
from benchmark.tables.measures import Column
from benchmark.tables.plan import Line
from benchmark.tables.trained import Trained
from benchmark.tables.verdicts import TableCell
from datamodules.utils.files import write_bytes
from datamodules.utils.overwriting import refuse_overwriting


@dataclass(frozen=True)
class Rerun:
    """One table's outcome."""

    lines: Sequence[Line]
    cells: Sequence[TableCell]
    # What must be said of a line, such as why it has no result.
    remarks: Mapping[Line, str]
    claims: Sequence[JudgedClaim]
    notes: Sequence[str] = ()
    exhibits: Sequence[Table | Figure] = ()
    # How much the paper's protocol leaks on this data.
    leak: str = ""


def train(lines: Sequence[Line], out: Path, verbose: bool) -> dict[Line, BoardEntry]:
    """Lines that resolve to the same jobs get the same entry, under a name that no other has."""
    planned = {
        line: line.planned for line in lines if line.planned and not line.table.declared.study
    }
    if not planned:
        return {}
    rows = dict(zip(planned, runner.run(list(planned.values()), out, verbose), strict=True))
    for line, row in rows.items():
        if any(column.measure.startswith("heat_") for column in line.row.printed):
            _explain(row)

    def identity(line: Line) -> object:
        jobs = tuple(job.folder for job in planned[line].jobs)
        scoring = line.table.declared.threshold, line.table.declared.estimator
        return jobs or (planned[line].manifest.name, line.row.name), scoring

    firsts = {identity(line): line for line in reversed(planned)}

    def label(line: Line) -> tuple[str, ...]:
        return rows[line].dataset, line.row.name, repr(line.config["data"]["split"])

    taken = Counter(map(label, firsts.values()))
    entries = {}
    for key, line in firsts.items():
        table = f" ({line.table.name.partition('/')[2]})" if taken[label(line)] > 1 else ""
        row = replace(rows[line], name=line.row.name + table)
        declared = line.table.declared
        entry = from_row(row, Rules(declared.threshold, estimator=declared.estimator))
        entries[key] = replace(entry, control="")  # the table's claims ask that question
    return {line: entries[identity(line)] for line in planned}


def _explain(row: store.Row) -> None:
    for run in () if row.failed else row.runs:
        if not (run.folder / "pictures" / "heat_maps.png").is_file():
            from benchmark.training.explain import explain

            print(f"Drawing the heat maps of {row.name}.", file=sys.stderr)
            explain(run.folder)


def _columns(line: Line) -> list[Column]:
    """Controls and regrouped rows have the table's scores, and no tests."""
    if line.is_judged:
        return list(line.row.printed)
    own = map(Column.parse, line.table.declared.columns)
    if line.table.declared.study:
        return list(own)
    scores = [one for one in own if one.measure in measures.SCORES and not one.is_paired]
    return list(dict.fromkeys([*scores, Column("auroc")]))


def rerun(lines: Sequence[Line], entries: Mapping[Line, BoardEntry], out: Path) -> Rerun:
    """`lines` are one table's."""
    return _studied(lines, out) if lines[0].table.declared.study else _scored(lines, entries)


def _studied(lines: Sequence[Line], out: Path) -> Rerun:
    first, study = lines[0], lines[0].table.study
    assert study
    found = {}
    for line in lines:
        manifest = line.planned.manifest if line.planned else None
        found[line] = studies.run(study, studies.study_input(line.config, manifest, line.row.of))
    cells = []
    for line in lines:
        reasons = obstacles(line)
        for column in _columns(line):
            value = found[line].values.get(column.name)
            cells.append(
                TableCell(line, column, value, reasons, value and tolerance.of_mean(value))
            )
    claims = list(judge(cells, lambda a, b, column: found[a].less(found[b], column.measure)))
    remarks = {line: studied.note for line, studied in found.items() if studied.note}
    notes, figures = [], []
    if count := found[first].resampled_cases:
        notes.append(
            f"Means over {count} test images, with 95% intervals from resampling patients."
        )
    if study.draw:
        shipped = compose(first.row.recipe, first.table.declared.data, "paper")
        with TemporaryDirectory() as drafts:
            drawn = study.draw(studies.study_input(shipped, None, "all"), Path(drafts))
            refuse_overwriting(out / "figures", {path.name: "Matplotlib" for path in drawn})
            for path, caption in drawn.items():
                figures.append(Figure(out / "figures" / path.name, caption))
                write_bytes(figures[-1].path, path.read_bytes())
    return Rerun(lines, cells, remarks, claims, notes, figures)


def _scored(lines: Sequence[Line], entries: Mapping[Line, BoardEntry]) -> Rerun:
    cells: list[TableCell] = []
    notes: list[str] = []
    claims: list[JudgedClaim] = []
    for is_regrouped in dict.fromkeys(line.is_regrouped for line in lines):
        trained = Trained([line for line in lines if line.is_regrouped == is_regrouped], entries)
        for line in trained.lines:
            own = obstacles(line)
            for column in _columns(line):
                more = _others_obstacles(line, column, trained)
                reasons = list(dict.fromkeys([*own, *more]))
                value, accepted = trained.value(line, column), trained.tolerance(line, column)
                is_reversed = trained.is_reversed(line, column)
                cells.append(TableCell(line, column, value, reasons, accepted, is_reversed))
        if not is_regrouped:
            claims += judge(cells, trained.gain)
        notes += trained.caveats
    remarks = {
        line: f"{entry.status}: {entry.notes[0]}"
        for line in lines
        if not (entry := entries[line]).predictions
    }
    listings = list(_listings(lines, entries))
    return Rerun(lines, cells, remarks, claims, notes, listings, _leak(lines, entries))


def _others_obstacles(line: Line, column: Column, trained: Trained) -> Iterator[str]:
    """A test is a reproduction only if every row in it is."""
    against = line.row.against
    family = [other for other in trained.lines if other.row.against == against]
    for other in trained.lines:
        if (column.needs_every_row and other in family) or (
            column.is_paired and other.row.name == against
        ):
            yield from obstacles(other)
    if column.needs_every_row:
        scored = [other for other in family if trained.entries[other.row.name].predictions]
        if len(scored) < sum(row.against == against for row in line.table.rows):
            yield "a test over all rows, of which only some ran"


def _leak(lines: Sequence[Line], entries: Mapping[Line, BoardEntry]) -> str:
    for line in lines:
        if not line.is_regrouped and (predictions := entries[line].predictions):
            seen = predictions.cases["seen"]
            return (
                f"Split by image, {seen.sum():,} of {len(seen):,} test cases ({seen.mean():.1%}) "
                "have their patient or a near duplicate in training or validation."
            )
    return ""


def _listings(lines: Sequence[Line], entries: Mapping[Line, BoardEntry]) -> Iterator[Table]:
    """The tables among a run's measurements that the paper's table stands for."""
    for line in lines:
        entry = entries[line]
        if line.is_judged and entry.measurements:
            wanted = {
                name: entry.measurements[0].get(name) for name in line.table.declared.listings
            }
            yield from measurements.tables(replace(entry, measurements=[wanted]))
