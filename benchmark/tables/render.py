"""A table as a reader meets it: printed beside rerun, then what is needed to judge that."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

from benchmark.config.compose import split_of
from benchmark.report import Section, Table, document
from benchmark.report.document import Block, number, p_value
from benchmark.scoring import Estimate
from benchmark.scoring.ranking import LEVEL
from benchmark.tables import arithmetic, claims, verdicts
from benchmark.tables.comparability import budget_name, listed, obstacles, other_readings
from benchmark.tables.evaluate import Rerun
from benchmark.tables.measures import CONFUSION, GAP, Column
from benchmark.tables.plan import Line, can_leak
from benchmark.tables.printed import UNITS, Printed, with_unit
from benchmark.tables.settings import Setting, open_settings
from benchmark.tables.verdicts import TableCell
from datamodules.splits import protocol_name

NOT_AVAILABLE = "not available"
ESTIMATORS = {
    "within_folds": "AUROC within folds",
    "pooled": "folds pooled",
    "fold_mean": "means over folds",
}


def preview(lines: Sequence[Line]) -> Section:
    """One table before it is run."""
    table = lines[0].table
    reasons = dict.fromkeys(why for line in lines if line.is_judged for why in obstacles(line))
    warning = [f"No cell will be comparable: {'; '.join(reasons)}."] if reasons else []
    cells = [
        TableCell(line, column, None)
        for line in lines
        if line.is_judged
        for column in line.row.printed
    ]
    printed = [
        Table(
            "As printed",
            ["Row", *_heading(rows)],
            [[line.row.name, *map(_printed, own)] for line, own in rows.items()],
        )
        for rows in _by_columns(cells)
    ]
    return Section(table.heading, [_conditions(lines), *warning, *printed, *_arithmetic(lines)])


def sections(reruns: Sequence[Rerun]) -> list[Section]:
    shown: set[Setting] = set()  # a setting is listed under the first table that it bears on
    return [_section(rerun, shown) for rerun in reruns]


def conclusion(reruns: Sequence[Rerun]) -> str:
    """The command's last line, which must hold without the notes above it."""
    cells = [cell for rerun in reruns for cell in rerun.cells if cell.line.is_judged]
    reasons = dict.fromkeys(why for cell in cells for why in cell.obstacles)
    extent = (
        "This is no reproduction" if all(c.obstacles for c in cells) else "Partly no reproduction"
    )
    sentences = [
        verdicts.tally(cells),
        claims.tally([claim for rerun in reruns for claim in rerun.claims]),
        f"{extent}: {'; '.join(reasons)}." if reasons else "",
        *_readings(cells),
        *(finding for rerun in reruns for finding in _findings(rerun)),
    ]
    return " ".join(filter(None, sentences))


def _findings(rerun: Rerun) -> Iterator[str]:
    """It is written for the table as shipped, so it goes only with a cell that bears it out."""
    finding = rerun.lines[0].table.declared.finding
    if finding and any(cell.verdict == verdicts.RECOVERED for cell in rerun.cells):
        yield finding


def _readings(cells: Sequence[TableCell]) -> Iterator[str]:
    lines = dict.fromkeys(cell.line for cell in cells)
    if changed := {key: v for line in lines for key, v in other_readings(line).items()}:
        yield f"Changed from the recipe, where the paper leaves them open: {listed(changed)}."


def _section(rerun: Rerun, shown: set[Setting]) -> Section:
    controls = [c for c in rerun.cells if c.line.row.is_control and not c.line.is_regrouped]
    blocks: list[Block] = [
        _conditions(rerun.lines),
        *_judged(rerun),
        *rerun.exhibits,
        *_arithmetic(rerun.lines),
        *_settings(rerun.lines, shown),
        *_plain(rerun, "Controls", controls),
        *_regrouped(rerun),
        *(claim.sentence for claim in rerun.claims),
        *_findings(rerun),
    ]
    return Section(rerun.lines[0].table.heading, blocks)


