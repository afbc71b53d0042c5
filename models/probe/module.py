"""A linear probe: logistic regression on the features of a frozen backbone."""

import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from datamodules.dataset import Batch
from datamodules.module import NoduleData
from datamodules.utils.errors import InputError
from models.base import Model
from models.components import cost
from models.components.backbone import load_pretrained
from models.components.features import FrozenFeatures
from models.plain import PlainNetwork
from models.training.stages import Stages


class Probe(Model):
    """A logistic regression on the features of a frozen, pretrained network.

    Args:
        backbone: A timm name with its weights' tag.
        pretrained: Use its published weights.
        costs: The values of the regression's C, among which the validation loss chooses.
    """

    layouts = ("grey", "colour", "planes")

    def __init__(
        self,
        backbone: str,
        pretrained: bool = True,
        costs: Sequence[float] = (0.001, 0.003, 0.01, 0.03, 0.1),
    ) -> None:
        super().__init__()
        if min(costs, default=0) <= 0:
            raise InputError(f"model.costs is {list(costs)}. Give numbers above 0.")
        self.network, self.costs = PlainNetwork(backbone, pretrained).eval(), sorted(costs)
        self.features = FrozenFeatures(self.network.backbone, self.network.features)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).network.eval()
        return self

    def check(self, data: NoduleData) -> None:
        if data.augmentation.transforms:
            raise InputError("A probe sees each image once, as it is. Leave out data.augment.")
        super().check(data)

    def fit_stages(self, stages: Stages) -> None:
        data, trainer = stages.data, stages.trainer
        self.check(data)
        load_pretrained(self.network)
        self.to(trainer.strategy.root_device)
        self.features.forget_weights()
        with trainer.precision_plugin.forward_context():
            train, val = (
                self._features(part, stages) for part in (data.parts.train, data.parts.val)
            )
        self._fit_logit(train, data.labels[data.parts.train], val, data.labels[data.parts.val])

    def _features(self, positions: np.ndarray, stages: Stages) -> np.ndarray:
        # Folds that run side by side each start elsewhere, and so share the work.
        order = np.random.default_rng().permutation(len(positions))
        started, batches = time.perf_counter(), stages.data.evaluation_loader(positions[order])
        found = [self.features(self.inputs(batch)[0].to(self.device)) for batch in batches]
        rows, seconds = zip(*found, strict=True)
        stages.seconds_saved += max(sum(seconds) - (time.perf_counter() - started), 0)
        return np.concatenate(rows)[order.argsort()].astype(float)

    def _fit_logit(
        self, train: np.ndarray, labels: np.ndarray, val: np.ndarray, val_labels: np.ndarray
    ) -> None:
        scaler = StandardScaler().fit(train)
        train, val = scaler.transform(train), scaler.transform(val)
        fits = [LogisticRegression(C=c, max_iter=1000).fit(train, labels) for c in self.costs]
        best = min(fits, key=lambda fit: log_loss(val_labels, fit.predict_proba(val)))
        weight = best.coef_ / scaler.scale_
        fitted = {"weight": weight, "bias": best.intercept_ - weight @ scaler.mean_}
        self.network.logit.load_state_dict({k: torch.tensor(v) for k, v in fitted.items()})

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image)

    @torch.no_grad()
    def score(self, batch: Batch) -> Tensor:
        rows, _ = self.features(*self.inputs(batch))
        return self.network.logit(torch.tensor(rows, device=self.device))

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        return cost.complexity(self.network, data.view.size, data.view.layout)
