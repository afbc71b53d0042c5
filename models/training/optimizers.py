"""A phase's optimiser and schedule, as the callables that LightningCLI uses."""

from collections.abc import Callable, Iterable
from functools import partial

from torch import Tensor
from torch.optim import SGD, Adam, AdamW, Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, ReduceLROnPlateau

from models.training.phase import Phase

MakeOptimizer = Callable[[Iterable[Tensor]], Optimizer]
MakeScheduler = Callable[[Optimizer], LRScheduler]
OPTIMIZERS: dict[str, Callable[..., Optimizer]] = {
    "adam": Adam,
    "adamw": AdamW,
    "sgd": partial(SGD, momentum=0.9),
}


def optimizer_of(phase: Phase, fused: bool) -> MakeOptimizer:
    kind = OPTIMIZERS[phase.optimizer]
    return partial(kind, lr=phase.learning_rate, weight_decay=phase.weight_decay, fused=fused)


def scheduler_of(phase: Phase, epochs: int) -> MakeScheduler | None:
    if phase.schedule == "cosine":
        return partial(CosineAnnealingLR, T_max=epochs)
    if phase.schedule == "plateau":  # torch acts one epoch after its patience has run out
        return partial(ReduceLROnPlateau, factor=0.5, patience=phase.plateau_epochs - 1)
    return None
