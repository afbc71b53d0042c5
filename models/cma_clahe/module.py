"""The LightningModule of the three `clahe_*` recipes."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.budget import capped
from datamodules.feed import Feed
from datamodules.module import NoduleData
from models.classifier import Classifier
from models.cma_clahe.enhancers import FIXED, Clahe
from models.cma_clahe.search import Search
from models.cma_clahe.study import SEARCHED, EnhancerName, fit_enhancer
from models.phase import Phase
from models.plain import PlainNetwork
from models.sheet import save_sheet
from models.steps import Fitted, Step, Steps

SHEET_IMAGES = 8


class Enhancer:
    """A named enhancer. CLAHE's settings arrive later, from the search or from a checkpoint."""

    def __init__(self, name: EnhancerName) -> None:
        self.name = name
        self.clahe: Clahe | None = None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return (self.clahe or FIXED[self.name])(image)


class EnhancedClassifier(Classifier, replayable=True):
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
        self.enhancer, self.search = Enhancer(enhancer), search

    def fit_steps(self, steps: Steps) -> None:
        super().fit_steps(steps)
        name = self.enhancer.name
        if name in FIXED:
            return
        trials = capped(self.search.trials, steps.data.budget.search_trials)
        search = replace(self.search, trials=trials)

        def compute(step: Step) -> Fitted:
            images = [step.data.prepared.images[position] for position in step.data.parts.train]
            return vars(fit_enhancer(name, search, images, step.seed))

        self.set_extra_state(steps.fit("CLAHE search", [name, asdict(search)], compute))

    def feed(self) -> Feed:
        return replace(super().feed(), enhance=self.enhancer)

    def get_extra_state(self) -> Fitted:
        return asdict(self.enhancer.clahe) if self.enhancer.clahe else {}

    def set_extra_state(self, state: Fitted) -> None:
        self.enhancer.clahe = Clahe(**state) if state else None

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        figures = super().measurements(data)
        if clahe := self.enhancer.clahe:
            effective = clahe.effective_clip((data.view.size,) * 2)
            figures |= {
                "clahe_clip": clahe.clip,
                "clahe_tile": clahe.tile,
                "clahe_effective_clip": effective,
            }
        return figures

    def notes(self) -> list[str]:
        clahe, notes = self.enhancer.clahe, []
        if clahe and self.enhancer.name in SEARCHED:
            shape = (self.data.view.size,) * 2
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
        rows = {"original": images, self.enhancer.name: [self.enhancer(i) for i in images]}
        save_sheet(rows, folder / "pictures" / "enhancement.png")
