"""Controls that learn no features: what a network has to beat before it has shown anything."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from datamodules.errors import UnsupportedError
from datamodules.feed import Batch
from datamodules.module import NoduleData
from models.calibration import platt
from models.model import Model
from models.steps import Fitted, Step, Steps


class _Control(Model):
    """One number a sample, turned into log-odds by logistic regression."""

    def __init__(self) -> None:
        super().__init__()
        self.fitted: Fitted = {}

    def _fit(self, step: Step) -> Fitted:
        raise NotImplementedError

    def fit_steps(self, steps: Steps) -> None:
        self.fitted = steps.fit(type(self).__name__, None, self._fit)

    def get_extra_state(self) -> Fitted:
        return self.fitted

    def set_extra_state(self, state: Fitted) -> None:
        self.fitted = state

    def _log_odds(self, values: Tensor) -> Tensor:
        return self.fitted["slope"] * values + self.fitted["intercept"]

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        return {"parameters": 2}


def _calibrate(values: Tensor, labels: np.ndarray) -> Fitted:
    slope, intercept = platt(values.numpy(), labels)
    return {"slope": slope, "intercept": intercept}


class LesionSize(_Control):
    """The logarithm of the lesion's area, from its mask or box. It sees no pixel."""

    def check(self, data: NoduleData) -> None:
        if any(sample.lesion_area is None for sample in data.manifest.samples):
            raise UnsupportedError("lesion_size needs a mask or a box for every sample.")

    def _fit(self, step: Step) -> Fitted:
        train = step.data.parts.train
        return _calibrate(_log_area(step.data, train.tolist()), step.data.labels[train])

    def score(self, batch: Batch) -> Tensor:
        return self._log_odds(_log_area(self.data, batch.position.tolist()))


def _log_area(data: NoduleData, positions: list[int]) -> Tensor:
    return torch.tensor([data.manifest.samples[i].lesion_area for i in positions]).float().log()


class ThumbnailNeighbour(_Control):
    """How much nearer a thumbnail lies to a positive training image than to a negative one.

    It does well where near copies of test images are in the training part.
    """

    def _fit(self, step: Step) -> Fitted:
        images, labels, parts = step.data.prepared.images, step.data.labels, step.data.parts
        classes = [torch.tensor(images[parts.train[labels[parts.train] == c]]) for c in (0, 1)]
        margin = _margin(torch.tensor(images[parts.val]), classes)
        return {"classes": classes, **_calibrate(margin, labels[parts.val])}

    def score(self, batch: Batch) -> Tensor:
        return self._log_odds(_margin(batch.image, self.fitted["classes"]))


def _margin(thumbnails: Tensor, classes: list[Tensor]) -> Tensor:
    """From -1, on a negative training image, to 1, on a positive one."""
    queries = thumbnails.cpu().flatten(1).double()
    to_negative, to_positive = (
        torch.cdist(queries, known.cpu().flatten(1).double()).amin(1) for known in classes
    )
    return ((to_negative - to_positive) / (to_negative + to_positive).clamp_min(1)).float()
