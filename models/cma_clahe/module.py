"""The LightningModule of the three `clahe_*` recipes."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from datamodules.dataset import Batch, LoaderOptions
from datamodules.module import NoduleData
from datamodules.preprocess.prepare import Enhance
from datamodules.utils.errors import InputError
from models.classifier import Classifier
from models.cma_clahe import figures
from models.cma_clahe.enhancers import FIXED, Clahe
from models.cma_clahe.fitting import (
    SEARCHED,
    EnhancerName,
    fit_enhancer,
    search_slices,
    whole_slice,
)
from models.cma_clahe.search import Search
from models.components import cost
from models.components.fitted import FittedState
from models.plain import PlainNetwork
from models.training.phase import Phase
from models.training.stages import Fitted, Stage, Stages


class EnhancedClassifier(FittedState, Classifier, cuda_graph_safe=True):
    """A pretrained backbone, with any enhancement applied to whole slices before the crop.

    Args:
        backbone: A timm name with its weights' tag.
        pretrained: Start from ImageNet weights. Without them no layer is frozen.
        enhancer: Any row of Table 7, identity, or CLAHE at a usual clip of 2.
        search: The space and objective of the CLAHE searches.
        dropout: The dropout rate before the last layer.
        phase: How it trains.
    """

    def __init__(
        self,
        backbone: str,
        pretrained: bool = True,
        enhancer: EnhancerName = "clahe_cma_es",
        search: Search = Search(),
        dropout: float = 0.5,
        phase: Phase = Phase(),
    ) -> None:
        super().__init__(PlainNetwork(backbone, pretrained, dropout), phase)
        self.enhancer, self.search = enhancer, search
        # `whole_slice` is absent from the runs of format 1, which enhanced the resized crop.
        self.fitted = {"whole_slice": True}
        self.searched_shapes: list[tuple[int, ...]] = []

    @property
    def clahe(self) -> Clahe | None:
        return Clahe(self.fitted["clip"], self.fitted["tile"]) if "clip" in self.fitted else None

    @property
    def enhance(self) -> Enhance:
        if not (self.clahe or self.enhancer in FIXED):
            raise InputError("CLAHE's settings are searched in `fit`. Fit or load the model first.")
        return self.clahe or FIXED[self.enhancer]

    @property
    def loader_options(self) -> LoaderOptions:
        options = super().loader_options
        if self.enhancer == "identity":
            return options
        if self.fitted.get("whole_slice"):
            return replace(options, enhance=self.enhance)
        return replace(options, enhance_input=self.enhance)

    def fit_stages(self, stages: Stages) -> None:
        def search(stage: Stage) -> Fitted:
            training = stage.data.samples(stage.data.parts.train)
            slices = search_slices(training, self.search, stage.seed)
            clahe = fit_enhancer(self.enhancer, self.search, slices, stage.seed)
            return {"clahe": vars(clahe), "shapes": [image.shape for image in slices]}

        self.fitted = {"whole_slice": True}
        if self.enhancer not in FIXED:
            found = stages.fit("CLAHE search", [self.enhancer, asdict(self.search)], search)
            self.fitted |= found["clahe"]
            self.searched_shapes = sorted(found["shapes"], key=math.prod)

    def network_input(self, batch: Batch) -> Tensor:
        if not (batch.is_enhanced or self.enhancer == "identity"):
            raise InputError(
                "This model needs enhanced images. Give the Trainer the DataModule itself, or take "
                "loaders from data.derive(loader_options=model.loader_options)."
            )
        return super().network_input(batch)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        found = super().measurements(data)
        image = whole_slice(data.manifest.samples[data.parts.train[0]])
        found["latency_ms"] += cost.latency_ms(lambda: self.enhance(image))
        if clahe := self.clahe:
            median_shape = self.searched_shapes[len(self.searched_shapes) // 2]
            found |= {
                "clahe_clip": clahe.clip,
                "clahe_tile": clahe.tile,
                "clahe_effective_clip": clahe.effective_clip(median_shape),
            }
        return found

    def remarks(self) -> list[str]:
        clahe, remarks = self.clahe, []
        if clahe and self.enhancer in SEARCHED:
            shape, edges = self.searched_shapes[-1], self.search.edges(clahe)
            clips = {replace(clahe, clip=clip).effective_clip(shape) for clip in self.search.clip}
            if len(clips) == 1:
                edges = [edge for edge in edges if edge != "clip"]
                remarks.append("On slices this small, every clip in the search range acts alike.")
            if edges:
                remarks.append(f"The best {' and '.join(edges)} lies on the search space's edge.")
        return remarks

    def draw(self, data: NoduleData, folder: Path) -> None:
        figures.draw(data, self.enhancer, self.enhance, folder / "pictures")
