"""Model selection and early stopping, on the validation part."""

import copy
import math
from typing import Any, cast

from pytorch_lightning import Callback, LightningModule, Trainer

from models.model import Model
from models.phase import Phase


class KeepBest(Callback):
    """Ends a phase with its best epoch's weights.

    They travel inside the resumable checkpoint, so no kill can leave the two out of step.
    """

    def __init__(self, phase: Phase) -> None:
        self.phase = phase
        self.best: dict[str, Any] = {"cost": math.inf, "epoch": 0, "weights": None}

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        figure = cast(Model, module).figures.get(self.phase.select, math.nan)
        cost = -figure if self.phase.select == "val_auroc" else figure
        if cost < self.best["cost"]:
            weights = copy.deepcopy(module.get_submodule("network").state_dict())
            self.best = {"cost": cost, "epoch": trainer.current_epoch, "weights": weights}
        elif self.phase.patience is not None:
            trainer.should_stop |= trainer.current_epoch - self.best["epoch"] >= self.phase.patience

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.best["weights"] is not None:
            module.get_submodule("network").load_state_dict(self.best["weights"])

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict
