"""The LightningModule of the `bt_ll` recipe."""

from pathlib import Path

from datamodules.module import NoduleData
from models.bt_ll.figures import draw_responses
from models.bt_ll.filters import Compensator
from models.bt_ll.network import LagLeadNetwork, Placement
from models.classifier import Classifier
from models.components.backbone import Backbone, BackboneStage
from models.training.phase import Phase


class BtLl(Classifier, cuda_graph_safe=True):
    """An EfficientNet with Lag-Lead modules.

    Args:
        backbone: A timm EfficientNet with its weights' tag.
        pretrained: Start from ImageNet weights.
        stages: The stages that get a module. An empty list gives the tables' baseline.
        placement: On the four taps, or inside every MBConv block of those stages.
        compensator: The modules' filters.
        dropout: The dropout rate before the last layer.
        phase: How it trains.
    """

    layouts = ("grey", "colour")

    def __init__(
        self,
        backbone: str,
        stages: list[BackboneStage],
        pretrained: bool = True,
        placement: Placement = "taps",
        compensator: Compensator = Compensator(),
        dropout: float = 0.3,
        phase: Phase = Phase(),
    ) -> None:
        trunk = Backbone(backbone, pretrained)
        super().__init__(LagLeadNetwork(trunk, stages, placement, compensator, dropout), phase)
        self.compensator, self.stages = compensator, stages

    def draw(self, data: NoduleData, folder: Path) -> None:
        if self.stages:
            draw_responses(self.compensator, folder / "figures")