def _conditions(lines: Sequence[Line]) -> str:
    line = lines[0]
    declared, split = line.table.declared, split_of(line.config)
    facts = []
    if line.planned:
        manifest = line.planned.manifest
        facts.append(f"data {manifest.name}{manifest.caveats}")
        facts.append(f"protocol {protocol_name(manifest, split)}")
    elif line.table.needs_data:
        facts += [f"data {declared.data}", f"protocol {split.name}"]
    if any(key.startswith("budget.") or not key for key in line.table.reads):
        facts.append(f"budget {budget_name(line)}")
    facts.append("no training" if declared.study else f"threshold {declared.threshold}")
    if declared.estimator:
        facts.append(ESTIMATORS[declared.estimator])
    rerun = f"Rerun with {', '.join(facts)}."
    return f"{declared.paper}. {rerun}" if declared.paper else rerun


def _by_columns(cells: Sequence[TableCell]) -> list[dict[Line, list[TableCell]]]:
    """A row goes under the longest heading that begins with its own columns."""
    rows = defaultdict(list)
    for cell in cells:
        rows[cell.line].append(cell)
    headings = {line: tuple(cell.column for cell in own) for line, own in rows.items()}
    groups: dict[tuple[Column, ...], dict[Line, list[TableCell]]] = defaultdict(dict)
    for line, columns in headings.items():
        longer = (other for other in headings.values() if other[: len(columns)] == columns)
        groups[max(longer, key=len)][line] = rows[line]
    return list(groups.values())


def _printed(cell: TableCell) -> str:
    return cell.printed.text if cell.printed else NOT_AVAILABLE


def _example(cell: TableCell) -> Printed | None:
    """A printed value of this column, whose unit and digits the rerun takes."""
    rows = [cell.line.row, *cell.line.table.rows]
    return next(filter(None, (row.printed.get(cell.column) for row in rows)), None)


def _title(cell: TableCell) -> str:
    like = _example(cell)
    return f"{cell.column.title} (%)" if like and like.unit == "%" else cell.column.title


def _heading(rows: Mapping[Line, Sequence[TableCell]]) -> list[str]:
    return [_title(cell) for cell in max(rows.values(), key=len)]


def _rerun(cell: TableCell) -> document.Cell:
    if not cell.rerun:
        return NOT_AVAILABLE
    like = _example(cell)
    unit = like.unit if like else ""
    scaled = Estimate(*(value / float(UNITS[unit]) for value in astuple(cell.rerun)))
    if not math.isnan(scaled.low):
        return scaled
    if not math.isfinite(scaled.value):
        return "infinite" if scaled.value > 0 else number(scaled.value)
    if cell.column.is_p_value:
        return p_value(scaled.value)
    decimals = 0 if scaled.value == int(scaled.value) else 3
    if like:
        decimals = like.decimals + (unit in ("%", "min"))
    return with_unit(f"{scaled.value:z,.{decimals}f}", unit)


def _judged(rerun: Rerun) -> Iterator[Table]:
    cells = [cell for cell in rerun.cells if cell.line.is_judged]
    groups = _by_columns(cells)
    for count, rows in enumerate(groups, 1):
        title = "Printed and rerun (continued)" if count > 1 else "Printed and rerun"
        notes = list(_notes(rerun, cells)) if count == len(groups) else []
        if len(rows) == 1:
            ((line, own),) = rows.items()
            lines = [[_title(c), _printed(c), _rerun(c), c.verdict] for c in own]
            yield Table(
                f"{title}: {line.row.name}", ["", "Printed", "Rerun", "Verdict"], lines, notes
            )
            continue
        lines = []
        for line, own in rows.items():
            lines.append([line.row.name, "printed", *map(_printed, own)])
            lines.append(["", "rerun", *map(_rerun, own)])
            lines.append(["", "verdict", *(cell.verdict for cell in own)])
        yield Table(title, ["Row", "", *_heading(rows)], lines, notes, labels=2)


