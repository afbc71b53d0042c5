"""A row's predictions, read from its run folders."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.runs import store
from benchmark.runs.store import EXCLUDED, NODULES, DamagedError
from benchmark.scoring import froc
from benchmark.scoring.predictions import YOUDEN, Predictions, Rules, assemble, validation_cut
from datamodules.splits import SUBGROUP
from datamodules.utils.errors import InputError


def read_saved(path: Path, required: Sequence[str]) -> pd.DataFrame:
    """A CSV file of a run folder. Names stay text, even those that look like numbers or NA."""
    try:
        names = [
            name
            for name in pd.read_csv(path, nrows=0).columns
            if name in ("id", "patient", "group", "seriesuid") or name.startswith(SUBGROUP)
        ]
        table = pd.read_csv(
            path, dtype=dict.fromkeys(names, str), keep_default_na=False, na_values=[""]
        )
        return table[[*required, *table.columns.drop(required)]]
    except (OSError, ValueError, KeyError) as error:
        raise DamagedError(path, str(error)) from error


def read_run(run: store.Run, part: str) -> pd.DataFrame:
    """Every sample of a run's split, with its logit where it has one."""
    run.verify()
    path = run.folder / store.PREDICTIONS
    split = read_saved(run.folder / store.SPLIT, ["id", "part", "label", "group"])
    saved = read_saved(path, ["id", "logit"]).set_index("id")["logit"]
    if not saved.index.is_unique:
        raise DamagedError(path, "an id is repeated")
    if not saved.index.isin(split["id"]).all() or split["group"].isna().any():
        raise DamagedError(run.folder / store.SPLIT, "some cases are missing")
    logits = split["id"].map(pd.to_numeric(saved, errors="coerce")).astype(float)
    if lacking := (~np.isfinite(logits[split["part"].isin([part, "val"])])).sum():
        raise DamagedError(path, f"{lacking} cases have no finite logit")
    return split.assign(logit=logits, fold=run.record.fold)


def run_threshold(run: store.Run) -> float:
    """The logit at which a run calls a case positive: Youden's, from its validation part."""
    return validation_cut(read_run(run, "val")) or 0.0


def read_detections(run: store.Run, marks: pd.DataFrame) -> pd.DataFrame:
    findings = (read_saved(run.folder / name, froc.FINDING) for name in (NODULES, EXCLUDED))
    return froc.detections(marks, *findings)


def by_seed(runs: Sequence[store.Run]) -> list[list[store.Run]]:
    seeds = sorted({run.record.seed for run in runs})
    return [[run for run in runs if run.record.seed == seed] for seed in seeds]


def has_every_fold(runs: Sequence[store.Run]) -> bool:
    return len({run.record.fold for run in runs}) == len(runs) == runs[0].record.folds


def read_folds(row: store.Row, part: str = "test") -> list[list[pd.DataFrame]]:
    """Each seed's folds. On external data every model meets every case, as seeds do."""
    seeds = by_seed(row.runs)
    if not seeds or not all(map(has_every_fold, seeds)):
        raise InputError(f"{row.name} on {row.dataset} lacks some folds. Finish its sweep first.")
    cohort = row.runs[0].cohort()
    folds = [[cohort.join(read_run(run, part)) for run in runs] for runs in seeds]
    if row.runs[0].record.trained_on:
        return [[fold.assign(fold=0)] for seed in folds for fold in seed]
    return folds


def with_detections(predictions: Predictions, row: store.Row) -> Predictions:
    """For a row that scored every candidate of its test scans."""
    if not all((run.folder / NODULES).is_file() for run in row.runs):
        return predictions
    found = []
    for runs, logits in zip(by_seed(row.runs), predictions.logits, strict=True):
        marks = predictions.cases.assign(logit=logits)
        found.append(
            pd.concat(read_detections(r, marks[marks["fold"] == r.record.fold]) for r in runs)
        )
    return replace(predictions, detections=tuple(found))


def read_row(row: store.Row, threshold: str | float = YOUDEN, part: str = "test") -> Predictions:
    """`threshold` is a probability, or "youden" for each fold's own from its validation part."""
    predictions = assemble(row.name, read_folds(row, part), Rules(threshold), part)
    return with_detections(predictions, row) if part == "test" else predictions
