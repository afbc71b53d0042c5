"""The LightningModule of the `strong_baseline` recipes."""

from typing import Any

import numpy as np
import torch
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from datamodules.errors import UnsupportedError
from datamodules.feed import Batch
from datamodules.module import NoduleData
from models import cost
from models.classifier import Classifier, to_unit_range
from models.phase import Phase
from models.plain import PlainNetwork
from models.steps import Fitted, Step, Steps
from models.strong_baseline.measures import measure

MEASURES_C = 0.3


class StrongBaseline(Classifier, replayable=True):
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
        self.measures: Fitted = {}
        self.temperature: float | None = None

    def fit_steps(self, steps: Steps) -> None:
        super().fit_steps(steps)
        if self.use_mask and steps.data.manifest.has_regions:
            self.measures = steps.fit("lesion measures", None, _fit_measures)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.measures and not self.data.manifest.has_regions:
            raise UnsupportedError(
                f"This run uses masks or boxes, and {self.data.manifest.name} lacks some. "
                "Add them, or use a run of strong_baseline_image_only."
            )

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        if not self.measures:
            return batch
        return batch._replace(image=torch.cat([batch.image, batch.image, 255 * batch.mask], dim=1))

    def score(self, batch: Batch) -> Tensor:
        if self.temperature is None:  # epochs are compared on the network alone
            return super().score(batch)
        image = to_unit_range(batch.image)
        views = [side.rot90(turns, (2, 3)) for side in (image, image.flip(3)) for turns in range(4)]
        logit = torch.stack([self(view) for view in views]).mean(0).cpu()
        if self.measures:
            values = torch.tensor(_measures(self.data, batch.position.tolist()))
            standard = ((values - self.measures["mean"]) / self.measures["scale"]).nan_to_num()
            measured = standard @ self.measures["weights"] + self.measures["bias"]
            logit = (logit + self.measures_weight * measured) / (1 + self.measures_weight)
        return logit / self.temperature

    def on_train_end(self) -> None:
        """Calibrate the kept epoch on the validation part."""
        self.eval().temperature = 1.0
        with torch.no_grad(), self.trainer.precision_plugin.forward_context():
            for batch in self.data.val_dataloader():
                inputs = self.on_before_batch_transfer(batch, 0)
                self.validation_step(self.transfer_batch_to_device(inputs, self.device, 0))
        positions, logits = self.take_scores()
        fit = LogisticRegression(fit_intercept=False)
        slope = fit.fit(logits.numpy()[:, None], self.data.labels[positions.numpy()]).coef_.item()
        # A small validation part may flatten the scores, and must never reverse them.
        self.temperature = 1 / max(slope, 0.1)

    def get_extra_state(self) -> Fitted:
        return {"measures": self.measures, "temperature": self.temperature}

    def set_extra_state(self, state: Fitted) -> None:
        self.measures, self.temperature = state["measures"], state["temperature"]

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        size = cost.complexity(self.network, data.view.size)
        return size | {"gflops": 8 * size["gflops"]}  # a pass for each turn and flip

    def notes(self) -> list[str]:
        if self.measures:
            return ["Uses each lesion's mask or box as an input."]
        return ["Ran on the image alone: some cases have no mask or box."] * self.use_mask


def _measures(data: NoduleData, positions: list[int]) -> np.ndarray:
    images, masks, samples = data.prepared.images, data.prepared.masks, data.manifest.samples
    return np.array(
        [measure(images[i], np.array(masks[i]), samples[i].lesion_area or 1) for i in positions]
    )


def _fit_measures(step: Step) -> Fitted:
    train = step.data.parts.train
    scaler, regression = StandardScaler(), LogisticRegression(C=MEASURES_C)
    missing_as_mean = SimpleImputer(strategy="constant", fill_value=0, keep_empty_features=True)
    make_pipeline(scaler, missing_as_mean, regression).fit(
        _measures(step.data, train.tolist()), step.data.labels[train]
    )
    return {
        "mean": torch.tensor(scaler.mean_),
        "scale": torch.tensor(scaler.scale_),
        "weights": torch.tensor(regression.coef_[0]),
        "bias": regression.intercept_.item(),
    }
