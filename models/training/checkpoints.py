"""Checkpoints: what they say about their model, and reading and writing them safely."""

import inspect
import pickle
import warnings
from dataclasses import is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any, get_type_hints

import torch
from pydantic import TypeAdapter
from pytorch_lightning import Trainer
from pytorch_lightning.plugins import TorchCheckpointIO

from datamodules.audit import overlap
from datamodules.module import NoduleData
from datamodules.utils.errors import InputError
from datamodules.utils.files import atomic


def write(path: Path, content: dict[str, Any]) -> None:
    with path.open("wb") as file:  # given a path, torch would hide why a write failed
        torch.save(content, file)


def read(source: str | Path | IO) -> dict[str, Any]:
    """Tensors and plain values, without unpickling code."""
    is_file = isinstance(source, str | Path)
    try:
        return torch.load(source, map_location="cpu", weights_only=True, mmap=is_file)
    except (RuntimeError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{source} is missing, truncated, or not a checkpoint.") from error
    finally:
        if not isinstance(source, str | Path):
            source.seek(0)


def resume_point(path: Path) -> Path | None:
    """The path, if an earlier attempt left a readable checkpoint there."""
    try:
        return path if path.exists() and read(path) else None
    except InputError as error:
        warnings.warn(f"{error} Training from the start.", stacklevel=2)
        return None


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own drafts a file on another file system, where a kill can leave half of it."""

    def save_checkpoint(self, checkpoint: dict, path: Any, storage_options: Any = None) -> None:
        if "://" in str(path):
            return super().save_checkpoint(checkpoint, path, storage_options)
        with atomic(Path(path)) as draft:
            return write(draft, checkpoint)


def record_training(model: Any, trainer: Trainer, data: NoduleData) -> dict[str, Any]:
    """The config of a fit, and the cases that this fit and any before it have seen."""
    saw = overlap.union(data.describe_training(), model.training_record.get("saw", {}))
    config = {"trainer": {"precision": trainer.precision}, "data": dict(data.hparams)}
    return {"config": model.run_config or config, "saw": saw}


def describe(model: Any) -> dict[str, Any]:
    """What a checkpoint holds beside Lightning's own entries."""
    kind = type(model)
    own = {"class_path": f"{kind.__module__}.{kind.__qualname__}", "init_args": dict(model.hparams)}
    return model.training_record | {
        "config": {"model": own} | model.training_record.get("config", {}),
        "image_size": model.image_size,
        "layout": model.layout,
    }


def migrate(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only the config, and resized images for every backbone with a native size."""
    if "config" not in checkpoint:
        raise InputError(
            "This is not a checkpoint of a nodulebench model. Name a run's model.ckpt."
        )
    if "image_size" in checkpoint:
        return checkpoint
    config = checkpoint["config"]
    sizes = config["data"]["image_size"], config["budget"]["image_size"]
    return checkpoint | {
        "hyper_parameters": config["model"].get("init_args", {}),
        "image_size": min(filter(None, sizes)),
        "resizes_input": True,
    }


def class_and_arguments(
    source: str | Path | IO, expected: type, replacements: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """A checkpoint's model class, and its arguments with their dataclasses rebuilt."""
    checkpoint = migrate(read(source))
    class_path = checkpoint["config"]["model"]["class_path"]
    is_expected = class_path == f"{expected.__module__}.{expected.__qualname__}"
    kind: Any = expected if is_expected else resolve_name(class_path)
    if not issubclass(kind, expected):
        if not issubclass(expected, kind):
            raise InputError(f"{source} holds a {kind.__name__}, not a {expected.__name__}.")
        kind = expected
    types, arguments = get_type_hints(kind.__init__), {}
    for name, value in (checkpoint.get("hyper_parameters", {}) | replacements).items():
        if name in inspect.signature(kind).parameters:
            is_nested = isinstance(value, dict) and is_dataclass(types.get(name))
            arguments[name] = (
                TypeAdapter(types[name]).validate_python(value) if is_nested else value
            )
    return kind, arguments
