"""The LightningModule of the `strong_baseline` recipes."""

from typing import Any, Literal

import torch
from pytorch_lightning.utilities import move_data_to_device
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from datamodules.dataset import Batch
from datamodules.module import NoduleData
from datamodules.utils.errors import UnsupportedError
from models.classifier import Classifier
from models.components import cost
from models.components.fitted import FittedState
from models.components.measures import (
    COUNT,
    fit_regressions,
    log_odds,
    measure_batch,
    notes_on_area,
)
from models.plain import PlainNetwork
from models.training.phase import Phase
from models.training.stages import Stages

TURNS = {"mirror": 1, "turns": 4}


class StrongBaseline(FittedState, Classifier, cuda_graph_safe=True):
    """A network, averaged over its test views and, where it uses masks, with lesion measures.

    Args:
        backbone: A timm name with its weights' tag.
        pretrained: Start from ImageNet weights.
        use_mask: Where every case has a mask or box, show it to the network and measure it.
        phase: How the network trains.
        measures_weight: The measures' weight in the mean, where the network's is 1.
        test_views: Each image and its mirror image, or also their quarter turns. It should be
            what data.augment trains on.
    """

    layouts = ("grey", "planes")

    def __init__(
        self,
        backbone: str,
        pretrained: bool = True,
        use_mask: bool = True,
        phase: Phase = Phase(),
        measures_weight: float = 1.0,
        test_views: Literal["mirror", "turns"] = "turns",
    ) -> None:
        super().__init__(PlainNetwork(backbone, pretrained), phase)
        self.use_mask, self.measures_weight = use_mask, measures_weight
        self.test_views = test_views
        self.fitted = {"measures": {}, "temperature": 1.0}

    @property
    def uses_mask(self) -> bool:  # type: ignore[override]
        return bool(self.fitted["measures"])

    def check_external(self, trained_on: NoduleData, data: NoduleData) -> None:
        if self.use_mask and trained_on.manifest.has_regions and not data.manifest.has_regions:
            raise UnsupportedError(
                "It trains on masks or boxes, and some of these cases have none."
            )

    def fit_stages(self, stages: Stages) -> None:
        self.fitted["measures"] = {}
        if self.use_mask and stages.data.manifest.has_regions:
            self.fitted |= fit_regressions(stages.data)

    def network_input(self, batch: Batch) -> Tensor:
        image = super().network_input(batch)
        if not self.uses_mask:
            return image
        return torch.cat([image, image, batch.mask.reshape(image.shape)], dim=-3)

    def training_input(self, batch: Batch) -> Tensor:
        """One plane of each case, so that a step costs what it does on slices."""
        image = self.network_input(batch)
        if batch.layout != "planes":
            return image
        return image[torch.arange(len(image)), torch.randint(image.shape[1], (len(image),))]

    def network_logits(self, image: Tensor) -> Tensor:
        return self.network(image)

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        if not self.uses_mask:
            return super().inputs(batch)
        if batch.lesion_area.isnan().any():
            raise UnsupportedError(
                "This run uses masks or boxes, and some of these cases have none. "
                "Add them, or use a run of strong_baseline_image_only."
            )
        measures = torch.tensor(measure_batch(batch, self.trained_units), device=self.device)
        return self.network_input(batch), measures.float()

    def example_inputs(self) -> tuple[Tensor, ...]:
        (image,) = super().example_inputs()
        if not self.uses_mask:
            return (image,)
        return torch.cat([image] * 3, dim=-3), torch.ones(2, COUNT)

    def forward(self, image: Tensor, measures: Tensor | None = None) -> Tensor:
        """With masks, the third channel is the mask. Missing measures count as average."""
        sides, turns = (image, image.flip(-1)), range(TURNS[self.test_views])
        views = [side.rot90(turn, (-2, -1)) for side in sides for turn in turns]
        logit = torch.stack([self.network(view) for view in views]).mean(0)
        if self.uses_mask:
            if measures is None:
                measures = logit.new_full((1, COUNT), torch.nan)
            measured = log_odds(measures, self.fitted)
            logit = (logit + self.measures_weight * measured) / (1 + self.measures_weight)
        return logit / self.fitted["temperature"]

    def fit_head(self, data: NoduleData) -> None:
        """Calibrate on the validation part."""
        self.fitted["temperature"] = 1.0
        batches = (move_data_to_device(batch, self.device) for batch in data.val_dataloader())
        logits = torch.cat([self.score(batch).cpu() for batch in batches])
        fit = LogisticRegression(fit_intercept=False)
        slope = fit.fit(logits.numpy()[:, None], data.labels[data.parts.val]).coef_.item()
        # A small validation part may flatten the scores, and must never reverse them.
        self.fitted["temperature"] = 1 / max(slope, 0.1)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        size = cost.complexity(self.network, data.view.size, data.view.layout)
        return size | {"gflops": 2 * TURNS[self.test_views] * size["gflops"]}

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.use_mask and not self.uses_mask:
            notes.append("Ran on the image alone: some cases have no mask or box.")
        elif self.uses_mask:
            notes += notes_on_area(self.trained_units)
        return notes
