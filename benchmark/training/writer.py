"""Writing the files of a run folder."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import yaml
from pytorch_lightning import Trainer

from benchmark.config.departures import budget_name, departures
from benchmark.runs import keys, store
from benchmark.runs.cohort import Cohort
from benchmark.training.parser import RecipeCLI
from benchmark.training.predictions import predict
from datamodules.splits import SUBGROUP, describe, fold_count, protocol_name
from datamodules.utils import hardware
from datamodules.utils.files import write_csv, write_text
from models.components.intensity import intensity_groups
from models.training.loggers import StageLogger

INTENSITY = SUBGROUP + "intensity"


def write_config(cli: RecipeCLI, folder: Path) -> None:
    write_text(folder / store.CONFIG, yaml.safe_dump(cli.recipe, sort_keys=False))


def write_run(cli: RecipeCLI, folder: Path, notes: list[str], made_of: keys.Ingredients) -> None:
    model, data, trainer = cli.model, cli.datamodule, cli.scoring_trainer()
    parts = ["train", "val", "test"] if cli.recipe["predict_train"] else ["val", "test"]
    predictions = pd.concat([predict(trainer, model, data, part) for part in parts])
    trainer.save_checkpoint(folder / store.CHECKPOINT, weights_only=True)
    write_csv(folder / store.PREDICTIONS, predictions)
    split = describe(data.manifest, data.parts)
    if cli.recipe["intensity_groups"]:
        split[INTENSITY] = intensity_groups(data)
    write_csv(folder / store.SPLIT, split)
    for name, table in data.manifest.reference.items():
        write_csv(folder / name, table)
    if curve := model.stage_curve + model.curve:
        write_csv(folder / store.CURVES, pd.DataFrame(curve))
    model.to(trainer.strategy.root_device).eval()
    write_text(folder / store.MEASUREMENTS, json.dumps(model.measurements(data), indent=2))
    model.draw(data, folder)
    Cohort.of(data.manifest).write(
        store.cohort_path(folder.parents[1], data.manifest.fingerprint())
    )
    store.mark_complete(folder, _record(cli, notes, made_of))


def _record(cli: RecipeCLI, notes: list[str], made_of: keys.Ingredients) -> store.Record:
    config, model, data = cli.recipe, cli.model, cli.datamodule
    notes = [*model.notes(), *notes]
    if changed := departures(config):
        settings = ", ".join(f"{key}={value}" for key, value in changed.items())
        notes.append(f"Differs from the shipped recipe: {settings}.")
    seconds = model.seconds_outside_epochs + sum(epoch["seconds"] for epoch in model.curve)
    libraries = {"nodulebench": version("nodulebench")} | keys.library_versions()
    return store.Record(
        dataset=data.manifest.name,
        recipe=config["recipe"],
        protocol=protocol_name(data.manifest, data.split),
        budget=budget_name(config),
        fold=data.split.fold,
        folds=fold_count(data.manifest, data.split),
        seed=config["seed_everything"],
        variant=keys.variant_key(made_of),
        seconds=round(seconds, 2),
        marks=list(data.manifest.marks),
        view=data.prepared.view,
        hardware=hardware.describe(config["trainer"]["accelerator"]),
        precision=keys.precision(config),
        versions={"python": platform.python_version(), **libraries},
        notes=notes,
        remarks=model.remarks(),
        uses_mask=model.uses_mask,
        training_cases=len(data.parts.train),
        left_out_cases=data.uncapped_train_size - len(data.parts.train),
        data_version=data.manifest.fingerprint(),
        ingredients=made_of,
    )


def log_stored_curves(cli: RecipeCLI, trainer: Trainer, folder: Path) -> None:
    """Send a finished run's epochs to the Trainer's loggers, under the names that `fit` uses."""
    if (path := folder / store.CURVES).is_file():
        for phase, rows in pd.read_csv(path).groupby("phase", sort=False):
            stage = "" if phase == cli.model.phase_name else phase
            curve = [row.dropna().to_dict() for _, row in rows.iterrows()]
            StageLogger(trainer.loggers, stage).log_curve(curve)
    for logger in trainer.loggers:
        logger.log_hyperparams(dict(cli.model.hparams))
        logger.finalize("success")
