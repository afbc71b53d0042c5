"""How a config differs from the shipped recipe and budget whose names it carries."""

from typing import Any

from benchmark.config import recipes
from benchmark.config.budget import budget_of, effective, with_defaults
from benchmark.config.effects import canonical, is_among
from benchmark.config.recipes import Config

# These choose the cases or add output, and leave the method as it is.
NOT_THE_METHOD = ("data.split", "predict_train", "intensity_groups")
LENGTH_LIMITS = (
    "budget",
    "data.max_image_size",
    "data.max_train_samples",
    "trainer.max_epochs",
    "trainer.max_steps",
    "trainer.max_time",
    "trainer.limit_train_batches",
    "trainer.overfit_batches",
)


def differences(config: Config, other: Config) -> dict[str, Any]:
    """The config's value of each setting that affects results and is not that of `other`."""
    ours, theirs, full = canonical(config), canonical(other), with_defaults(config)
    keys = [key for key in ours | theirs if ours.get(key, ...) != theirs.get(key, ...)]
    return {key: _shown(ours.get(key), recipes.get(full, key)) for key in keys}


def _shown(normal: Any, given: Any) -> Any:
    """As the user wrote it, but without the many defaults of a class."""
    return normal if given is None or "class_path" in str(given) else given


def departures(config: Config) -> dict[str, Any]:
    """Of what really runs: a setting that the budget caps all the same is none."""
    shipped: Config = {
        name: config[name] for name in ("model", "data", "at_small_sizes") if name in config
    }
    if config.get("recipe") in recipes.names():
        shipped = recipes.read(recipes.find(config["recipe"]))
    ran, usual = effective(config), effective(shipped | {"budget": config.get("budget", {})})
    changed = {k: v for k, v in differences(ran, usual).items() if not is_among(k, NOT_THE_METHOD)}
    if recipes.get(ran, "data.max_image_size"):
        changed.pop("data.image_size", None)
    else:
        changed.pop("data.max_image_size", None)
    if (budget := budget_of(config)).name in recipes.names(recipes.BUDGETS):
        caps = vars(budget_of(recipes.read(recipes.find(budget.name, recipes.BUDGETS))))
        changed |= {f"budget.{name}": v for name, v in vars(budget).items() if v != caps[name]}
    return changed | {key: recipes.get(config, key) for key in config.get("uncapped", ())}


def budget_name(config: Config) -> str:
    """A shipped budget's name says so if training was made longer or shorter than it allows."""
    is_resized = any(
        is_among(key, LENGTH_LIMITS) or key.endswith((".epochs", ".image_size"))
        for key in departures(config)
    )
    name = budget_of(config).name
    return f"{name} (modified)" if is_resized else name
