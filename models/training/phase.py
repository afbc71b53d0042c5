"""The settings of one training phase."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from datamodules.utils.errors import InputError


@dataclass(frozen=True)
class Phase:
    """One run of epochs under one optimiser.

    Args:
        epochs: The maximum number of epochs.
        optimizer: Adam, Adam with decoupled weight decay, or SGD with a momentum of 0.9.
        learning_rate: The rate at the first epoch.
        weight_decay: The optimiser's weight decay.
        schedule: A constant rate, cosine annealing, or halving when the validation loss is flat.
        plateau_epochs: Flat epochs before the plateau schedule halves the rate.
        select: The validation metric that picks the epoch to keep, or last. Of equal epochs the
            first is kept. val_weighted_loss has the class weights of training.
        patience: Epochs without a better one before stopping. Null never stops early.
        sampling: none, oversample, gan, or the negatives to keep per positive.
        class_weights: Weigh classes by their counts before or after sampling, or not at all.
        cutmix: The share of batches that CutMix mixes.
        cutmix_alpha: The parameter of CutMix's Beta distribution.
        label_smoothing: The share of each label that is spread over both classes.
        fixed_statistics: Keep the pretrained backbone's BatchNorm statistics while it trains.
        unfrozen: The backbone's top layer groups that train from the start. Null trains all.
        unfreeze_every: Epochs after which one more group trains. Null adds none.
        unfrozen_at_most: The maximum number of groups that train. Null has no limit.
    """

    epochs: int = 25
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    learning_rate: float = 1e-4
    weight_decay: float = 0.0
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    plateau_epochs: int = 10
    select: Literal["val_loss", "val_weighted_loss", "val_auroc", "last"] = "val_loss"
    patience: int | None = None
    sampling: Literal["none", "oversample", "gan"] | float = "none"
    class_weights: Literal["none", "before", "after"] = "none"
    cutmix: float = 0.0
    cutmix_alpha: float = 1.0
    label_smoothing: float = 0.0
    fixed_statistics: bool = False
    unfrozen: int | None = None
    unfreeze_every: int | None = None
    unfrozen_at_most: int | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "sampling", "cutmix_alpha", "unfreeze_every"):
            value = getattr(self, name)
            if isinstance(value, int | float) and value <= 0:
                raise InputError(f"A phase's {name} is {value}. Give a number above 0.")
        if not 0 <= self.label_smoothing < 1:
            raise InputError(f"label_smoothing is {self.label_smoothing}. Give 0 or more, under 1.")
        if self.select == "last" and self.patience is not None:
            raise InputError("A phase's patience needs select: val_loss or val_auroc.")

    def cost(self, metrics: Mapping[str, Any]) -> float:
        """How far an epoch with these metrics is from a perfect 0. NaN without a validation."""
        value = float(metrics.get(self.select, math.nan))
        # Rounded, or float32's noise would decide between epochs of equal AUROC.
        return round(1 - value, 6) if self.select == "val_auroc" else value

    @property
    def when_perfect(self) -> str:
        return f"{self.select} is perfect, so no later epoch could be kept."

    def refuse_gan(self) -> None:
        if self.sampling == "gan":
            raise InputError(
                "Only se_hybrid has a GAN. Set sampling to none, oversample or a ratio."
            )

    def unfrozen_at(self, epoch: int) -> int | None:
        if self.unfrozen is None:
            return None
        count = self.unfrozen + (epoch // self.unfreeze_every if self.unfreeze_every else 0)
        return min(count, self.unfrozen_at_most or count)
