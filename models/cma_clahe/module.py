"""The LightningModule of the three `clahe_*` recipes."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from datamodules.dataset import Batch, Enhance, LoaderOptions
from datamodules.module import NoduleData
from datamodules.utils.errors import InputError
from datamodules.utils.image_sheet import Tile, save_sheet
from models.classifier import Classifier
from models.cma_clahe.enhancers import FIXED, Clahe
from models.cma_clahe.fitting import SEARCHED, EnhancerName, fit_enhancer
from models.cma_clahe.search import Search
from models.components.fitted import FittedState
from models.plain import PlainNetwork
from models.training.phase import Phase
from models.training.stages import Fitted, Stage, Stages

SHEET_IMAGES = 8


class EnhancedClassifier(FittedState, Classifier, cuda_graph_safe=True):
    """A pretrained backbone on enhanced images.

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
        self.fitted = {}

    @property
    def clahe(self) -> Clahe | None:
        return Clahe(**self.fitted) if self.fitted else None

    @property
    def enhance(self) -> Enhance:
        if not (self.clahe or self.enhancer in FIXED):
            raise InputError("CLAHE's settings are searched in `fit`. Fit or load the model first.")
        return self.clahe or FIXED[self.enhancer]

    @property
    def loader_options(self) -> LoaderOptions:
        return replace(super().loader_options, enhance=self.enhance)

    def fit_stages(self, stages: Stages) -> None:
        def search(stage: Stage) -> Fitted:
            images = [stage.data.prepared.images[position] for position in stage.data.parts.train]
            return vars(fit_enhancer(self.enhancer, self.search, images, stage.seed))

        if self.enhancer not in FIXED:
            self.fitted = stages.fit("CLAHE search", [self.enhancer, asdict(self.search)], search)

    def network_input(self, batch: Batch) -> Tensor:
        if not batch.is_enhanced:
            raise InputError(
                "This model needs enhanced images. Give the Trainer the DataModule itself, or take "
                "loaders from data.derive(loader_options=model.loader_options)."
            )
        return super().network_input(batch)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        found = super().measurements(data)
        if clahe := self.clahe:
            found |= {
                "clahe_clip": clahe.clip,
                "clahe_tile": clahe.tile,
                "clahe_effective_clip": clahe.effective_clip((self.image_size,) * 2),
            }
        return found

    def notes(self) -> list[str]:
        clahe, notes = self.clahe, super().notes()
        if clahe and self.enhancer in SEARCHED:
            shape = (self.image_size,) * 2
            clips = {replace(clahe, clip=clip).effective_clip(shape) for clip in self.search.clip}
            edges = self.search.edges(clahe)
            if len(clips) == 1:
                edges = [edge for edge in edges if edge != "clip"]
                notes.append(f"At {shape[0]} px every clip in the search range gives one image.")
            if edges:
                notes.append(f"The best {' and '.join(edges)} lies on the search space's edge.")
        return notes

    def draw(self, data: NoduleData, folder: Path) -> None:
        images = [np.array(data.prepared.images[i]) for i in data.parts.train[:SHEET_IMAGES]]
        rows = {"original": images, self.enhancer: list(map(self.enhance, images))}
        tiles = {title: list(map(Tile, row)) for title, row in rows.items()}
        save_sheet(tiles, folder / "pictures" / "enhancement.png")
