"""What follows the comparison table in the files: figures, tests, subgroups and provenance."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version

from benchmark.report.boards import Board
from benchmark.report.document import (
    UNDEFINED,
    Block,
    Cell,
    Section,
    Table,
    number,
    p_value,
    without_folders,
)
from benchmark.report.figures import plots
from benchmark.report.figures.gallery import Gallery
from benchmark.report.sections import measurements
from benchmark.report.sections.summary import HEADLINE, extent, metric_columns, tabulate
from benchmark.scoring import METRICS
from benchmark.scoring.calibration import CALIBRATION
from benchmark.scoring.froc import FROC_METRICS
from benchmark.scoring.metrics import OPERATING
from benchmark.scoring.subgroups import MIN_PATIENTS

TESTS = {
    ("bootstrap", "auroc"): "Bootstrap",
    ("delong", "auroc"): "DeLong",
    ("paired_t", "auroc"): "t-test over folds",
    ("mcnemar", "accuracy"): "McNemar",
}


def section(board: Board, gallery: Gallery) -> Section:
    others = [metric for metric in METRICS | CALIBRATION if metric not in HEADLINE]
    blocks: list[Block] = [
        *(gallery.draw(board, plot) for plot in plots.performance(board)),
        tabulate("Further metrics", board.ranked, metric_columns(others)),
        *operating_points(board),
        *against_comparators(board),
        *detection(board),
        *paired_tests(board),
        *(gallery.draw(board, plot) for plot in plots.differences(board)),
        *(() if board.trained_on or board.is_subset else training(board, gallery)),
        *(() if board.is_subset else audit(board)),
        *folds(board),
        *seeds(board),
        *subgroups(board),
    ]
    # A table that is copied out still names its data, and that they may be simulated.
    titled = [
        replace(block, title=f"{block.title}: {board.label}") if isinstance(block, Table) else block
        for block in blocks
    ]
    return Section(f"{board.label} in detail", titled)


def training(board: Board, gallery: Gallery) -> Iterator[Block]:
    """What belongs to the models, and not to the cases that they were tested on."""
    yield from (gallery.draw(board, plot) for plot in plots.training(board))
    yield from (*measurements.costs(board), *measurements.single_values(board), *remarks(board))
    for entry in board.scored:
        yield from measurements.tables(entry)
        yield from gallery.copy(board, entry)


def audit(board: Board) -> Iterator[Table]:
    paths = (run.audit for e in board.scored for run in e.runs)
    if path := next((path for path in paths if path.is_file()), None):
        try:
            findings = json.loads(path.read_bytes())["findings"] or ["None."]
        except (ValueError, KeyError, TypeError):
            findings = [f"{path.name} is damaged. Running the sweep again writes it anew."]
        yield Table("Audit of the data", ["Findings"], [[without_folders(f)] for f in findings])


def remarks(board: Board) -> Iterator[Table]:
    said = (
        (e.name, remark) for e in board.scored for run in e.runs for remark in run.record.remarks
    )
    if rows := list(dict.fromkeys(said)):
        yield Table("Remarks on the methods", ["Recipe", "Remark"], rows)


def operating_points(board: Board) -> Iterator[Table]:
    if entries := [entry for entry in board.ranked if entry.score.predictions.operating]:
        note = (
            "Each threshold is the highest that finds that share of the validation part's "
            f"{board.class_names[1]} {board.unit}. The sensitivity that it reaches on the test "
            "part stands beside its specificity."
        )
        yield tabulate("At a fixed sensitivity", entries, metric_columns(OPERATING), [note])


def against_comparators(board: Board) -> Iterator[Table]:
    for score in board.comparators:
        tests = {entry: board.test(entry, score) for entry in board.models}
        rows: list[list[Cell]] = [
            [entry.name, board.difference(entry, score), p_value(test.p_holm), test.verdict]
            for entry, test in tests.items()
        ]
        note = "Each p has Holm's correction for all pairs of rows; intervals have none."
        yield Table(f"Against {score.name}", ["Recipe", "AUROC gain", "p", "Gap"], rows, [note])


def detection(board: Board) -> Iterator[Table]:
    if entries := [entry for entry in board.scored if "cpm" in entry.score.metrics]:
        yield tabulate(
            "FROC, the sensitivity at each number of false positives per scan",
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
    outcome = f"{q.statistic:.2f}, df {q.df}, p {p_value(q.p)}" if q.df else UNDEFINED
    caveats = defaultdict(list)
    for title, findings in tests.items():
        caveats[max(finding.test.note for finding in findings.values())].append(title)
    caveats[q.note].append("Cochran's Q")
    yield Table(
        f"Paired differences from {board.ranked[0].name}, the best AUROC",
        ["Recipe", "AUROC", "Accuracy", *(f"{title} p" for title in tests)],
        rows,
        [
            "McNemar's test is of accuracy, and the others are of AUROC. Each p has Holm's "
            "correction for all pairs of rows; intervals have none. "
            "comparisons.csv has every pair and metric, with the uncorrected p.",
            f"Cochran's Q of all rows' decisions: {outcome}.",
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
    replicates = "models" if board.trained_on else "seeds"
    if entries := [entry for entry in board.scored if entry.seed_count > 1]:
        yield Table(
            f"Standard deviation over {replicates}",
            ["Recipe", replicates.capitalize(), *(METRICS[metric] for metric in HEADLINE)],
            [
                [e.name, str(e.seed_count), *(number(e.score.seed_sd[name]) for name in HEADLINE)]
                for e in entries
            ],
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
            [
                "Recipe",
                column,
                board.unit.capitalize(),
                board.class_names[1],
                *(METRICS[metric] for metric in metrics),
            ],
            sorted(cells, key=lambda row: str(row[1])),
            [
                "Thresholds are those of the whole test part. Values with fewer than "
                f"{MIN_PATIENTS} patients are pooled. subgroups.csv has every metric."
            ],
            labels=2,
        )


def provenance(boards: Sequence[Board]) -> list[Section]:
    rows, libraries = [], set()
    for board in boards:
        for entry in (entry for entry in board.scored if not entry.is_comparator):
            records = [run.record for run in entry.runs]
            machines = sorted({f"{record.hardware}, {record.precision}" for record in records})
            rows.append([board.label, entry.name, entry.key, extent(entry), "; ".join(machines)])
            libraries |= {
                f"{name} {v}" for record in records for name, v in record.versions.items()
            }
    notes = [
        "A key is the variant in the row's run.json files, or the start of a file's SHA-256.",
        f"Scored with nodulebench {version('nodulebench')} and numpy {version('numpy')}.",
    ]
    if libraries:
        notes.insert(1, f"Trained with {', '.join(sorted(libraries))}.")
    header = ["Data set", "Recipe", "Key", "Runs", "Hardware and precision"]
    table = Table("Where each row comes from", header, rows, notes, labels=3)
    return [Section("Provenance", [table])] if rows else []
