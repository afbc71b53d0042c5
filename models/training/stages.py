"""Stages: whatever is fitted before a recipe's last phase, computed once and cached by content."""

import copy
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import EarlyStopping, GradientAccumulationScheduler, Timer
from pytorch_lightning.plugins.environments import LightningEnvironment

from datamodules.module import NoduleData
from datamodules.utils.cache import Cache, Format
from datamodules.utils.keys import code_key, content_key, derive_seed, module_file
from models.training import checkpoints
from models.training.callbacks import Curve, SaveProgress
from models.training.loggers import StageLogger, quiet_lightning

# Tensors and plain values, so that they load with weights_only.
Fitted = dict[str, Any]

CACHE = Cache("stages", Format(".pt", checkpoints.write, checkpoints.read))
# The Trainer's settings that hold for every stage too.
OPTIMISATION = ("gradient_clip_val", "gradient_clip_algorithm", "accumulate_grad_batches")
INHERITED = (
    *OPTIMISATION,
    "precision",
    "fast_dev_run",
    "overfit_batches",
    "limit_train_batches",
    "limit_val_batches",
    "val_check_interval",
    "check_val_every_n_epoch",
    "max_steps",
    "min_steps",
)
# The callbacks that each earlier phase gets a copy of. Others see the last phase alone.
COPIED_CALLBACKS = (EarlyStopping, GradientAccumulationScheduler)


@dataclass
class Stage:
    """What a stage gets: data without a test part, a seed, and a Trainer of its own."""

    name: str
    data: NoduleData
    seed: int
    checkpoint: Path
    stages: "Stages"
    curve: Curve = field(default_factory=list)

    def train(self, module: Any, epochs: int, data: NoduleData | None = None) -> None:
        """Train a LightningModule, from its last epoch if an earlier attempt was interrupted."""
        stages, outer = self.stages, self.stages.trainer
        module.seed, module.phase_name = stages.seed, self.name
        module.prints_epochs = stages.prints_epochs
        settings, callbacks = dict(stages.settings), copy.deepcopy(stages.callbacks)
        if not module.automatic_optimization:  # it clips and accumulates by itself
            module.optimisation = {name: settings.pop(name) for name in OPTIMISATION}
            callbacks = []
        device = outer.strategy.root_device
        with quiet_lightning():
            trainer = Trainer(
                **settings,
                accelerator=device.type,
                devices=[device.index] if device.index else 1,
                max_epochs=epochs,
                min_epochs=min(outer.min_epochs or 0, epochs),
                max_time=stages.time_left(),
                callbacks=[*callbacks, SaveProgress(self.checkpoint)],
                logger=bool(outer.loggers) and StageLogger(outer.loggers, self.name),
                log_every_n_steps=outer.log_every_n_steps,  # type: ignore[attr-defined]
                enable_progress_bar=outer.progress_bar_callback is not None,
                enable_model_summary=False,
                num_sanity_val_steps=0,
                # One process, even where a scheduler's variables describe many.
                plugins=[LightningEnvironment(), checkpoints.AtomicCheckpointIO()],
            )
            resumed = checkpoints.resume_point(self.checkpoint)
            trainer.fit(module, datamodule=data or self.data, ckpt_path=resumed, weights_only=True)
        self.curve = module.curve


class Stages:
    """Fits one model's stages under its Trainer's settings, and keeps their curves and cost."""

    def __init__(self, model: Any, trainer: Trainer, data: NoduleData) -> None:
        self.trainer, self.data = trainer, data.without_test()
        self.seed: int = model.seed
        self.module, self.prints_epochs = type(model).__module__, model.prints_epochs
        self.settings = {name: getattr(trainer, name) for name in INHERITED}
        callbacks: list[Callback] = trainer.callbacks  # type: ignore[attr-defined]
        self.callbacks = [one for one in callbacks if isinstance(one, COPIED_CALLBACKS)]
        self.timer = next((one for one in callbacks if isinstance(one, Timer)), None)
        # A Trainer that shortens the last phase shortens every stage. A longer one leaves them.
        is_shortened = 0 <= (trainer.max_epochs or -1) < model.epochs
        self.max_epochs = trainer.max_epochs if is_shortened else None
        self.curve: Curve = []
        # Each run is charged what its stages cost to fit, whether or not they were cached.
        self.seconds_saved = 0.0

    def epochs(self, wanted: int) -> int:
        return min(wanted, self.max_epochs or wanted)

    def time_left(self) -> timedelta | None:
        seconds = self.timer.time_remaining() if self.timer else None
        return None if seconds is None else timedelta(seconds=max(seconds, 0))

    def fit(self, name: str, settings: object, compute: Callable[[Stage], Fitted]) -> Fitted:
        """`settings` holds all that `compute` depends on besides the images, labels and seed."""
        key = content_key(name, settings, self.data.training_key(), self.seed, self._conditions())
        checkpoint = CACHE.path(key).with_suffix(".ckpt")
        stage = Stage(name, self.data.derive(), derive_seed(self.seed, name), checkpoint, self)
        started = time.perf_counter()
        stored = CACHE.get(key, lambda: _compute(stage, compute))
        checkpoint.unlink(missing_ok=True)
        if not stage.curve:
            StageLogger(self.trainer.loggers, name).log_curve(stored["curve"])
        self.curve += stored["curve"]
        self.seconds_saved += stored["seconds"] - (time.perf_counter() - started)
        if self.timer:
            elapsed = self.timer.time_elapsed() + stored["seconds"]
            self.timer.load_state_dict({"time_elapsed": {"train": elapsed}})
        return stored["fitted"]

    def _conditions(self) -> list[object]:
        # A class from a notebook has no source to vouch for an earlier result.
        code = code_key(self.module) if module_file(self.module) else uuid.uuid4().hex
        callbacks = [repr(sorted(vars(callback).items())) for callback in self.callbacks]
        limits = self.trainer.min_epochs or 0, str(self.time_left())
        return [code, self.settings, callbacks, limits, self.trainer.strategy.root_device.type]


def _compute(stage: Stage, compute: Callable[[Stage], Fitted]) -> dict[str, Any]:
    torch.manual_seed(stage.seed)
    started = time.perf_counter()
    fitted = compute(stage)
    # A resumed stage has spent time that this process did not see.
    seconds = max(time.perf_counter() - started, sum(row["seconds"] for row in stage.curve))
    return {"fitted": fitted, "curve": stage.curve, "seconds": seconds}
