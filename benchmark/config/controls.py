"""A recipe's `control`: the same training without the paper's contribution."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark.config import recipes
from benchmark.config.recipes import Config
from datamodules.utils.errors import InputError


@dataclass(frozen=True)
class Control:
    name: str
    # Another recipe, or None for the same one with these settings.
    recipe: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)


def control_of(config: Config) -> Control | None:
    match config.get("control"):
        case None:
            return None
        case str(recipe):
            return Control(Path(recipe).stem, recipe)
        case {"name": str(name), "set": dict(settings), **others} if not others:
            return Control(name, None, settings)
    raise InputError("A recipe's `control` is a recipe, or {name: NAME, set: {KEY: VALUE}}.")


def shipped_control(recipe: str) -> Control | None:
    return control_of(recipes.read(recipes.find(recipe))) if recipe in recipes.names() else None
