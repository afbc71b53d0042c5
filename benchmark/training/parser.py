"""LightningCLI, set up to build one model, the shared DataModule and a Trainer from configs."""

import logging
import os
import re
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Sequence
from typing import Any

import torch
import yaml
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from benchmark.recipes import Config
from benchmark.sweep import keys
from benchmark.sweep.needs import Need
from benchmark.sweep.plan import DEFAULT_SEED
from datamodules import sources
from datamodules.budget import Budget
from datamodules.errors import InputError
from datamodules.module import NoduleData
from models import hardware
from models.model import Model

# The run folder replaces Lightning's logs and checkpoints, and the DataModule shares out samples.
TRAINER_DEFAULTS = {
    "devices": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
}
HARMLESS_WARNINGS = (
    "LightningCLI's args parameter",
    "predict returned None",
    "You passed in a `val_dataloader` but have no",  # the GAN
    "You have overridden `on_before_batch_transfer`",
    ".*LeafSpec",
)
UNION_NOISE = re.compile("Does not validate|Subtypes:|Errors:|Given value|Expected a .*NoneType")


class RecipeCLI(LightningCLI):
    """Parses and builds. The commands in cli.py do the running."""

    model: Model
    datamodule: NoduleData

    def __init__(
        self,
        configs: Sequence[Config],
        options: Sequence[str] = (),
        prog: str = "lightning",
        epilog: str = "",
    ) -> None:
        _quieten_lightning()
        try:
            super().__init__(
                Model,
                NoduleData,
                save_config_callback=None,
                seed_everything_default=DEFAULT_SEED,
                parser_kwargs={"prog": prog, "epilog": epilog, "exit_on_error": False},
                subclass_mode_model=True,
                args=[*(f"--config={yaml.safe_dump(config)}" for config in configs), *options],
                run=False,
                auto_configure_optimizers=False,
            )
        except (ArgumentError, ValueError) as error:
            raise InputError(_shorten(error)) from error

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--recipe", type=str, default="unnamed", help="The results' label.")
        parser.add_argument("--needs", type=list[Need], default=[], help="What it cannot lack.")
        parser.add_argument(
            "--predict_train", type=bool, default=False, help="Score the training part too."
        )
        parser.add_argument(
            "--intensity_groups", type=bool, default=False, help="Give results by mean intensity."
        )
        parser.add_class_arguments(Budget, "budget")
        parser.link_arguments("budget", "data.budget", apply_on="instantiate")
        parser.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})

    def before_instantiate_classes(self) -> None:
        self.config.data.source = sources.absolute(self.config.data.source)
        # Kept before this machine's choices go in, so that it reruns well on another.
        self.recipe: Config = yaml.safe_load(self.parser.dump(self.config, skip_none=False))
        trainer = self.config.trainer
        if hardware.gpus() and trainer.accelerator != "cpu" and not torch.cuda.is_available():
            raise InputError(
                "This machine has a GPU that this build of torch cannot use. Install one that "
                "suits its driver, or set trainer.accelerator to cpu."
            )
        trainer.precision = keys.precision(self.recipe)
        if trainer.enable_progress_bar is None:
            trainer.enable_progress_bar = sys.stdout.isatty()
        if trainer.strategy == "auto" and trainer.devices not in (1, "1"):
            trainer.strategy = "ddp_find_unused_parameters_true"  # phases freeze layers

    def step_trainer_settings(self) -> dict[str, Any]:
        """A step runs on one device, at the run's precision and under any limits put on the run."""
        inherited = (
            "accelerator",
            "precision",
            "deterministic",
            "enable_progress_bar",
            "max_epochs",
            "max_steps",
            "limit_train_batches",
            "fast_dev_run",
        )
        settings = TRAINER_DEFAULTS | {name: self.config.trainer[name] for name in inherited}
        if isinstance(devices := self.config.trainer.devices, list):
            settings["devices"] = devices[:1]
        return settings


def _shorten(error: BaseException) -> str:
    """The root cause, without the account of union types that jsonargparse wraps it in."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, InputError):
        cause = cause.__cause__ or cause.__context__
    lines = (line.strip(" -") for line in str(error).splitlines())
    reason = " ".join(line for line in lines if not UNION_NOISE.match(line))
    return str(cause or f"{reason[:500]}\n`lightning fit --help` lists the options.")


def _quieten_lightning() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    os.environ.setdefault(
        "JSONARGPARSE_DEPRECATION_WARNINGS", "off"
    )  # about 5.0, which is excluded
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    for harmless in HARMLESS_WARNINGS:
        warnings.filterwarnings("ignore", harmless)
