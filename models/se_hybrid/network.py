"""The hybrid of Figure 1, and the plain CNN that Tables 3 and 6 compare it with."""

from itertools import pairwise

from timm.layers import SEModule
from torch import Tensor, nn

from models.components.backbone import Backbone
from models.components.heads import Logit

PAIRS = 2
SE_RATIO = 16
BOTTLENECK_RATIO = 6  # 1536 to 256 on EfficientNet-B3
HIDDEN_UNITS = 128
SMALL_CNN_WIDTHS = (32, 64, 128, 256, 512, 624)


def _convolution(inputs: int, outputs: int, kernel: int, batch_norm: bool) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=not batch_norm)
    return [layer, nn.BatchNorm2d(outputs)] if batch_norm else [layer]


class Refinement(nn.Module):
    """A residual bottleneck that starts as the identity."""

    def __init__(self, width: int, batch_norm: bool) -> None:
        super().__init__()
        narrow = width // BOTTLENECK_RATIO
        self.body = nn.Sequential(
            *_convolution(width, narrow, 1, batch_norm),
            nn.ReLU(inplace=True),
            *_convolution(narrow, narrow, 3, batch_norm),
            nn.ReLU(inplace=True),
            *_convolution(narrow, width, 1, batch_norm),
        )
        for weight in self.body[-1].parameters():
            nn.init.zeros_(weight)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class HybridNetwork(nn.Module):
    def __init__(
        self,
        backbone: Backbone,
        se: bool,
        residual: bool,
        batch_norm: bool,
        dropout: float,
        dense_scale: float = 1.0,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        width = backbone.net.num_features
        self.refine = nn.Sequential()
        for _ in range(PAIRS):
            if se:
                self.refine.append(SEModule(width, rd_ratio=1 / SE_RATIO))
            if residual:
                self.refine.append(Refinement(width, batch_norm))
        dense, logit = nn.Linear(width, HIDDEN_UNITS), Logit(HIDDEN_UNITS)
        dense.weight.data *= dense_scale
        logit.reset_parameters()  # at zero, it would pass no gradient to the dense layer
        self.head = nn.Sequential(
            dense,
            nn.BatchNorm1d(HIDDEN_UNITS) if batch_norm else nn.Identity(),
            nn.ReLU(),
            nn.Dropout(dropout),
            logit,
        )

    def pooled_layers(self) -> list[nn.Module]:
        return [self.refine]

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.refine(self.backbone.as_map(self.backbone(image))).mean((2, 3)))


class SmallCnn(nn.Sequential):
    """Six plain convolutions. The paper gives only its size, 4.5 M parameters."""

    def __init__(self, dropout: float) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([1, *SMALL_CNN_WIDTHS]):
            layers += [*_convolution(inputs, outputs, 3, batch_norm=True), nn.ReLU(inplace=True)]
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        super().__init__(
            *layers,
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(SMALL_CNN_WIDTHS[-1], HIDDEN_UNITS),
            nn.ReLU(),
            nn.Dropout(dropout),
            Logit(HIDDEN_UNITS),
        )
