"""A trained model, rebuilt from its checkpoint alone."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmark import recipes
from benchmark.recipes import Config
from benchmark.sweep import needs
from benchmark.training.parser import RecipeCLI
from datamodules import sources
from datamodules.errors import InputError
from datamodules.manifest import Manifest
from datamodules.module import NoduleData
from datamodules.prepare import resolve
from models.epochs import load_plain


def what_it_saw(data: NoduleData) -> dict[str, Any]:
    """What a checkpoint keeps of its data, to treat new cases alike and to know old ones."""
    manifest = data.manifest
    seen = [manifest.samples[position] for position in (*data.parts.train, *data.parts.val)]
    return {
        "source": manifest.source,
        "crop": resolve(manifest, data.view).crop,
        "window": manifest.options.get("window"),
        "field_of_view": manifest.options.get("field_of_view"),
        "scalings": sorted({sample.facts.scaling for sample in seen}),
        "pictures": sorted({sample.facts.picture for sample in seen}),
        "patients": sorted({sample.patient for sample in seen if manifest.patients_known}),
    }


def reopen(
    path: Path,
    configs: Sequence[Config] = (),
    options: Sequence[str] = (),
    new_data_is_all_test: bool = False,
) -> tuple[RecipeCLI, list[str]]:
    """The model and its data, with what the user should know about their test part.

    Options and further configs beat the stored settings. Naming the recipe again does not.
    """
    checkpoint = load_plain(path)
    if "config" not in checkpoint:
        raise InputError(f"{path} is not a finished run's checkpoint. Name its model.ckpt.")
    stored, saw = checkpoint["config"], checkpoint["saw"]
    further = [config for config in configs if config.get("recipe") != stored["recipe"]]
    # The other Trainer settings belong to the machine and the Lightning that trained it.
    portable = stored | {"trainer": {"precision": stored["trainer"]["precision"]}}
    cli = RecipeCLI([recipes.override(portable, {"data.crop": saw["crop"]}), *further], options)
    try:
        cli.model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        raise InputError(
            f"{path} was trained as {stored['recipe']}, and does not fit the model that the "
            "command describes. Leave out --config and --model: the checkpoint has them."
        ) from error
    data = cli.datamodule
    if data.source != stored["data"]["source"]:
        data.new_cases |= new_data_is_all_test
        given = {} if data.options == stored["data"]["options"] else data.options or {}
        data.options = _preparation(sources.load(data.source, False, given), saw) | given
    data.setup()
    needs.require(cli.recipe, data.manifest)
    return cli, _warnings(data, saw)


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _preparation(manifest: Manifest, saw: dict[str, Any]) -> dict[str, Any]:
    """The training data's window and field of view. An 8-bit picture has been windowed already."""
    windowed = any("8-bit" in sample.facts.scaling for sample in manifest.samples)
    names = ["field_of_view"] if windowed else ["field_of_view", "window"]
    return {name: saw[name] for name in names if saw[name]}


def _warnings(data: NoduleData, saw: dict[str, Any]) -> list[str]:
    tested = [data.manifest.samples[position] for position in data.parts.test]
    pictures, patients = set(saw["pictures"]), set(saw["patients"])
    warnings = []
    if count := sum(sample.facts.picture in pictures for sample in tested):
        warnings.append(f"{count} of these {len(tested)} images were used in training.")
    if count := len({sample.patient for sample in tested} & patients):
        warnings.append(f"{count} of these patients' ids were used in training.")
    if {saw["source"], data.manifest.source} == {"lidc", "luna16"}:
        warnings.append("LUNA16's scans are LIDC's, so training may have used these patients.")
    if other := {sample.facts.scaling for sample in tested} - set(saw["scalings"]):
        warnings.append(
            f"Grey levels here follow {', '.join(sorted(other))}, "
            f"and in training followed {', '.join(saw['scalings'])}."
        )
    return warnings
