"""LightningCLI, set up to build one model, the shared DataModule and a Trainer from configs."""

import re
import sys
from argparse import ArgumentError
from collections.abc import Sequence
from functools import partial
from typing import Any

import yaml
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint, ModelCheckpoint
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI, instantiate_class
from pytorch_lightning.plugins import CheckpointIO
from pytorch_lightning.plugins.environments import ClusterEnvironment, LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from benchmark.config import recipes, threads
from benchmark.config.budget import Budget, capped_settings, exempt
from benchmark.config.compose import DEFAULT_SEED
from benchmark.config.needs import Need
from benchmark.config.recipes import Config
from benchmark.config.validation import check_recipe_name
from benchmark.runs import keys
from benchmark.training import devices
from datamodules import sources
from datamodules.module import NoduleData
from datamodules.utils.errors import InputError
from models.base import Model
from models.classifier import Classifier
from models.training.checkpoints import AtomicCheckpointIO
from models.training.loggers import quiet_lightning

# The run folder replaces Lightning's logs and checkpoints, unless the user asks for them.
TRAINER_DEFAULTS: dict[str, Any] = {
    "devices": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}
NESTED_NULL = re.compile(r"^(--model(?:\.init_args)?\.(?!init_args\.)\w+)\.(\w+)=null$")
UNION_NOISE = re.compile("Does not validate|Subtypes:|Errors:|Given value|Expected a .*NoneType")


class RecipeCLI(LightningCLI):
    """Parses and builds. Its callers do the running.

    Unless `seeds`, it leaves the process's random number generators as they are.
    """

    model: Model
    datamodule: NoduleData

    def __init__(
        self,
        configs: Sequence[Config],
        options: Sequence[str] = (),
        seeds: bool = True,
        **parser_settings: str,
    ) -> None:
        self.given_keys = [one[2:].partition("=")[0] for one in options if one.startswith("--")]
        arguments = [
            *(f"--config={yaml.safe_dump(config)}" for config in configs),
            *_with_nulls_nested(options),
        ]
        if not seeds:
            arguments.append("--seed_everything=false")
        try:
            with quiet_lightning():
                super().__init__(
                    Model,
                    NoduleData,
                    save_config_callback=None,
                    seed_everything_default=DEFAULT_SEED,
                    parser_kwargs={**parser_settings, "exit_on_error": False},
                    subclass_mode_model=True,
                    args=arguments,
                    run=False,
                    load_from_checkpoint_support=False,  # the models have their own
                )
        except (ArgumentError, ValueError) as error:
            raise InputError(_shorten(error)) from error

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--recipe", type=str, default="unnamed", help="The name that results carry.")
        add("--needs", type=list[Need], default=[], help="Inputs that the recipe requires.")
        add("--predict_train", type=bool, default=False, help="Score the training part too.")
        add("--intensity_groups", type=bool, default=False, help="Give results by mean intensity.")
        add("--uncapped", type=list[str], default=[], help="Settings that the budget leaves alone.")
        add(
            "--at_small_sizes",
            type=dict[str, Any] | None,
            help="Settings by dotted key, for budgets that shrink images to 128 px or less.",
        )
        add(
            "--control",
            type=str | dict[str, Any] | None,
            help="The same training without the contribution: a recipe, or {name: ..., set: ...}.",
        )
        add(
            "--ckpt_path",
            type=str | None,
            help="For fit: weights to start from, or a ModelCheckpoint's file to resume. For "
            "validate, test and predict: the checkpoint to use, which brings its own settings.",
        )
        parser.add_class_arguments(Budget, "budget")
        parser.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})

    def before_instantiate_classes(self) -> None:
        self.config.data.source = sources.absolute(self.config.data.source)
        # Kept before the budget and this machine's choices go in, so that it reruns on another.
        given = yaml.safe_load(self.parser.dump(self.config, skip_none=False))
        self.recipe: Config = exempt(given, self.given_keys)
        check_recipe_name(self.recipe["recipe"])
        for key, value in capped_settings(self.recipe).items():
            self.config[".".join(recipes.key_path(key))] = value

    def instantiate_classes(self) -> None:
        """The Trainer waits for `build_trainer`, since it needs the run's folder."""
        self.config_init = self.parser.instantiate_classes(self.config)
        self.model, self.datamodule = self.config_init.model, self.config_init.data
        self.model.image_size = self.datamodule.view.size
        self.model.layout = self.datamodule.view.layout
        if isinstance(self.model, Classifier):
            for name in ("optimizer", "lr_scheduler"):
                if chosen := self.recipe.get(name):
                    setattr(self.model, name, partial(instantiate_class, init=chosen))

    def build_trainer(self, *callbacks: Callback, **defaults: Any) -> Trainer:
        """The Trainer that the config describes, with these callbacks added."""
        given = self.config_init.trainer
        settings = {name: value for name, value in defaults.items() if given[name] is None}
        own = _as_list(given.callbacks)
        if given.enable_checkpointing and not any(isinstance(x, ModelCheckpoint) for x in own):
            own.append(ModelCheckpoint())
        plugins = _as_list(given.plugins)
        if not any(isinstance(plugin, CheckpointIO) for plugin in plugins):
            plugins.append(AtomicCheckpointIO())
        if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            processes = threads.process_count(self.recipe)
            plugins += _as_list(devices.cluster_environment(processes, given.num_nodes))
        if given.enable_progress_bar is None:
            settings["enable_progress_bar"] = sys.stdout.isatty() and not given.barebones
        if given.strategy == "auto" and given.devices not in (1, "1"):
            settings["strategy"] = "ddp_find_unused_parameters_true"  # phases freeze layers
        every = [*own, *callbacks]
        saves = any(isinstance(callback, Checkpoint) for callback in every)
        settings |= {"callbacks": every, "enable_checkpointing": saves, "plugins": plugins}
        devices.use_threads(threads.thread_count(self.recipe))
        return self._checked_trainer(dict(vars(given)) | settings)

    def scoring_trainer(self) -> Trainer:
        """One device at the run's precision, with none of the config's limits or callbacks."""
        given = self.config_init.trainer
        return self._checked_trainer(
            TRAINER_DEFAULTS
            | {
                "accelerator": given.accelerator,
                "devices": given.devices[:1] if isinstance(given.devices, list) else 1,
                "enable_progress_bar": False,
                "plugins": [LightningEnvironment(), AtomicCheckpointIO()],
            }
        )

    def _checked_trainer(self, settings: dict[str, Any]) -> Trainer:
        settings["accelerator"] = devices.accelerator_for(settings["accelerator"])
        settings["precision"] = keys.precision(self.recipe)
        try:
            return Trainer(**settings)
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise InputError(f"trainer: {error}") from error


def _with_nulls_nested(options: Sequence[str]) -> list[str]:
    """jsonargparse reads null for a field of a model's dataclass as text, but not inside a map."""
    joined: list[str] = []
    for option in options:
        follows_name = option == "null" and joined and re.fullmatch(r"--[\w.]+", joined[-1])
        joined.append(f"{joined.pop()}=null" if follows_name else option)
    return [NESTED_NULL.sub(r'\1={"\2": null}', option) for option in joined]


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list) else [given] if given else []


def _shorten(error: BaseException) -> str:
    """The root cause, without the account of union types that jsonargparse wraps it in."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, InputError):
        cause = cause.__cause__ or cause.__context__
    lines = (line.strip(" -") for line in str(error).splitlines())
    reason = " ".join(line for line in lines if not UNION_NOISE.match(line))
    return str(cause or f"{reason[:500]}\n`lightning fit --help` lists the options.")
