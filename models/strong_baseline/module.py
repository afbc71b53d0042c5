"""The LightningModule of the `strong_baseline` recipes."""

from typing import Any

import numpy as np
import torch
from pytorch_lightning.utilities import move_data_to_device
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from datamodules.dataset import Batch
from datamodules.module import NoduleData
from datamodules.utils.errors import UnsupportedError
from models.classifier import Classifier
from models.components import cost
from models.components.fitted import FittedState
from models.plain import PlainNetwork
from models.strong_baseline.measures import AREA, COUNT, measure
from models.training.phase import Phase
from models.training.stages import Fitted, Stages

MEASURES_C = 0.3


class StrongBaseline(FittedState, Classifier, cuda_graph_safe=True):
    """A mean of two log-odds: a network's, over eight turns and flips, and the lesion measures'.

    Args:
        backbone: A timm name with its weights' tag.
        pretrained: Start from ImageNet weights.
        use_mask: Where every case has a mask or box, show it to the network and measure it.
        phase: How the network trains.
        measures_weight: The measures' weight in the mean, where the network's is 1.
    """

    def __init__(
        self,
        backbone: str,
        pretrained: bool = True,
        use_mask: bool = True,
        phase: Phase = Phase(),
        measures_weight: float = 1.0,
    ) -> None:
        super().__init__(PlainNetwork(backbone, pretrained), phase)
        self.use_mask, self.measures_weight = use_mask, measures_weight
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
        """A second regression serves cases whose areas are in other units than training's."""
        data, train = stages.data, stages.data.parts.train
        self.fitted["measures"] = {}
        if self.use_mask and data.manifest.has_regions:
            values = np.concatenate(list(map(self._measures, data.evaluation_loader(train))))
            constant_area = np.where(np.arange(COUNT) == AREA, 0.0, values)
            usable = constant_area if self.trained_units == "mixed" else values
            self.fitted["measures"] = _fit_regression(usable, data.labels[train])
            self.fitted["without_area"] = _fit_regression(constant_area, data.labels[train])

    def _measures(self, batch: Batch) -> np.ndarray:
        is_comparable = [self.trained_units in (None, units) for units in batch.units]
        areas = np.where(is_comparable, batch.lesion_area.cpu().numpy(), np.nan)
        images, masks = (column[:, 0].cpu().numpy() for column in (batch.image, batch.mask))
        return np.array(list(map(measure, images, masks, areas)))

    def network_input(self, batch: Batch) -> Tensor:
        image = super().network_input(batch)
        return torch.cat([image, image, batch.mask], dim=1) if self.uses_mask else image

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
        measures = torch.tensor(self._measures(batch), device=self.device)
        return self.network_input(batch), measures.float()

    def example_inputs(self) -> tuple[Tensor, ...]:
        (image,) = super().example_inputs()
        return (image.repeat(1, 3, 1, 1), torch.ones(2, COUNT)) if self.uses_mask else (image,)

    def forward(self, image: Tensor, measures: Tensor | None = None) -> Tensor:
        """With masks, the third channel is the mask. Missing measures count as average."""
        views = [side.rot90(turns, (2, 3)) for side in (image, image.flip(3)) for turns in range(4)]
        logit = torch.stack([self.network(view) for view in views]).mean(0)
        if self.uses_mask:
            if measures is None:
                measures = logit.new_full((1, COUNT), torch.nan)
            # Runs of format 1 have no second regression.
            without_area = self.fitted.get("without_area", self.fitted["measures"])
            measured = torch.where(
                measures[:, AREA].isnan(),
                _log_odds(measures, without_area),
                _log_odds(measures, self.fitted["measures"]),
            )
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
        size = cost.complexity(self.network, data.view.size)
        return size | {"gflops": 8 * size["gflops"]}  # one pass per turn and flip

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.use_mask and not self.uses_mask:
            notes.append("Ran on the image alone: some cases have no mask or box.")
        elif self.uses_mask and self.trained_units == "mixed":
            notes.append("Ran without the lesion's area: some images state no pixel spacing.")
        return notes


def _log_odds(measures: Tensor, fitted: Fitted) -> Tensor:
    mean, scale, weights = (measures.new_tensor(fitted[x]) for x in ("mean", "scale", "weights"))
    return (((measures - mean) / scale).nan_to_num() * weights).sum(-1) + fitted["bias"]


def _fit_regression(values: np.ndarray, labels: np.ndarray) -> Fitted:
    scaler, regression = StandardScaler(), LogisticRegression(C=MEASURES_C)
    missing_as_mean = SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True)
    make_pipeline(scaler, missing_as_mean, regression).fit(values, labels)
    return {
        "mean": scaler.mean_,
        "scale": scaler.scale_,
        "weights": regression.coef_[0],
        "bias": regression.intercept_.item(),
    }
