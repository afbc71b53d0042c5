"""The torchmetrics that a model logs while it trains. Reported results come from the scorer."""

import torch
from torch import Tensor, nn
from torchmetrics import MeanMetric
from torchmetrics.classification import BinaryAccuracy, BinaryAUROC


class LogitAuroc(BinaryAUROC):
    """AUROC of logits, and NaN for one class.

    torchmetrics guesses batch by batch whether it has logits, and its sigmoid ties large ones.
    """

    def update(self, logits: Tensor, target: Tensor) -> None:
        super().update(logits.double().atan() / torch.pi + 0.5, target)

    def compute(self) -> Tensor:  # type: ignore[override]
        labels = torch.cat(self.target) if isinstance(self.target, list) else self.target
        if labels.unique().numel() < 2:
            return torch.tensor(torch.nan, device=labels.device)
        return super().compute()


def mean_metric(distributed: bool = True) -> MeanMetric:
    """By default it would drop NaN, and so hide a loss that has diverged."""
    return MeanMetric(nan_strategy="disable", sync_on_compute=distributed)


def make_metrics() -> nn.ModuleDict:
    metrics = nn.ModuleDict({"val_weighted_loss": mean_metric()})
    for part in ("train", "val", "test"):
        metrics[f"{part}_loss"] = mean_metric()
        metrics[f"{part}_accuracy"] = BinaryAccuracy(validate_args=False)
        if part != "train":
            metrics[f"{part}_auroc"] = LogitAuroc(validate_args=False)
    return metrics
