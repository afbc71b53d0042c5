"""The comparison table and what a reader must know to read it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from benchmark.report.boards import Board
from benchmark.report.document import Cell, Table, number, p_value
from benchmark.report.entries import UNKNOWN, BoardEntry
from benchmark.scoring.intervals import RESAMPLES
from benchmark.scoring.levels import RULES
from benchmark.scoring.metrics import POOLED
from benchmark.scoring.scores import TITLES
from benchmark.scoring.subgroups import SMALL_SIDE
from datamodules.manifest import PATIENTS_UNKNOWN, SIMULATED

HEADLINE = ("auroc", "accuracy", "sensitivity", "specificity", "f1")
MARKS = {
    SIMULATED: "The images are simulated: these results say nothing about real scans.",
    PATIENTS_UNKNOWN: "Where patients are unknown, one may be in several parts, and intervals "
    "may be too narrow.",
}
INPUTS = {False: "Models that see the image alone", True: "Models that use lesion masks or boxes"}
COMPARATORS = "Clinical scores, against the best of all rows"
UNSCORED = "Rows without a result"
ESTIMATORS = {
    "within_folds": "AUROC compares cases within their own fold",
    "pooled": "all cases are pooled",
    "fold_mean": "metrics are means over folds",
}

CellOf = Callable[[BoardEntry], Cell]


def count(parameters: float | None) -> str:
    if parameters is None:
        return ""
    return f"{parameters / 1e6:.1f} M" if parameters >= 1e5 else f"{parameters:,.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def metric_columns(metrics: Iterable[str]) -> dict[str, CellOf]:
    def column(metric: str) -> CellOf:
        return lambda entry: entry.score.metrics.get(metric, "")

    return {TITLES[metric]: column(metric) for metric in metrics}


def tabulate(
    title: str, entries: Sequence[BoardEntry], columns: dict[str, CellOf], notes: Iterable[str] = ()
) -> Table:
    """One row per entry. A column that is empty throughout is left out."""
    cells = {
        name: [column(entry) if entry.predictions else "" for entry in entries]
        for name, column in columns.items()
    }
    cells = {name: column for name, column in cells.items() if any(column)}
    rows = [
        [entry.name, *(column[index] for column in cells.values())]
        if entry.predictions
        else [entry.name, entry.status]
        for index, entry in enumerate(entries)
    ]
    return Table(title, ["Recipe", *(cells or ["Result"])], rows, list(notes))


def tables(board: Board) -> Iterator[Table]:
    """The best row first. A mask tells a model much, so rows that use one stand apart."""
    groups = {
        title: entries
        for uses_mask, title in INPUTS.items()
        if (entries := [entry for entry in board.models if entry.uses_mask == uses_mask])
    } or {"": []}
    if board.comparators:
        groups[COMPARATORS] = board.comparators
    is_titled = len(groups) > 1 or INPUTS[True] in groups
    if unscored := [entry for entry in board.entries if not entry.predictions]:
        home = UNSCORED if is_titled else next(iter(groups))
        groups[home] = groups.get(home, []) + unscored
    for place, (title, entries) in enumerate(groups.items(), 1):
        is_last = place == len(groups)
        title = f"{board.title}. {title}" if is_titled else board.title
        rivals = [entry for entry in entries if entry.predictions]
        rivals = board.ranked if entries == board.comparators else rivals
        yield tabulate(title, entries, _columns(board, rivals), notes(board) if is_last else ())
    yield from contributions(board)


def contributions(board: Board) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for (entry, control), (pair, test) in board.contributions.items():
        gain = pair.differences["auroc"]
        answer = test.verdict
        if answer == "detectable":
            answer = "yes" if gain.value > 0 else "no, it hurts"
        rows.append([entry.name, control.name, gain, p_value(test.p_holm), answer])
    if rows:
        note = "A control is the same training without the contribution."
        if len(rows) > 1:
            note += f" Each p has Holm's correction for these {len(rows)} pairs alone."
        header = ["Recipe", "Control", "AUROC gain", "p", "Answer"]
        yield Table(f"Does the contribution help? {board.title}", header, rows, [note], labels=2)


def _columns(board: Board, entries: Sequence[BoardEntry]) -> dict[str, CellOf]:
    return metric_columns([*HEADLINE, "cpm", *POOLED]) | {
        f"Sensitivity under {SMALL_SIDE} px": lambda entry: (
            entry.small.metrics["sensitivity"] if entry.small else ""
        ),
        f"AUROC SD over {'models' if board.trained_on else 'seeds'}": lambda entry: (
            number(entry.score.seed_sd["auroc"]) if entry.seed_count > 1 else ""
        ),
        "Parameters": lambda entry: count(entry.parameters),
        "Training time": lambda entry: duration(entry.seconds),
        "Gap to best AUROC": lambda entry: gap(board, entry, entries),
    }


def gap(board: Board, entry: BoardEntry, ranked: Sequence[BoardEntry]) -> str:
    if len(ranked) < 2 or np.isnan(entry.auroc.value):
        return ""
    return "best" if entry is ranked[0] else board.test(entry, ranked[0]).verdict


def setting(board: Board, title: str, value: Callable[[BoardEntry], str]) -> str:
    """One sentence: the usual value, then the rows that have another."""
    names = defaultdict(list)
    for entry in board.models:
        names[value(entry)].append(entry.name)
    usual = max(names, key=lambda text: len(names[text]))
    if len(names) == 1:
        return "" if usual == UNKNOWN else f"{title}: {usual}."
    others = [f"for {', '.join(rows)}: {text}" for text, rows in names.items() if text != usual]
    return f"{title}: {usual}; {'; '.join(others)}."


def extent(entry: BoardEntry) -> str:
    """How many runs are behind a row."""
    if entry.trained_on:
        return f"mean of {entry.seed_count} models" if entry.seed_count > 1 else "one model"
    folds = f"{entry.fold_count} folds" if entry.fold_count > 1 else ""
    seeds = f"mean of {entry.seed_count} seeds" if entry.seed_count > 1 else "one seed"
    return ", ".join(filter(None, [folds, seeds])) if entry.runs else UNKNOWN


def estimator(entry: BoardEntry) -> str:
    return (
        ESTIMATORS[entry.score.predictions.estimator] if entry.fold_count > 1 else "one test part"
    )


def training_set(entry: BoardEntry) -> str:
    records = [run.record for run in entry.runs]
    if not any(record.left_out_cases for record in records):
        return "whole" if records else UNKNOWN

    def span(counts: list[int]) -> str:
        return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))

    used = span([record.training_cases for record in records])
    available = span([record.training_cases + record.left_out_cases for record in records])
    return f"capped at {used} of {available} cases{' per fold' if records[0].folds > 1 else ''}"


def overlap(entry: BoardEntry) -> float:
    return float(entry.score.predictions.cases["seen"].mean())


def notes(board: Board) -> Iterator[str]:
    if board.scored:
        yield from conditions(board)
    said = defaultdict(list)
    for entry in board.entries:
        for note in entry.notes:
            said["" if entry.predictions else f" {entry.status}", note].append(entry.name)
    for (status, note), names in said.items():
        everyone = len(names) == len(board.entries if status else board.models) > 1
        yield f"{'Every row' if everyone else ', '.join(names)}{status}: {note}"


def seeds(board: Board) -> str:
    single = [entry.name for entry in board.models if entry.seed_count == 1]
    if board.trained_on and len(single) < len(board.models):
        return (
            "Each fold's and seed's model meets every case at its own threshold. Values are means "
            "over those models, and intervals and tests include the variation between them."
        )
    if len(single) == len(board.models):
        return (
            "Intervals and tests are about these trained models, and leave out the variation "
            "between training seeds."
        )
    exceptions = f", except for {', '.join(single)}, with one seed" if single else ""
    return f"Intervals and tests include the variation between seeds{exceptions}."


def conditions(board: Board) -> Iterator[str]:
    cases = board.cases
    unit = "patients"
    if PATIENTS_UNKNOWN in board.marks:
        unit = "cases" if cases.patient_count == len(cases.labels) else "groups of related images"
    budgets = {entry.budget for entry in board.models}
    sentences = [
        f"{len(cases.labels):,} test {board.unit}, {cases.labels.sum():,} {board.class_names[1]}.",
        RULES.get(board.described.rules.level, ""),
        f"95% intervals from {RESAMPLES:,} resamples of {cases.patient_count:,} {unit}.",
        setting(board, "Threshold", lambda entry: entry.score.predictions.rule),
        setting(board, "View", lambda entry: entry.view),
        setting(board, "Runs", extent),
        setting(board, "Budget", lambda entry: entry.budget) if len(budgets) > 1 else "",
    ]
    if any(run.record.left_out_cases for entry in board.scored for run in entry.runs):
        sentences.append(setting(board, "Training set", training_set))
    if any(entry.fold_count > 1 for entry in board.scored):
        sentences.append(setting(board, "Folds", estimator))
    yield " ".join(filter(None, sentences))
    yield seeds(board)
    for entry in board.comparators:
        yield f"{entry.name} is never given to a model. Threshold: {entry.score.predictions.rule}."
    if len(board.scored) > 1:
        yield (
            "A gap is detectable at p < 0.05 in paired resamples, after Holm's correction for "
            "all pairs of rows. Not detectable does not mean equal."
        )
    if any(map(overlap, board.scored)):
        yield setting(
            board,
            "Leak: test cases whose patient or duplicate is also in training or validation",
            lambda entry: f"{entry.score.predictions.cases['seen'].sum():,} ({overlap(entry):.1%})",
        )
    if small := next((entry.small for entry in board.scored if entry.small), None):
        lesions = len(small.predictions.labels)
        yield (
            f"{lesions:,} {board.class_names[1]} cases have a lesion with a side under "
            f"{SMALL_SIDE} original pixels."
        )
    yield from filter(None, [" ".join(cautions(board)), board.refusal])


def cautions(board: Board) -> Iterator[str]:
    yield from (MARKS[mark] for mark in board.marks if mark in MARKS)
    if {entry.budget for entry in board.models} - {"paper", UNKNOWN}:
        yield "Training was not at the papers' budget, so this is no reproduction."
