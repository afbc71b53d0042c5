"""Seeding, curves, model selection and resumable progress, as Lightning callbacks."""

import copy
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint

from datamodules.utils.errors import DivergedError
from datamodules.utils.keys import derive_seed
from models.training.phase import Phase

# One row per epoch: its phase, number, metrics and seconds.
Curve = list[dict[str, Any]]
# On a GPU, writing a checkpoint can take longer than the epoch that it saves.
GPU_SECONDS_BETWEEN_SAVES = 30


class SeedEpochs(Callback):
    """Seeds each epoch from the module's `seed` and `phase_name`, so resuming changes nothing."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.callers_state = torch.get_rng_state()

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        place = module.phase_name, trainer.current_epoch, trainer.global_rank
        torch.manual_seed(derive_seed(module.seed, *place))

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        torch.set_rng_state(self.callers_state)


class RecordCurve(Callback):
    """Appends each epoch's metrics to the module's `curve`, and stops a loss that has diverged."""

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        self.started, self.earlier = time.perf_counter(), dict(trainer.callback_metrics)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.on_train_epoch_start(trainer, module)  # which a mid-epoch checkpoint skips

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        # Lightning keeps a metric's last value through the epochs that do not log it.
        metrics = {
            name: float(value)
            for name, value in trainer.callback_metrics.items()
            if value is not self.earlier.get(name) and not name.endswith("_step")
        }
        epoch, seconds = trainer.current_epoch + 1, time.perf_counter() - self.started
        place = f"{module.phase_name}, epoch {epoch}/{trainer.max_epochs}"
        if not all(math.isfinite(value) for name, value in metrics.items() if "loss" in name):
            raise DivergedError(
                f"The loss is no longer a number in {place}. "
                "Lower the learning rate, or set trainer.precision to 32-true."
            )
        row = {"phase": module.phase_name, "epoch": epoch, **metrics, "seconds": seconds}
        module.curve.append(row)
        if module.prints_epochs:
            shown = ", ".join(f"{name} {value:.3g}" for name, value in metrics.items())
            module.print(f"{place}: {shown}", flush=True)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["curve"] = module.curve

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        module.curve = checkpoint.get("curve", [])


class EarlierBest(NamedTuple):
    """What an earlier phase ended with. A later one must beat it, or gives way to it."""

    metrics: dict[str, Any]
    weights: dict[str, torch.Tensor]


class KeepBest(Callback):
    """Ends a phase with the weights of its first best validation.

    It stops the phase when patience runs out, or when nothing can beat that validation. The
    weights are inside the resumable checkpoint, so no kill can leave the two out of step.
    """

    def __init__(self, phase: Phase) -> None:
        self.phase = phase
        self.best: dict[str, Any] = {"cost": math.inf, "epoch": 0, "weights": None}

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking or not module.is_fitting:
            return
        if (cost := self.phase.cost(trainer.callback_metrics)) < self.best["cost"]:
            weights = copy.deepcopy(module.network.state_dict())
            self.best = {"cost": cost, "epoch": trainer.current_epoch, "weights": weights}

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if self.phase.patience is not None and self.best["weights"] is not None:
            waited = trainer.current_epoch - self.best["epoch"]
            trainer.should_stop |= waited >= max(self.phase.patience, 1)
        if self.best["cost"] <= 0 and module.stops_when_perfect:
            trainer.should_stop = True
            if module.prints_epochs:
                module.print(self.phase.when_perfect)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        earlier = module.earlier_best
        if earlier and self.phase.cost(earlier.metrics) <= self.best["cost"]:
            module.network.load_state_dict(earlier.weights)
        elif self.best["weights"] is not None:
            module.network.load_state_dict(self.best["weights"])

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict


class SaveProgress(Checkpoint):
    """Overwrites one resumable checkpoint after each epoch."""

    def __init__(self, path: Path) -> None:
        self.path, self.saved_at = path, time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        # Nothing would resume from a phase's last epoch but a kill in the seconds that follow it.
        is_last = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        too_soon = module.on_gpu and time.monotonic() - self.saved_at < GPU_SECONDS_BETWEEN_SAVES
        if not (is_last or trainer.strategy.broadcast(too_soon)):
            trainer.save_checkpoint(self.path, weights_only=False)
            self.saved_at = time.monotonic()
