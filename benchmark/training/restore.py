"""A trained model, rebuilt from its checkpoint alone, and new data prepared as its own was."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from benchmark.config import needs, recipes
from benchmark.config.recipes import Config
from benchmark.runs.store import Record
from benchmark.training import format_1
from benchmark.training.parser import RecipeCLI
from datamodules import sources
from datamodules.audit import overlap
from datamodules.manifest import IN_UNITS, SIMULATED, Exclusion, Manifest
from datamodules.module import NoduleData
from datamodules.utils.errors import InputError
from models.base import Model
from models.training import checkpoints


@dataclass(frozen=True)
class Restored:
    cli: RecipeCLI
    # The data settings that it was trained with, and `NoduleData.describe_training` of those data.
    trained_data: Config
    saw: dict[str, Any]

    def data(self, new_source_is_all_test: bool = False) -> NoduleData:
        """The data that the config names."""
        data = self.cli.datamodule
        if data.source == self.trained_data["source"]:
            return self._ready(data)
        options = {} if data.options == self.trained_data["options"] else data.options
        return self.other_data(data.source, options, data.new_cases or new_source_is_all_test)

    def other_data(
        self, source: str, options: Mapping[str, Any] | None = None, new_cases: bool = True
    ) -> NoduleData:
        """Other cases, under the training data's crop, window, orientation and field of view."""
        own = self.trained_data["options"] if source == self.trained_data["source"] else None
        given = {**(own or {}), **(options or {})}
        given = _preparation(sources.load(source, False, given), self.saw) | given
        changes: Config = {"source": source, "options": given, "new_cases": new_cases}
        if self.saw.get("view", "slice") == "slice":  # `auto` would give these cases' planes
            changes["view"] = "slice"
        return self._ready(NoduleData(**dict(self.cli.datamodule.hparams) | changes))

    def _ready(self, data: NoduleData) -> NoduleData:
        data.setup()
        needs.require(self.cli.recipe, data.manifest)
        self.cli.model.check_units(data, is_trained=True)
        return data


def stored_config(path: Path) -> Config:
    """A checkpoint's config, without what belongs to the machine and the fit that wrote it."""
    config = checkpoints.migrate(checkpoints.read(path))["config"]
    if "data" not in config:
        raise InputError(f"{path} holds a model that was never fitted.")
    return config | {"trainer": {"precision": config["trainer"]["precision"]}, "ckpt_path": None}


def restore(path: Path, configs: Sequence[Config] = (), options: Sequence[str] = ()) -> Restored:
    """Options and further configs beat the stored settings. Naming the recipe again does not."""
    stored = stored_config(path)
    saw = format_1.complete(checkpoints.read(path)["saw"], stored["data"])
    if saw["orientation"] == "stored":
        stored["data"]["options"] = (stored["data"]["options"] or {}) | {"orientation": "stored"}
    further = [config for config in configs if config.get("recipe", "") != stored.get("recipe")]
    with torch.random.fork_rng(devices=[]):
        first = recipes.override(stored, {"data.crop": saw["crop"]})
        cli = RecipeCLI([first, *further], options, seeds=False)
    load_weights(cli.model, path)
    cli.model.training_record["saw"] = saw
    return Restored(cli, stored["data"], saw | {"uses_mask": cli.model.uses_mask})


def load_weights(model: Model, path: Path) -> dict[str, Any]:
    checkpoint = checkpoints.read(path)
    model.on_load_checkpoint(checkpoint)
    try:
        model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        trained = checkpoint["config"].get("recipe", "another model")
        raise InputError(
            f"{path} was trained as {trained}, and does not fit the model that the "
            "command describes. Leave out --config and --model: the checkpoint has them."
        ) from error
    return checkpoint


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _preparation(manifest: Manifest, saw: dict[str, Any]) -> dict[str, Any]:
    """How the training data were prepared. An 8-bit picture has been windowed already."""
    windowed = any("8-bit" in sample.facts.scaling for sample in manifest.samples)
    names = ["field_of_view", "orientation"] + ([] if windowed else ["window"])
    return {name: saw[name] for name in names if saw[name]}


def shared_cases(data: NoduleData, saw: dict[str, Any]) -> list[str]:
    """What training has seen of these data's test part, in words."""
    tested = data.samples(data.parts.test)
    return overlap_warnings(overlap.shared(saw, data.manifest, tested), len(tested))


def overlap_warnings(shared: Sequence[Exclusion], cases: int) -> list[str]:
    return [f"{len(one.ids):,} of {cases:,} cases are not new: {one.reason}." for one in shared]


def origin_warnings(record: Record) -> list[str]:
    return [f"It was trained on {SIMULATED} data."] if SIMULATED in record.marks else []


def data_warnings(data: NoduleData, saw: dict[str, Any]) -> list[str]:
    """What the user should know before trusting scores of these data, besides overlap."""
    warnings = []
    scalings = {sample.facts.scaling for sample in data.samples(data.parts.test)}
    if other := scalings - set(saw["scalings"]):
        warnings.append(
            f"Grey levels here follow {', '.join(sorted(other))}, "
            f"and in training followed {', '.join(saw['scalings'])}."
        )
    if saw.get("view") == "planes" and data.view.kind == "slice":
        warnings.append("These cases are single slices, and training saw three planes of each.")
    units = data.manifest.units
    if saw["uses_mask"] and saw["units"] not in (None, "mixed", units):
        warnings.append(
            f"Lengths here are {IN_UNITS[units]}, and in training were {IN_UNITS[saw['units']]}. "
            "Where they differ, only measures that need no units were used."
        )
    elif saw["uses_mask"] and not saw.get("is_sure_of_units", True):
        warnings.append(format_1.UNSURE_OF_UNITS.format(units=IN_UNITS[units]))
    if saw["units"] is None and any(sample.facts.from_volume for sample in data.manifest.samples):
        warnings.append(format_1.UNSURE_OF_ORIENTATION)
    return warnings
