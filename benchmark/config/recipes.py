"""Recipes and budgets as plain configs: finding, reading, merging and overriding them."""

import copy
import difflib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from datamodules.utils.errors import InputError
from datamodules.utils.files import parse_yaml

Config = dict[str, Any]
SHIPPED = Path(__file__).parents[2] / "recipes"
BUDGETS = SHIPPED / "budgets"
SECTIONS = ("model", "data", "trainer", "budget")


def names(folder: Path = SHIPPED) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def find(wanted: str | Path, folder: Path = SHIPPED) -> Path:
    """A shipped name, or a path. `recipes/...` that does not exist here means the shipped file."""
    path, wanted = Path(wanted), str(wanted)
    if wanted in names(folder):
        return folder / f"{wanted}.yaml"
    if path.is_file():
        return path
    if path.parts[:1] == ("recipes",) and (SHIPPED.parent / path).is_file():
        return SHIPPED.parent / path
    close = difflib.get_close_matches(path.stem, names(folder), n=1)
    raise InputError(
        f"{wanted!r} is neither a file nor one of the shipped {folder.name}. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"They are: {', '.join(names(folder))}."
    )


_parse = cache(parse_yaml)  # a paper's tables read each recipe hundreds of times


def read(path: Path) -> Config:
    if path.suffix == ".py":
        raise InputError(
            f"{path} is Python, and a recipe is YAML. Write one whose model.class_path is "
            "models.own.OwnNetwork and whose `file` is this one, as docs/models.md shows."
        )
    config = copy.deepcopy(_parse(path.read_bytes(), path)) or {}
    if not isinstance(config, dict) or any(
        not isinstance(config.get(section, {}), dict) for section in SECTIONS
    ):
        raise InputError(f"{path} must be a map whose sections ({', '.join(SECTIONS)}) are maps.")
    if file := get(config, "model.file"):
        config["model"]["init_args"]["file"] = str((path.parent / file).resolve())
    return config


def merge(base: Config, overlay: Config) -> Config:
    merged = copy.deepcopy(base)
    for key, value in overlay.items():
        both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_maps else copy.deepcopy(value)
    return merged


def key_path(key: str) -> list[str]:
    """As on LightningCLI's command line, `model.dropout` means `model.init_args.dropout`."""
    section, *rest = key.split(".")
    implied = section == "model" and rest and rest[0] not in ("class_path", "init_args")
    return [section, "init_args", *rest] if implied else [section, *rest]


def get(config: Config, key: str, default: Any = None) -> Any:
    value: Any = config
    for name in key_path(key):
        if not isinstance(value, dict) or name not in value:
            return default
        value = value[name]
    return value


def override(config: Config, settings: Mapping[str, Any]) -> Config:
    """The config with each dotted key set to its value."""
    for key, value in settings.items():
        for name in reversed(key_path(key)):
            value = {name: value}
        config = merge(config, value)
    return config


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as data.batch_size=8.")
        try:
            settings[key] = yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise InputError(f"--set {assignment}: the value is not valid YAML.") from error
    return settings


def flatten(config: Config, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every setting under its dotted key."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, prefix if key == "init_args" else f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
