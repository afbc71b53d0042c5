"""A trained model, rebuilt from its checkpoint alone."""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmark import recipes
from benchmark.recipes import Config
from benchmark.training.parser import RecipeCLI
from datamodules.errors import InputError
from models.epochs import load_plain


def reopen(
    path: Path,
    configs: Sequence[Config] = (),
    options: Sequence[str] = (),
    new_data_is_all_test: bool = False,
) -> RecipeCLI:
    """Options and further configs beat the stored settings. Naming the recipe again does not."""
    checkpoint = load_plain(path)
    if "config" not in checkpoint:
        raise InputError(f"{path} is not a finished run's checkpoint. Name its model.ckpt.")
    stored = checkpoint["config"]
    further = [config for config in configs if config.get("recipe") != stored["recipe"]]
    cli = RecipeCLI([recipes.override(stored, {"trainer.devices": 1}), *further], options)
    try:
        cli.model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        raise InputError(
            f"{path} was trained as {stored['recipe']}, and does not fit the model that the "
            "command describes. Leave out --config and --model: the checkpoint has them."
        ) from error
    data = cli.datamodule
    data.new_cases |= new_data_is_all_test and data.source != stored["data"]["source"]
    data.setup()
    trained_on = set(checkpoint["trained_on"])
    seen = sum(
        data.manifest.samples[position].content in trained_on for position in data.parts.test
    )
    if seen:
        print(f"Warning: the model was trained on {seen} of these test images.", file=sys.stderr)
    return cli
