"""New cases, scored by one run or by the mean logit of a recipe's folds and seeds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmark.report import publish_entries
from benchmark.report.entries import Entry
from benchmark.scoring.predictions import decide, pool, validation_cut
from benchmark.scoring.runs import read_run
from benchmark.sweep import store
from benchmark.training.outputs import predictions, write_csv
from benchmark.training.parser import RecipeCLI
from benchmark.training.trained import reopen, warn
from datamodules import sources
from datamodules.errors import InputError, UnsupportedError
from datamodules.manifest import SIMULATED
from datamodules.module import NoduleData
from datamodules.splits import describe

NOTICE = "For research, not for diagnosis."


def apply(folder: Path, data: str, out: Path) -> None:
    runs = _members(folder)
    if store.is_complete(out) or (out / "runs").exists():
        raise InputError(f"{out} holds a sweep's or a run's results. Name another --out.")
    tables, warnings = [], set()
    for run in runs:
        cli, found = _reopen_on(run, data)
        tables.append(predictions(cli, ["test"]))
        warnings.update(found)
    notes = sorted(warnings)
    if SIMULATED in runs[0].record.marks:
        notes.append(f"It was trained on {SIMULATED} data.")
    warn(notes)

    cut = float(np.mean([validation_cut(read_run(run, "val")) or 0.0 for run in runs]))
    table = tables[0].assign(logit=np.mean([one["logit"] for one in tables], axis=0))
    write_csv(table.assign(decision=(table["logit"] >= cut).astype(int)), out / store.PREDICTIONS)
    if table["label"].notna().any():
        validation = _external_validation(runs, cli.datamodule, table["logit"], expit(cut), notes)
        publish_entries([validation], out)
    print(f"Wrote {len(table)} predictions to {out / store.PREDICTIONS}. {NOTICE}")


def _reopen_on(run: store.Run, data: str) -> tuple[RecipeCLI, list[str]]:
    options = [f"--data.source={data}", "--data.new_cases=true"]
    try:
        return reopen(run.folder / store.CHECKPOINT, options=options)
    except UnsupportedError as error:
        # The usual remedy, another crop, is not open to a trained run.
        if run.record.view == "lesion crop" and not sources.load(data, labelled=False).has_places:
            raise InputError(
                f"{run.record.recipe} was trained on lesion crops, so every case of {data} needs "
                "a mask, a box or a point. Add them, or train again with `crop: whole`."
            ) from error
        raise


def _external_validation(
    runs: list[store.Run], data: NoduleData, logits: pd.Series, threshold: float, notes: list[str]
) -> Entry:
    record = runs[0].record
    cases = describe(data.manifest, data.parts).assign(logit=logits, fold=0)
    rule = f"{threshold:.3g}, Youden's on the validation part of {record.dataset}"
    origin = f"Trained on {record.dataset}: {len(runs)} run{'s' * (len(runs) > 1)}."
    return Entry(
        data.manifest.name,
        record.recipe,
        replace(pool(record.recipe, [[decide(cases, threshold, "test")]]), rule=rule),
        notes=(origin, *notes, NOTICE),
        protocol="external validation",
        budget=record.budget,
        view=data.prepared.view,
        marks=data.manifest.marks,
    )


def _members(folder: Path) -> list[store.Run]:
    runs = store.runs_in(folder)
    if len(kinds := {(run.record.recipe, run.record.variant) for run in runs}) > 1:
        raise InputError(
            f"{folder} holds runs of {len(kinds)} different recipes, settings or splits. "
            "Name one run, or a folder with only the folds and seeds of one."
        )
    return runs
