"""What follows the comparison table in the files: figures, tests, subgroups and provenance."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from benchmark.report import plots
from benchmark.report.boards import Board
from benchmark.report.document import Block, Cell, Section, Table, number, p_value
from benchmark.report.entries import Entry
from benchmark.report.figures import Gallery
from benchmark.report.summary import HEADLINE, extent, metric_columns, tabulate
from benchmark.scoring import METRICS, Estimate
from benchmark.scoring.froc import FROC_METRICS
from benchmark.scoring.subgroups import FEWEST_PATIENTS
from benchmark.sweep import store

TESTS = {
    ("bootstrap", "auroc"): "Bootstrap",
    ("delong", "auroc"): "DeLong",
    ("paired_t", "auroc"): "t-test over folds",
    ("mcnemar", "accuracy"): "McNemar",
}
COSTS = ("gflops", "latency_ms")
INITIALS = {"auroc", "svm", "c", "icc", "lasso", "shap"}
MEASUREMENTS = {
    "gflops": "GFLOPs",
    "latency_ms": "Latency (ms)",
    "fid": "FID",
    "clahe_clip": "CLAHE clip",
    "clahe_tile": "CLAHE tile",
    "clahe_effective_clip": "CLAHE effective clip",
    "heat_in_lesion": "Share of heat in the lesion",
    "heat_in_lesion_uniform": "Share for a uniform heat map",
}


def section(board: Board, gallery: Gallery) -> Section:
    others = [metric for metric in METRICS if metric not in HEADLINE]
    blocks: list[Block] = [
        *(gallery.draw(board, plot) for plot in plots.performance(board)),
        tabulate("Further metrics", board.scored, metric_columns(others)),
        *detection(board),
        *paired_tests(board),
        *(gallery.draw(board, plot) for plot in plots.differences(board)),
        *(gallery.draw(board, plot) for plot in plots.training(board)),
        *costs(board),
        *audit(board),
        *measurements(board),
    ]
    for entry in board.scored:
        blocks += [*measured_tables(entry), *gallery.copy(board, entry)]
    blocks += [*folds(board), *seeds(board), *subgroups(board)]
    # A table that is copied out still names its data, and that they may be simulated.
    titled = [
        replace(block, title=f"{block.title}: {board.label}") if isinstance(block, Table) else block
        for block in blocks
    ]
    return Section(f"{board.label} in detail", titled)


def audit(board: Board) -> Iterator[Table]:
    paths = (run.folder.parent.parent / store.AUDIT for e in board.scored for run in e.runs)
    if path := next((path for path in paths if path.is_file()), None):
        findings = json.loads(path.read_bytes())["findings"] or ["None."]
        yield Table("Audit of the data", ["Findings"], [[finding] for finding in findings])


def detection(board: Board) -> Iterator[Table]:
    if entries := [entry for entry in board.scored if "cpm" in entry.score.metrics]:
        yield tabulate(
            "FROC, the sensitivity at each number of false positives a scan",
            entries,
            metric_columns(FROC_METRICS),
            ["CPM is the mean of the seven. Nodules that no candidate marks count as missed."],
        )


def paired_tests(board: Board) -> Iterator[Table]:
    if not board.comparisons:
        return
    tests = {title: board.tests[key] for key, title in TESTS.items() if key in board.tests}
    rows: list[list[Cell]] = [
        [
            pair[0].name,
            *(board.comparisons[pair].differences[metric] for metric in ("auroc", "accuracy")),
            *(p_value(findings[pair].p_holm) for findings in tests.values()),
        ]
        for pair in board.against_best
    ]
    q = board.cochran
    caveats = defaultdict(list)
    for title, findings in tests.items():
        caveats[max(finding.test.note for finding in findings.values())].append(title)
    caveats[q.note].append("Cochran's Q")
    yield Table(
        f"Paired differences from {board.ranked[0].name}, the best AUROC",
        ["Recipe", "AUROC", "Accuracy", *(f"{title} p" for title in tests)],
        rows,
        [
            "McNemar's exact test is of accuracy, and the others are of AUROC. Each p has Holm's "
            "correction for all pairs of rows; intervals have none. "
            "comparisons.csv has every pair and metric, with the uncorrected p.",
            f"Cochran's Q of all rows' decisions: {q.statistic:.2f}, df {q.df}, p {p_value(q.p)}.",
            *(f"{', '.join(titles)}: {note}." for note, titles in caveats.items() if note),
        ],
    )


def folds(board: Board) -> Iterator[Table]:
    aurocs = {e.name: e.score.folds["auroc"] for e in board.scored if e.fold_count > 1}
    if aurocs:
        yield Table(
            "AUROC of each fold",
            ["Recipe", "Mean", "SD", *(f"Fold {f}" for f in max(aurocs.values(), key=len).index)],
            [
                [name, *map(number, [auroc.mean(skipna=False), auroc.std(skipna=False), *auroc])]
                for name, auroc in aurocs.items()
            ],
            ["folds.csv has every metric of each fold."],
        )


def seeds(board: Board) -> Iterator[Table]:
    if entries := [entry for entry in board.scored if entry.seed_count > 1]:
        yield Table(
            "Standard deviation over seeds",
            ["Recipe", "Seeds", *(METRICS[metric] for metric in HEADLINE)],
            [
                [e.name, str(e.seed_count), *(number(e.score.seed_sd[name]) for name in HEADLINE)]
                for e in entries
            ],
            ["The intervals elsewhere cover the sampling of patients, and not this spread."],
        )


def subgroups(board: Board) -> Iterator[Table]:
    metrics = ("auroc", "sensitivity", "specificity")
    rows: dict[str, list[list[Cell]]] = defaultdict(list)
    for entry in board.scored:
        for column, value, score in entry.subgroups:
            labels = score.predictions.labels
            sizes = [f"{len(labels):,}", f"{labels.sum():,}"]
            rows[column].append(
                [entry.name, value, *sizes, *map(score.metrics.__getitem__, metrics)]
            )
    for column, cells in rows.items():
        yield Table(
            f"By {column}",
            ["Recipe", column, "Cases", "Positive", *(METRICS[metric] for metric in metrics)],
            sorted(cells, key=lambda row: str(row[1])),
            [
                "Thresholds are those of the whole test part. Values with fewer than "
                f"{FEWEST_PATIENTS} patients are pooled. subgroups.csv has every metric."
            ],
            labels=2,
        )


def title(name: str) -> str:
    text = " ".join(word.upper() if word in INITIALS else word for word in name.split("_"))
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


def measurements(board: Board) -> Iterator[Table]:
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
        notes = ["A value that differs between folds or seeds is listed for each."] * several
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


def measured_tables(entry: Entry) -> Iterator[Table]:
    for name, records in (entry.measurements or [{}])[0].items():
        if records and isinstance(records, list):
            rows = list(map(measured_cells, records))
            columns = list(dict.fromkeys(column for row in rows for column in row))
            yield Table(
                f"{title(name)} of {entry.first_run}",
                [title(column) for column in columns],
                [[row.get(column, "") for column in columns] for row in rows],
            )


def provenance(boards: Sequence[Board]) -> list[Section]:
    rows, libraries = [], set()
    for board in boards:
        for entry in board.scored:
            records = [run.record for run in entry.runs]
            machines = sorted({f"{record.hardware}, {record.precision}" for record in records})
            rows.append([board.label, entry.name, entry.key, extent(entry), "; ".join(machines)])
            libraries |= {
                f"{name} {v}" for record in records for name, v in record.versions.items()
            }
    notes = [
        "A key is the variant in the row's run.json files, or the start of a file's SHA-256.",
        *[f"Trained with {', '.join(sorted(libraries))}."] * bool(libraries),
        f"Scored with nodulebench {version('nodulebench')} and numpy {version('numpy')}.",
    ]
    header = ["Data set", "Recipe", "Key", "Runs", "Hardware and precision"]
    table = Table("Where each row comes from", header, rows, notes, labels=3)
    return [Section("Provenance", [table])] if rows else []