def _notes(rerun: Rerun, cells: Sequence[TableCell]) -> Iterator[str]:
    table = rerun.lines[0].table
    yield verdicts.tally(cells)
    if reasons := dict.fromkeys(why for cell in cells for why in [*cell.obstacles, *cell.caveats]):
        yield f"Not comparable: {'; '.join(reasons)}."
    yield from _readings(cells)
    if any(
        c.tolerance and not math.isnan(c.tolerance.low) and c.verdict != verdicts.NOT_COMPARABLE
        for c in cells
    ):
        yield (
            "Verdicts allow for the sampling error of the paper's test set too, so they use wider "
            "intervals than these. verdicts.csv has them."
        )
    if any(cell.column.measure in CONFUSION and cell.printed for cell in cells):
        yield "Counts are judged as rates, since the two test sets need not be of one size."
    for cell in cells:
        if cell.is_reversed and cell.rerun and cell.rerun.value < LEVEL:
            yield f"{cell.line.row.name}, {cell.column.title}: the effect is reversed."
    if references := dict.fromkeys(c.line.row.against for c in cells if c.column.is_paired):
        yield f"Rows are tested against {' or '.join(references)}."
    if any(cell.column.scope == GAP for cell in cells):
        yield "A gap is that row's score less the tested row's."
    yield from _remarks(rerun, cells)
    yield from rerun.notes
    yield from table.declared.notes


def _remarks(rerun: Rerun, cells: Sequence[TableCell]) -> Iterator[str]:
    names = defaultdict(list)
    for line in dict.fromkeys(cell.line for cell in cells):
        if line in rerun.remarks:
            names[rerun.remarks[line]].append(line.row.name)
    return (f"{', '.join(rows)}: {remark}" for remark, rows in names.items())


def _arithmetic(lines: Sequence[Line]) -> Iterator[Table]:
    table = lines[0].table
    results = {line.row.name: arithmetic.check(table, line.row) for line in lines if line.is_judged}
    checked = {name: faults for name, faults in results.items() if faults is not None}
    if not checked:
        return
    tested = None if table.declared.study else table.declared.tested
    question = (
        f"Can the printed scores come from one confusion matrix of {arithmetic.describe(tested)}?"
        if tested
        else "Do the printed PSNR and MSE fit each other?"
    )
    rows = [[name, "inconsistent" if faults else "consistent"] for name, faults in checked.items()]
    notes = [f"{name}: {' '.join(faults)}" for name, faults in checked.items() if faults]
    if notes:
        notes.append("An inconsistent row cannot serve as a rerun target as printed.")
    notes.append("Rounding, truncation and a slip of one unit in the last digit are allowed for.")
    yield Table(question, ["Row", "Arithmetic"], rows, notes)


def _settings(lines: Sequence[Line], shown: set[Setting]) -> Iterator[Block]:
    every = open_settings(lines)
    rows = [[one.basis, one.text] for one in every if one not in shown]
    earlier = (
        ["Settings that an earlier table lists hold here too."] if len(rows) < len(every) else []
    )
    shown.update(every)
    if rows:
        yield Table("Settings that the paper does not state", ["Basis", "Setting"], rows, earlier)
    else:
        yield from earlier


def _plain(rerun: Rerun, title: str, cells: Sequence[TableCell], *notes: str) -> Iterator[Table]:
    for rows in _by_columns(cells):
        lines = [[line.row.name, *map(_rerun, own)] for line, own in rows.items()]
        yield Table(title, ["Row", *_heading(rows)], lines, [*notes, *_remarks(rerun, cells)])


def _regrouped(rerun: Rerun) -> Iterator[Block]:
    first = rerun.lines[0]
    if cells := [cell for cell in rerun.cells if cell.line.is_regrouped]:
        note = rerun.leak and f"{rerun.leak} Here none has."
        yield from _plain(rerun, "The same rows under the grouped protocol", cells, note)
    elif can_leak(first):
        yield f"{rerun.leak} The grouped protocol, which keeps them together, was left out.".strip()
    elif not first.table.declared.study and split_of(first.config).group == "image":
        yield (
            "The split is by image. No two of these images are known to share a patient or to be "
            "duplicates, so the grouped protocol has nothing to keep together."
        )
