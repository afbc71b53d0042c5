"""How much computing a run may spend. One overlay fits every recipe, and no model knows of it."""

from dataclasses import dataclass, fields
from typing import Any

from benchmark.config import recipes
from benchmark.config.defaults import class_defaults
from benchmark.config.recipes import Config
from datamodules.utils.errors import InputError

DATA_MODULE = "datamodules.module.NoduleData"
# A budget that shrinks images to this side or less brings in a recipe's `at_small_sizes`.
SMALL_SIZE = 128


@dataclass(frozen=True)
class Budget:
    """Caps on a recipe's own settings. A cap that is null leaves the setting as it is.

    Args:
        name: The label that results carry.
        image_size: The maximum image side, in pixels.
        epochs: The maximum number of epochs per training phase.
        train_samples: The maximum number of training samples. All recipes keep the same ones.
        search_trials: The maximum number of trials in a search.
        gan_epochs: The maximum number of epochs of a GAN.
        radiomics_filters: The only image filters that radiomics may use.
    """

    name: str = "paper"
    image_size: int | None = None
    epochs: int | None = None
    train_samples: int | None = None
    search_trials: int | None = None
    gan_epochs: int | None = None
    radiomics_filters: list[str] | None = None

    def __post_init__(self) -> None:
        for name, cap in vars(self).items():
            is_count = name not in ("name", "radiomics_filters") and cap is not None
            if is_count and (type(cap) is not int or cap < 1):
                raise InputError(f"budget.{name} is {cap}. Give 1 or more, or null for no cap.")


def budget_of(config: Config) -> Budget:
    try:
        return Budget(**config.get("budget", {}))
    except TypeError as error:
        known = ", ".join(field.name for field in fields(Budget))
        raise InputError(f"budget: {error}. Its settings are {known}.") from error


def with_defaults(config: Config) -> Config:
    """The config with the default arguments of its model and of the DataModule."""
    model = class_defaults(str(recipes.get(config, "model.class_path")))
    defaults = {"model": {"init_args": model}, "data": class_defaults(DATA_MODULE)}
    return recipes.merge(defaults, config)


def takes_setting(config: Config, key: str) -> bool:
    """False for an argument that the config's model does not have."""
    section, *path = recipes.key_path(key)
    is_argument = section == "model" and len(path) > 1
    return not is_argument or path[1] in with_defaults(config)["model"]["init_args"]


def capped_settings(config: Config) -> dict[str, Any]:
    """The settings that the config's budget changes, with their new values."""
    budget, capped = budget_of(config), dict[str, Any]()
    settings = dict(recipes.flatten(with_defaults(config)))
    for key, value in settings.items():
        target, cap = _cap_of(key, budget)
        if cap is None or key in config.get("uncapped", ()):
            continue
        if value is None or (type(value) is int and value > cap):
            capped[target] = cap
    if capped.get("data.max_image_size", SMALL_SIZE + 1) <= SMALL_SIZE:
        workarounds = recipes.flatten(config.get("at_small_sizes") or {})
        capped |= {key: v for key, v in workarounds if key not in config.get("uncapped", ())}
    return capped


def _cap_of(key: str, budget: Budget) -> tuple[str, Any]:
    """The setting that carries this one's cap, and the cap."""
    if key == "data.image_size":  # the DataModule needs both sizes, to scale its augmentation
        return "data.max_image_size", budget.image_size
    named = {
        "data.max_train_samples": budget.train_samples,
        "model.search.trials": budget.search_trials,
        "model.gan.epochs": budget.gan_epochs,
        "model.radiomics_filters": budget.radiomics_filters,
    }
    is_phase = key.startswith("model.") and key.endswith(".epochs") and key.count(".") == 2
    is_phase &= not key.startswith("model.arguments.")
    return key, named.get(key, budget.epochs if is_phase else None)


def effective(config: Config) -> Config:
    """What really runs: the config with its defaults and under its budget."""
    return recipes.override(with_defaults(config), capped_settings(config))


def image_side(config: Config) -> int:
    data = effective(config)["data"]
    return min(data["image_size"], data["max_image_size"] or data["image_size"])


def exempt(config: Config, keys: list[str]) -> Config:
    """The config with those of these explicitly given settings that beat a cap marked as such."""
    budget, capped = budget_of(config), capped_settings(config)
    given = {key.replace(".init_args.", ".") for key in keys}
    beating = {key for key in given if _cap_of(key, budget)[0] in capped}
    return (
        config | {"uncapped": sorted({*beating, *config.get("uncapped", ())})}
        if beating
        else config
    )
