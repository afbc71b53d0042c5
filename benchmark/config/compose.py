"""A recipe, a budget, a protocol and overrides, as the one config of a job."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmark.config import recipes
from benchmark.config.budget import exempt
from benchmark.config.recipes import Config
from benchmark.config.validation import check_types, given_keys
from datamodules import sources
from datamodules.splits import PROTOCOLS, Split
from datamodules.utils.errors import InputError

DEFAULT_SEED = 42


def compose(
    recipe: str | Path,
    data: str | Path,
    budget: str | Path,
    protocol: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Config:
    """`overrides` change the recipe. The user's `settings` beat everything, the budget too."""
    path = recipes.find(recipe)
    config = {"recipe": path.stem, "seed_everything": DEFAULT_SEED} | recipes.read(path)
    config = recipes.merge(config, recipes.read(recipes.find(budget, recipes.BUDGETS)))
    config = recipes.override(config, overrides or {})
    if protocol:
        if protocol not in PROTOCOLS:
            raise InputError(f"There is no protocol {protocol!r}. Use {', '.join(PROTOCOLS)}.")
        config = recipes.override(config, {"data.split": asdict(PROTOCOLS[protocol])})
    config = recipes.override(config, settings or {})
    check_types(config)
    located = {"data.source": sources.absolute(str(data)), "data.split": asdict(split_of(config))}
    return exempt(recipes.override(config, located), given_keys(settings or {}))


def split_of(config: Config) -> Split:
    try:
        return Split(**recipes.get(config, "data.split", {}))
    except TypeError as error:
        known = ", ".join(asdict(Split()))
        raise InputError(f"data.split: {error}. Its settings are {known}.") from error
