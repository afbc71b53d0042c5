"""What each setting affects, and the canonical form of those that can change a run's results."""

import re
from typing import Any

from benchmark.config import recipes
from benchmark.config.budget import DATA_MODULE
from benchmark.config.defaults import class_defaults, locate
from benchmark.config.recipes import Config

# Each entry also stands for the settings under it. All that are not listed affect predictions.
NO_EFFECT = (
    "recipe",
    "needs",
    "control",
    "data.workers",
    "trainer.barebones",
    "trainer.default_root_dir",
    "trainer.detect_anomaly",
    "trainer.enable_autolog_hparams",
    "trainer.enable_checkpointing",
    "trainer.enable_model_summary",
    "trainer.enable_progress_bar",
    "trainer.inference_mode",
    "trainer.limit_predict_batches",
    "trainer.limit_test_batches",
    "trainer.log_every_n_steps",
    "trainer.logger",
    "trainer.model_registry",
    "trainer.num_sanity_val_steps",
    "trainer.profiler",
    "trainer.reload_dataloaders_every_n_epochs",
    "trainer.use_distributed_sampler",
)
# A key holds what these lead to: a file's content, the precision in force, the capped settings.
INDIRECT = (
    "budget",
    "uncapped",
    "at_small_sizes",
    "ckpt_path",
    "data.options",
    "data.source",
    "model.file",
    "trainer.accelerator",
    "trainer.precision",
)
# What tells the runs of one row apart.
WITHIN_ROW = ("seed_everything", "data.split.fold")
# Callbacks that only watch.
OBSERVERS = re.compile(r"\.(ModelCheckpoint|\w*(Monitor|ProgressBar|ModelSummary))$")
# Here 1 is one batch, and 1.0 is all of them.
BATCH_COUNTS = ("limit_train_batches", "limit_val_batches", "val_check_interval", "overfit_batches")
# Where LightningCLI finds a class that is named without its module.
PACKAGES = ("torch.optim", "torch.optim.lr_scheduler", "pytorch_lightning.callbacks")
TRAINER = "pytorch_lightning.trainer.trainer.Trainer"


def is_among(key: str, settings: tuple[str, ...]) -> bool:
    return any(key == setting or key.startswith(f"{setting}.") for setting in settings)


def canonical(config: Config) -> dict[str, Any]:
    """The direct settings that affect a row's results and differ from their defaults.

    Two configs that mean the same give the same, however fully or in which spelling they say it.
    """
    defaults = {
        "data": class_defaults(DATA_MODULE),
        "trainer": class_defaults(TRAINER) | {"devices": 1},
        "predict_train": False,
        "intensity_groups": False,
        "optimizer": None,
        "lr_scheduler": None,
    }
    data = config.get("data", {}) | {"augment": recipes.get(config, "data.augment") or None}
    changed = _changed(config | {"data": data, "trainer": _trainer(config)}, defaults)
    ignored = NO_EFFECT + INDIRECT + WITHIN_ROW
    return {key: value for key, value in recipes.flatten(changed) if not is_among(key, ignored)}


def training_overrides(config: Config) -> list[str]:
    """The settings of the Trainer, optimiser and scheduler that change how the recipe trains."""
    sections = ("trainer", "optimizer", "lr_scheduler")
    return [key for key in canonical(config) if is_among(key, sections)]


def _trainer(config: Config) -> Config:
    trainer = dict(config.get("trainer", {}))
    for name in BATCH_COUNTS:
        if type(count := trainer.get(name)) is int and count:
            trainer[name] = f"{count} batches"
        elif count == 1 and name != "overfit_batches":
            del trainer[name]
    devices = trainer.get("devices", 1)
    trainer["devices"] = len(devices) if isinstance(devices, list) else _as_int(devices)
    own_epochs = recipes.get(
        config, "model.phase.epochs", recipes.get(config, "model.tuning.epochs")
    )
    if trainer.get("max_epochs") == own_epochs:
        trainer.pop("max_epochs", None)
    given = trainer.get("callbacks") or []
    callbacks = [_as_class(one) for one in (given if isinstance(given, list) else [given])]
    trainer["callbacks"] = [
        one for one in callbacks if not OBSERVERS.search(one["class_path"])
    ] or None
    return trainer


def _as_int(value: Any) -> Any:
    return int(value) if str(value).isdecimal() else value


def _as_class(given: Any) -> Config:
    """A class by the path of its definition, and its arguments."""
    named = given if isinstance(given, dict) else {"class_path": given}
    path = str(named.get("class_path"))
    candidates = [path] if "." in path else [f"{package}.{path}" for package in PACKAGES]
    if found := next(filter(None, map(locate, candidates)), None):
        path = f"{found[0]}.{found[1].name}"
    return named | {"class_path": path}


def _changed(given: Config, defaults: Config) -> Config:
    changed = {}
    for name, value in given.items():
        default = defaults.get(name)
        if isinstance(value, dict) and isinstance(default, dict):
            changed[name] = _changed(value, default)
        elif name not in defaults or _normal(value) != _normal(default):
            changed[name] = _normal(value)
    return changed


def _normal(value: Any) -> Any:
    if isinstance(value, dict) and "class_path" in value:
        named = _as_class(value)
        arguments = (named.get("init_args") or {}) | (named.get("dict_kwargs") or {})
        changed = _changed(arguments, class_defaults(named["class_path"]))
        return {"class_path": named["class_path"], "init_args": changed}
    if isinstance(value, dict):
        return {name: _normal(one) for name, one in value.items()} or None
    if isinstance(value, list | tuple):
        return [_normal(one) for one in value]
    # PyYAML reads 1e-4 as text, and LightningCLI as a number.
    is_number = type(value) is int or re.fullmatch(r"-?[\d.]+e[-+]?\d+", str(value), re.IGNORECASE)
    return float(value) if is_number else value
