"""The key of the source that trains a model, so that no cache outlives a mended bug."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import datamodules
from datamodules.errors import InputError
from datamodules.storage import source_key

MODELS = Path(__file__).parent
NOT_TRAINING = {"explain.py"}


@cache
def training_source_key(module: str) -> str:
    """Covers datamodules/, the shared training code, and the package that holds `module`."""
    shared = sorted(file for file in MODELS.glob("*.py") if file.name not in NOT_TRAINING)
    return source_key(Path(datamodules.__file__).parent, *shared, *_own_package(module))


def _own_package(module: str) -> list[Path]:
    top, *inner = module.split(".")
    if top == __package__:
        return [MODELS / name for name in inner[:1] if (MODELS / name).is_dir()]
    spec = find_spec(top) if top else None
    if spec is None or spec.origin is None:
        raise InputError(
            f"model.class_path names {module!r}, which is not installed. "
            "For a network in a file of your own, use models.own.OwnNetwork."
        )
    return [Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)]
