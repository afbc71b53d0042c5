"""Any timm backbone under one linear layer, with nothing added."""

from typing import Literal

from torch import Tensor, nn

from models.classifier import Classifier
from models.components.backbone import Backbone
from models.components.heads import Logit
from models.training.phase import Phase


class PlainNetwork(nn.Module):
    def __init__(
        self, backbone: str, pretrained: bool, dropout: float = 0.0, outputs: Literal[1, 2] = 1
    ) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained)
        self.dropout = nn.Dropout(dropout)
        self.logit = Logit(self.backbone.width, outputs)

    def features(self, image: Tensor) -> Tensor:
        """The mean over a case's planes, where it has several: B x P x C x S x S."""
        if image.ndim == 5:
            return self.features(image.flatten(0, 1)).unflatten(0, (-1, image.shape[1])).mean(1)
        return self.backbone.pool(self.backbone(image))

    def forward(self, image: Tensor) -> Tensor:
        return self.logit(self.dropout(self.features(image)))


class Plain(Classifier, cuda_graph_safe=True):
    """A network from timm, tuned in one phase.

    Args:
        backbone: A timm name with its weights' tag.
        pretrained: Start from ImageNet weights.
        dropout: The dropout rate before the last layer.
        phase: How it trains.
    """

    layouts = ("grey", "colour", "planes")

    def __init__(
        self, backbone: str, pretrained: bool = True, dropout: float = 0.0, phase: Phase = Phase()
    ) -> None:
        super().__init__(PlainNetwork(backbone, pretrained, dropout), phase)
