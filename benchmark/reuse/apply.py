"""New cases, scored by one run or by the mean logit of a recipe's folds and seeds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmark.report import publish_entries
from benchmark.report.entries import Entry
from benchmark.scoring.predictions import decide, pool, validation_cut
from benchmark.scoring.runs import read_run
from benchmark.sweep import store
from benchmark.training.outputs import predictions, write_csv
from benchmark.training.trained import reopen, warn
from datamodules.errors import InputError
from datamodules.manifest import SIMULATED
from datamodules.splits import describe

NOTICE = "For research, not for diagnosis."


def apply(folder: Path, data: str, out: Path) -> None:
    runs = _members(folder)
    if store.is_complete(out) or (out / "runs").exists():
        raise InputError(f"{out} holds a sweep's or a run's results. Name another --out.")
    tables, warnings = [], set()
    for run in runs:
        options = [f"--data.source={data}", "--data.new_cases=true"]
        cli, found = reopen(run.folder / store.CHECKPOINT, options=options)
        tables.append(predictions(cli, ["test"]))
        warnings.update(found)
    record, module = runs[0].record, cli.datamodule
    notes = sorted(warnings) + [f"It was trained on {SIMULATED} data."] * (
        SIMULATED in record.marks
    )
    warn(notes)

    cut = float(np.mean([validation_cut(read_run(run, "val")) or 0.0 for run in runs]))
    table = tables[0].assign(logit=np.mean([one["logit"] for one in tables], axis=0))
    write_csv(table.assign(decision=(table["logit"] >= cut).astype(int)), out / store.PREDICTIONS)
    if table["label"].notna().any():
        cases = describe(module.manifest, module.parts).assign(logit=table["logit"], fold=0)
        rule = f"{expit(cut):.3g}, Youden's on the validation part of {record.dataset}"
        scored = replace(pool(record.recipe, [[decide(cases, expit(cut), "test")]]), rule=rule)
        origin = f"Trained on {record.dataset}: {len(runs)} run{'s' * (len(runs) > 1)}."
        entry = Entry(
            module.manifest.name,
            record.recipe,
            scored,
            notes=(origin, *notes, NOTICE),
            protocol="external validation",
            budget=record.budget,
            view=module.prepared.view,
            marks=module.manifest.marks,
        )
        publish_entries([entry], out)
    print(f"Wrote {len(table)} predictions to {out / store.PREDICTIONS}. {NOTICE}")


def _members(folder: Path) -> list[store.Run]:
    runs = store.find_runs(folder) or [store.Run.open(folder)]
    if len(kinds := {(run.record.recipe, run.record.variant) for run in runs}) > 1:
        raise InputError(
            f"{folder} holds runs of {len(kinds)} different recipes, settings or splits. "
            "Name one run, or a folder with only the folds and seeds of one."
        )
    return runs
