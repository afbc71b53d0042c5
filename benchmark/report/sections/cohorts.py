"""Who was studied: the flow of cases, and their characteristics per part and per site."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from benchmark.report.boards import Board
from benchmark.report.document import Block, Section, Table
from benchmark.report.figures.gallery import Gallery
from benchmark.report.figures.plots import Plot
from benchmark.runs.cohort import TRAINING_SITE, TRAIT
from benchmark.scoring.subgroups import as_measurement, levels, without_rare
from datamodules.manifest import PATIENTS_UNKNOWN

PARTS = {"train": "Training", "val": "Validation", "test": "Test", "unused": "Not used"}
SITE_COLUMNS = ("site", "hospital", "centre", "center", "institution")
AREA = {"mm": "Lesion area (mm²)", "pixels": "Lesion area (pixels)"}
NOTE = "Measurements are medians with quartiles, and categories are counts with shares."

# A column's title, its board, and its cases.
Groups = Mapping[str, tuple[Board, pd.DataFrame]]


def section(boards: Sequence[Board], gallery: Gallery) -> list[Section]:
    boards = [board for board in boards if board.described.runs and not board.is_subset]
    blocks: list[Block] = []
    for board in boards:
        blocks.append(gallery.draw(board, _flow(board)))
        if not board.trained_on:
            blocks += _per_part(board)
    sites = {board.site: (board, _included(board)) for board in reversed(boards)}
    if len(sites) > 1:
        blocks.append(_characteristics("per data set", dict(reversed(sites.items()))))
    return [Section("Cohort", blocks)] if blocks else []


def _included(board: Board) -> pd.DataFrame:
    """The first fold's cases. An external test has only those that it scores."""
    cases = board.described.folds[0]
    if board.trained_on:
        return cases[~cases["id"].str.startswith(TRAINING_SITE) & (cases["part"] == "test")]
    return cases[cases["label"].notna()]


def _parts(board: Board) -> dict[str, pd.DataFrame]:
    cases, of_fold = _included(board), " (first fold)" if len(board.described.folds) > 1 else ""
    parts = {title + of_fold: cases[cases["part"] == part] for part, title in PARTS.items()}
    return {title: own for title, own in parts.items() if len(own)}


def _flow(board: Board) -> Plot:
    cases, excluded = _included(board), board.described.cohort.excluded

    def box(title: str, own: pd.DataFrame) -> list[str]:
        lines = [title, f"{len(own):,} cases"]
        if PATIENTS_UNKNOWN not in board.marks:
            lines[1] += f", {own['patient'].nunique():,} patients"
        return lines + [
            f"{(own['label'] == c).sum():,} {n}" for c, n in enumerate(board.class_names)
        ]

    caption = f"The flow of cases in {board.label}."
    if (folds := len(board.described.folds)) > 1:
        caption += f" Every case is tested once, in one of {folds} folds."
    data = {
        "listed": f"{len(cases) + sum(count for _, count in excluded):,} cases listed",
        "excluded": [f"{count:,} because {reason}" for reason, count in excluded],
        "included": box("External test" if board.trained_on else "Included", cases),
        "parts": [] if board.trained_on else [box(*part) for part in _parts(board).items()],
    }
    return Plot("flow", caption, data)


def _per_part(board: Board) -> Iterator[Table]:
    cases = _included(board)
    parts = {title: (board, own) for title, own in {"All": cases, **_parts(board)}.items()}
    yield _characteristics(f"per part: {board.label}", parts)
    for column in cases:
        name = column.removeprefix(TRAIT)
        if column.startswith(TRAIT) and name.casefold() in SITE_COLUMNS:
            sites = without_rare(levels(cases[column].astype("string")), cases["group"])
            groups = {
                str(site): (board, own.drop(columns=column)) for site, own in cases.groupby(sites)
            }
            yield _characteristics(f"per {name}: {board.label}", groups)


def _characteristics(title: str, groups: Groups) -> Table:
    every = {name: _describe(*group) for name, group in groups.items()}
    names = dict.fromkeys(row for described in every.values() for row in described)
    # A category that only a later column has still stands with its trait.
    traits = list(dict.fromkeys(name.partition(": ")[0] for name in names))
    ordered = sorted(names, key=lambda name: traits.index(name.partition(": ")[0]))
    rows = [[name, *(described.get(name, "") for described in every.values())] for name in ordered]
    return Table(f"Case characteristics {title}", ["Characteristic", *groups], rows, [NOTE])


def _describe(board: Board, cases: pd.DataFrame) -> dict[str, str]:
    def share(count: int) -> str:
        return f"{count:,} ({count / len(cases):.0%})"

    rows = {"Cases": f"{len(cases):,}"}
    if PATIENTS_UNKNOWN not in board.marks:
        rows["Patients"] = f"{cases['patient'].nunique():,}"
    for label, name in enumerate(board.class_names):
        rows[f"Class: {name}"] = share((cases["label"] == label).sum())
    if (area := AREA.get(board.described.cohort.units)) and cases["lesion_area"].count():
        rows[area] = _quartiles(cases["lesion_area"].astype(float))
    # Whether a value is a number, or rare, is settled on the whole data set.
    whole = _included(board)
    for column in (column for column in cases if column.startswith(TRAIT)):
        name = column.removeprefix(TRAIT)
        if (numbers := as_measurement(whole[column])) is not None:
            rows[name] = _quartiles(numbers[cases.index])
            if missing := numbers[cases.index].isna().sum():
                rows[f"{name}: (not given)"] = share(missing)
            continue
        values = without_rare(levels(whole[column]).astype(str), whole["group"])
        counts = values[cases.index].value_counts()
        rows |= {f"{name}: {value}": share(counts.get(value, 0)) for value in sorted(set(values))}
    return rows


def _quartiles(values: pd.Series) -> str:
    if not values.count():
        return ""
    low, median, high = (
        f"{x:,.0f}" if abs(x) >= 100 else f"{x:.3g}" for x in values.quantile([0.25, 0.5, 0.75])
    )
    return f"{median} ({low}-{high})"
