"""Refusing the settings that planning itself reads or ignores. LightningCLI checks the rest."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from benchmark.config import recipes
from benchmark.config.budget import with_defaults
from benchmark.config.controls import control_of
from benchmark.config.defaults import class_defaults
from benchmark.config.recipes import Config
from datamodules.splits import Split
from datamodules.utils.errors import InputError

Map = dict[str, Any]
# Each map comes before the settings in it.
TYPES: dict[str, Any] = {
    **dict.fromkeys((*recipes.SECTIONS, "model.init_args", "data.split"), Map),
    **{f"data.split.{name}": kind for name, kind in get_type_hints(Split).items()},
    "recipe": str,
    "seed_everything": int,
    "needs": list[str] | None,
    "uncapped": list[str],
    "at_small_sizes": Map | None,
    "ckpt_path": str | None,
    "budget.name": str,
    "model.file": str | None,
    "data.options": Map | None,
    "data.image_size": int,
    "data.max_image_size": int | None,
    "data.max_train_samples": int | None,
    "trainer.accelerator": str,
}
# What a sweep sets for each job, or never reads, with what to do instead.
NOT_FOR_SWEEPS = {
    "recipe": "Rows are named after their recipes' files",
    "data.source": "Name the data with --data",
    "data.split.fold": "A sweep runs every fold. `lightning fit` runs one",
    "data.new_cases": "`nodulebench apply` scores new cases",
    "trainer.fast_dev_run": "It saves no run. Try it with `lightning fit`",
    "trainer.limit_test_batches": "Every test case is scored",
    "trainer.limit_predict_batches": "Every test case is scored",
}
ABSENT = object()


@cache
def _adapter(key: str) -> TypeAdapter:
    return TypeAdapter(TYPES[key])


def check_types(config: Config) -> None:
    for key in TYPES:
        if (value := recipes.get(config, key, ABSENT)) is not ABSENT:
            try:
                _adapter(key).validate_python(value, strict=True)
            except ValidationError as error:
                raise InputError(f"{key} is {value!r}. {error.errors()[0]['msg']}.") from error
    check_recipe_name(config["recipe"])
    control_of(config)
    if not (defaults := class_defaults(str(recipes.get(config, "model.class_path")))):
        return
    for name, default in defaults.items():
        value = recipes.get(config, f"model.{name}", default)
        if isinstance(default, dict) and not isinstance(value, dict):
            raise InputError(f"model.{name} is {value!r}. Give a map of {', '.join(default)}.")
    for key in given_keys(config.get("at_small_sizes") or {}):
        is_known = recipes.get(with_defaults(config), key, ABSENT) is not ABSENT
        if not (is_known or key.startswith(("trainer.", "model.arguments."))):
            raise InputError(f"at_small_sizes names {key}, which is not a setting of this recipe.")


def check_recipe_name(name: str) -> None:
    """It becomes the name of a folder."""
    if name.strip(". ") == "" or "/" in name or not name.isprintable():
        raise InputError(f"recipe is {name!r}. Give a plain name, without slashes.")


def given_keys(settings: Mapping[str, Any]) -> list[str]:
    return [key for key, _ in recipes.flatten(dict(settings))]


def refuse_unused(settings: Mapping[str, Any]) -> None:
    """For the settings that a user gave to a sweep."""
    for key in given_keys(settings):
        if remedy := NOT_FOR_SWEEPS.get(key):
            raise InputError(f"{key} cannot be set for a sweep. {remedy}.")
