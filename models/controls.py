"""Controls that learn no features: what a network has to beat before it has shown anything."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from datamodules.dataset import Batch
from datamodules.module import NoduleData
from datamodules.preprocess.views import IN_WORDS
from datamodules.utils.errors import UnsupportedError
from datamodules.utils.ranks import neighbour_margin, squared_distances
from models.base import Model
from models.components import measures
from models.components.calibration import logistic_line, platt
from models.components.fitted import FittedState
from models.training.stages import Stages


class _Control(FittedState, Model):
    """A few numbers per case, turned into log-odds by logistic regression."""

    layouts = tuple(IN_WORDS)

    def __init__(self) -> None:
        super().__init__()
        self.fitted = {}

    def _log_odds(self, values: Tensor) -> Tensor:
        return self.fitted["slope"] * values + self.fitted["intercept"]

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        return {"parameters": 2}


class _RegionControl(_Control):
    """It measures each case's mask or box."""

    uses_mask = True

    def check(self, data: NoduleData) -> None:
        _require_regions(data.manifest.has_regions)
        super().check(data)

    def score(self, batch: Batch) -> Tensor:
        _require_regions(not batch.lesion_area.isnan().any())
        return super().score(batch)


def _require_regions(are_given: bool) -> None:
    if not are_given:
        raise UnsupportedError("This control needs a mask or a box for every sample.")


class LesionSize(_RegionControl):
    """The logarithm of the lesion's area, from its mask or box. It sees no pixel."""

    needs_lengths = True

    def fit_stages(self, stages: Stages) -> None:
        data, train = stages.data, stages.data.parts.train
        self.check(data)
        areas = torch.tensor([sample.lesion_area for sample in data.samples(train)])
        slope, intercept = logistic_line(areas.log().numpy(), data.labels[train])
        self.fitted = {"slope": slope, "intercept": intercept}

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        return (batch.lesion_area,)

    def example_inputs(self) -> tuple[Tensor, ...]:
        return (torch.ones(2),)

    def forward(self, lesion_area: Tensor) -> Tensor:
        return self._log_odds(lesion_area.log())


class LesionShape(_RegionControl):
    """A logistic regression on eleven measures of the lesion's size, shape, margin and density."""

    layouts = ("grey", "colour", "planes")

    def fit_stages(self, stages: Stages) -> None:
        self.check(stages.data)
        self.fitted = measures.fit_regressions(stages.data)

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        return (batch.lesion_area.new_tensor(measures.measure_batch(batch, self.trained_units)),)

    def example_inputs(self) -> tuple[Tensor, ...]:
        return (torch.ones(2, measures.COUNT),)

    def forward(self, lesion_measures: Tensor) -> Tensor:
        return measures.log_odds(lesion_measures, self.fitted)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        return {"parameters": measures.COUNT + 1}

    def notes(self) -> list[str]:
        return measures.notes_on_area(self.trained_units)


class ThumbnailNeighbour(_Control):
    """How much nearer a thumbnail lies to a positive training image than to a negative one.

    It does well where near copies of test images are in the training part.
    """

    def fit_stages(self, stages: Stages) -> None:
        images, labels, parts = stages.data.prepared.images, stages.data.labels, stages.data.parts
        classes = [np.array(images[parts.train[labels[parts.train] == c]]) for c in (0, 1)]
        self.fitted = {"classes": classes}
        margins = self._margin(torch.tensor(images[parts.val])).numpy()
        self.fitted["slope"], self.fitted["intercept"] = platt(margins, labels[parts.val])

    def forward(self, image: Tensor) -> Tensor:
        return self._log_odds(self._margin((255 * image).round()))

    def _margin(self, thumbnails: Tensor) -> Tensor:
        queries = thumbnails.flatten(1).double()
        nearest = (
            squared_distances(queries, queries.new_tensor(known).flatten(1)).amin(1)
            for known in self.fitted["classes"]
        )
        return neighbour_margin(*nearest).float()
