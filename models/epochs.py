"""What every module that trains by epochs shares: seeds, a curve, and resuming."""

import pickle
import time
import warnings
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint

from datamodules.errors import InputError
from datamodules.storage import atomic, content_key

Curve = list[dict[str, Any]]
# On a GPU, writing a checkpoint can take longer than the epoch that it saves.
GPU_SECONDS_BETWEEN_SAVES = 30


class DivergedError(ArithmeticError):
    """A loss or a score stopped being a number."""


def derive_seed(*parts: object) -> int:
    return int(content_key(*parts), 16) % 2**32


class Resumable(LightningModule):
    """Each epoch's randomness follows from (seed, epoch) alone, so resuming changes nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.seed = 0
        self.phase_name = "training"
        self.curve: Curve = []

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(derive_seed(self.seed, self.current_epoch, self.global_rank))
        self.epoch_started = time.perf_counter()

    def record_epoch(self, **figures: float) -> None:
        epoch, seconds = self.current_epoch + 1, time.perf_counter() - self.epoch_started
        place = f"{self.phase_name}, epoch {epoch}/{self.trainer.max_epochs}"
        if not torch.tensor(list(figures.values())).isfinite().all():
            raise DivergedError(
                f"The loss is no longer a number in {place}. "
                "Lower the learning rate, or set trainer.precision to 32-true."
            )
        self.curve.append({"phase": self.phase_name, "epoch": epoch, **figures, "seconds": seconds})
        shown = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
        self.print(f"{place}: {shown}", flush=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["curve"] = self.curve

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curve = checkpoint["curve"]


class _SaveProgress(Checkpoint):
    def __init__(self, path: Path) -> None:
        self.path, self.saved_at = path, time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        # Nothing would resume from a phase's last epoch but a kill in the seconds that follow it.
        is_last = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        too_soon = module.on_gpu and time.monotonic() - self.saved_at < GPU_SECONDS_BETWEEN_SAVES
        if not (is_last or too_soon):
            save_checkpoint(trainer, self.path, resumable=True)
            self.saved_at = time.monotonic()


def save_checkpoint(trainer: Trainer, path: Path, resumable: bool = False, **extra: Any) -> None:
    """Lightning's own writer drafts on another file system, where a kill can leave half a file."""
    checkpoint = trainer._checkpoint_connector.dump_checkpoint(weights_only=not resumable)
    if trainer.is_global_zero:
        save_plain(checkpoint | extra, path)


def save_plain(content: dict[str, Any], path: Path) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        torch.save(content, file)


def load_plain(path: Path) -> dict[str, Any]:
    """Tensors and plain values, without unpickling code."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, OSError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is missing, cut short, or not a checkpoint.") from error


def load_if_whole(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        return load_plain(path)
    except InputError as error:
        warnings.warn(f"{error} Computing it again.", stacklevel=2)
        return None


def fit_resumably(
    trainer: Trainer, module: LightningModule, data: LightningDataModule, epochs: int, path: Path
) -> None:
    """Train for at most `epochs`, and go on from `path` if an earlier attempt left it."""
    if trainer.max_epochs is None or not 0 <= trainer.max_epochs < epochs:
        trainer.fit_loop.max_epochs = epochs
    trainer.callbacks.append(_SaveProgress(path))  # type: ignore[attr-defined]
    resume = path if load_if_whole(path) else None
    trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
