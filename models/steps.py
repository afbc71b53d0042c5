"""Steps: whatever is fitted before a recipe's last phase, computed once and cached by content."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from datamodules.caching import lock
from datamodules.module import NoduleData
from datamodules.storage import cache_folder, content_key
from models.epochs import (
    Curve,
    Resumable,
    derive_seed,
    fit_resumably,
    load_if_whole,
    load_plain,
    save_plain,
)

# Tensors and plain values, so that they load with weights_only.
Fitted = dict[str, Any]


@dataclass
class Step:
    """What a step gets: data without a test part, a seed, and a Trainer of its own."""

    name: str
    data: NoduleData
    seed: int
    trainer_settings: dict[str, Any]
    checkpoint: Path
    curve: Curve = field(default_factory=list)

    def train(self, module: Resumable, epochs: int) -> None:
        module.seed, module.phase_name = self.seed, self.name
        # One process, even where a scheduler's variables describe many.
        trainer = Trainer(**self.trainer_settings, plugins=[LightningEnvironment()])
        fit_resumably(trainer, module, self.data, epochs, self.checkpoint)
        self.curve = module.curve


class Steps:
    """Fits one run's steps, and keeps their curves and cost for its record."""

    def __init__(
        self, data: NoduleData, seed: int, source_key: str, trainer_settings: dict[str, Any]
    ) -> None:
        self.data, self.seed, self.source_key = data.without_test(), seed, source_key
        self.trainer_settings = trainer_settings
        self.curve: Curve = []
        self.seconds = 0.0

    def run(self, fit_steps: Callable[["Steps"], None]) -> None:
        """Time all that a model fits first, with a cached step at what it cost to fit."""
        started = time.perf_counter()
        fit_steps(self)
        self.seconds += time.perf_counter() - started

    def fit(self, name: str, settings: object, compute: Callable[[Step], Fitted]) -> Fitted:
        """`settings` holds all that `compute` depends on besides the images, labels and seed."""
        trainer = {k: v for k, v in self.trainer_settings.items() if k != "enable_progress_bar"}
        key = content_key(
            name, settings, self.data.training_key(), self.seed, self.source_key, trainer
        )
        path = cache_folder("steps") / f"{key}.pt"
        started = time.perf_counter()
        with lock(path):
            stored = load_if_whole(path) or self._compute(name, compute, path)
        self.curve += stored["curve"]
        self.seconds += stored["seconds"] - (time.perf_counter() - started)
        return stored["fitted"]

    def _compute(self, name: str, compute: Callable[[Step], Fitted], path: Path) -> dict[str, Any]:
        seed, checkpoint = derive_seed(self.seed, name), path.with_suffix(".ckpt")
        step = Step(name, self.data.without_test(), seed, self.trainer_settings, checkpoint)
        torch.manual_seed(seed)
        started = time.perf_counter()
        fitted = compute(step)
        # A resumed step has spent time that this process did not see.
        seconds = max(time.perf_counter() - started, sum(row["seconds"] for row in step.curve))
        save_plain({"fitted": fitted, "curve": step.curve, "seconds": seconds}, path)
        checkpoint.unlink(missing_ok=True)
        return load_plain(path)
