"""The files of a run folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmark.sweep import store
from benchmark.training.parser import RecipeCLI
from benchmark.training.provenance import record
from benchmark.training.trained import what_it_saw
from datamodules.module import NoduleData
from datamodules.splits import SUBGROUP, describe
from datamodules.storage import atomic, write_text
from models.epochs import DivergedError, save_checkpoint
from models.steps import Steps

INTENSITY = SUBGROUP + "intensity"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as draft:
        table.to_csv(draft, index=False)


def write_config(cli: RecipeCLI, folder: Path) -> None:
    write_text(folder / store.CONFIG, yaml.safe_dump(cli.recipe, sort_keys=False))


def write_run(cli: RecipeCLI, steps: Steps, folder: Path) -> None:
    model, data = cli.model, cli.datamodule
    scored = predictions(cli, ["train"] * cli.recipe["predict_train"] + ["val", "test"])
    save_checkpoint(
        cli.trainer, folder / store.CHECKPOINT, config=cli.recipe, saw=what_it_saw(data)
    )
    if not cli.trainer.is_global_zero:
        return
    write_csv(scored, folder / store.PREDICTIONS)
    write_csv(_split(cli), folder / store.SPLIT)
    for name, table in data.manifest.reference.items():
        write_csv(table, folder / name)
    if curve := steps.curve + model.curve:
        write_csv(pd.DataFrame(curve), folder / store.CURVES)
    model.to(cli.trainer.strategy.root_device).eval()
    write_text(folder / store.MEASUREMENTS, json.dumps(model.measurements(data), indent=2))
    model.draw(data, folder)
    seconds = steps.seconds + sum(epoch["seconds"] for epoch in model.curve)
    store.mark_complete(folder, record(cli, seconds))


def predictions(cli: RecipeCLI, parts: list[str]) -> pd.DataFrame:
    data, rows = cli.datamodule, []
    for part in parts:
        data.predicted_part = part
        cli.trainer.predict(cli.model, datamodule=data, return_predictions=False)
        positions, logits = cli.model.take_scores()
        if not logits.isfinite().all():
            raise DivergedError("Some scores are not numbers. Set trainer.precision to 32-true.")
        for position, logit in zip(positions.tolist(), logits.numpy(), strict=True):
            sample = data.manifest.samples[position]
            rows.append((sample.id, sample.patient, part, sample.label, logit))
    table = pd.DataFrame(rows, columns=["id", "patient", "part", "label", "logit"])
    return table.astype({"label": "Int64"})


def _split(cli: RecipeCLI) -> pd.DataFrame:
    data = cli.datamodule
    table = describe(data.manifest, data.parts)
    if cli.recipe["intensity_groups"] and INTENSITY not in table:
        table[INTENSITY] = _intensity_groups(data, table["patient"])
    return table


def _intensity_groups(data: NoduleData, patients: pd.Series) -> np.ndarray:
    """Thirds of each patient's mean grey level, cut where the training part's thirds lie."""
    means = pd.Series([image.mean() for image in data.prepared.images])
    means = means.groupby(patients.to_numpy()).transform("mean").to_numpy()
    cuts = np.quantile(means[data.parts.train], [1 / 3, 2 / 3])
    return np.array(["low", "medium", "high"])[np.searchsorted(cuts, means)]
