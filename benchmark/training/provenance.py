"""What run.json says of a run, worked out from the config that really ran."""

import platform
from importlib.metadata import version
from typing import TYPE_CHECKING

from benchmark import recipes
from benchmark.recipes import Config
from benchmark.sweep import keys, store
from datamodules.splits import fold_count, protocol_name
from models import hardware

if TYPE_CHECKING:  # tables name their budgets here too, and must not import torch
    from benchmark.training.parser import RecipeCLI

LIBRARIES = ("nodulebench", "torch", "pytorch-lightning", "timm", "albumentations", "numpy")
UNLIMITED = {
    "trainer.max_epochs": None,
    "trainer.max_steps": -1,
    "trainer.max_time": None,
    "trainer.limit_train_batches": None,
    "trainer.fast_dev_run": False,
}


def record(cli: "RecipeCLI", seconds: float) -> store.Record:
    config, data = cli.recipe, cli.datamodule
    notes = cli.model.notes()
    if changed := departures(config):
        settings = ", ".join(f"{key}={value}" for key, value in changed.items())
        notes.append(f"Differs from the shipped recipe: {settings}.")
    return store.Record(
        dataset=data.manifest.name,
        recipe=config["recipe"],
        protocol=protocol_name(data.manifest, data.split),
        budget=budget_name(config),
        fold=data.split.fold,
        folds=fold_count(data.manifest, data.split),
        seed=config["seed_everything"],
        variant=keys.variant_key(config, data.manifest),
        seconds=round(seconds, 2),
        marks=list(data.manifest.marks),
        view=data.prepared.view,
        hardware=hardware.describe(config["trainer"]["accelerator"]),
        precision=keys.precision(config),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        notes=notes,
    )


def budget_name(config: Config) -> str:
    """A shipped budget's name says so if training was made larger or smaller than it gives."""
    resized = any(
        key in UNLIMITED or key.startswith("budget.") or key.endswith((".epochs", ".image_size"))
        for key in departures(config)
    )
    return _stated_budget(config) + " (modified)" * resized


def _stated_budget(config: Config) -> str:
    return recipes.get(config, "budget.name", "paper")


def departures(config: Config) -> dict[str, object]:
    """The settings that differ from the shipped recipe and budget whose names the run carries."""
    expected = dict(UNLIMITED)
    if config.get("recipe") in recipes.names():
        expected |= recipes.flatten(recipes.read(recipes.find(config["recipe"])))
    if (budget := _stated_budget(config)) in recipes.names(recipes.BUDGETS):
        expected |= recipes.flatten(recipes.read(recipes.find(budget, recipes.BUDGETS)))
    actual = {key: recipes.get(config, key, UNLIMITED.get(key)) for key in expected}
    return {key: value for key, value in actual.items() if value != expected[key]}
