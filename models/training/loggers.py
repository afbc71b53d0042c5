"""How a stage's metrics reach the loggers of the Trainer that runs it, and quiet Trainers."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from models.training.callbacks import Curve

HARMLESS_WARNINGS = (
    "LightningCLI's args parameter",
    "You passed in a `val_dataloader` but have no",  # the GAN
    "`LightningModule.configure_optimizers` returned `None`",  # a model without gradients
    "`training_step` returned `None`",
    ".*LeafSpec",
    "(?s).*(jsonargparse|v5.0.0)",  # deprecations for version 5, which is excluded
)


class StageLogger(Logger):
    """Passes metrics on as `stage/metric`."""

    name = version = None

    def __init__(self, loggers: Sequence[Logger], stage: str) -> None:
        self.loggers = loggers
        self.prefix = re.sub(r"\W+", "_", stage.lower()) + "/" if stage else ""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        for logger in self.loggers:
            logger.log_metrics({self.prefix + name: v for name, v in metrics.items()}, step)

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """The recipe's own cover those of its stages."""

    def save(self) -> None:
        for logger in self.loggers:
            logger.save()

    def log_curve(self, curve: Curve) -> None:
        """Log epochs that ran earlier, one step per epoch."""
        for row in curve:
            metrics = {name: v for name, v in row.items() if name not in ("phase", "seconds")}
            self.log_metrics(metrics | {"epoch": row["epoch"] - 1}, row["epoch"] - 1)
        self.save()


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Without Lightning's announcements and tips, for a Trainer that the user did not build."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings(action="ignore", category=PossibleUserWarning):
            for harmless in HARMLESS_WARNINGS:
                warnings.filterwarnings("ignore", harmless)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
