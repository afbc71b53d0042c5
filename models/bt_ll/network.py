"""The Lag-Lead module, and an EfficientNet that carries it."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from datamodules.utils.errors import InputError
from models.bt_ll.filters import GAUSSIAN, LAPLACIAN, Compensator, FirstOrderFilter
from models.components.backbone import BACKBONE_STAGES, Backbone, BackboneStage
from models.components.heads import Logit

Placement = Literal["taps", "blocks"]
PROJECTION_WIDTH = 256


def _half_matrix(section: FirstOrderFilter, length: int, device: torch.device) -> Tensor:
    """Half of Eq. 6 run both ways and averaged (Eq. 14). It is linear, so it is one matrix."""
    first, second = section.impulse_response
    index = torch.arange(length, device=device, dtype=torch.float32)
    distance = (index[:, None] - index).abs()
    tail = second * section.pole ** (distance - 1).clamp(min=0)
    return torch.where(distance == 0, first / 2, tail / 4)


class Branch(nn.Module):
    """A fixed depthwise kernel, then the recurrence along both axes, averaged (Eq. 15)."""

    kernel: Tensor | None

    def __init__(self, channels: int, kernel: np.ndarray | None, section: FirstOrderFilter) -> None:
        super().__init__()
        self.section = section
        repeated = (
            None if kernel is None else torch.tensor(kernel).float().repeat(channels, 1, 1, 1)
        )
        self.register_buffer("kernel", repeated, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        count, channels, height, width = features.shape
        if self.kernel is not None:
            features = functional.conv2d(features, self.kernel, padding=1, groups=channels)
        # With channels last in memory, both products read the map where it lies.
        pixels = features.permute(0, 2, 3, 1)
        down, across = (_half_matrix(self.section, n, features.device) for n in (height, width))
        vertical = torch.bmm(down.expand(count, -1, -1), pixels.flatten(2))
        horizontal = torch.bmm(across.expand(count * height, -1, -1), pixels.flatten(0, 1))
        return (vertical.view(pixels.shape) + horizontal.view(pixels.shape)).permute(0, 3, 1, 2)


class LagLead(nn.Module):
    """Identity, lag and edge paths, fused back to the input's width (Eq. 13 and 20)."""

    def __init__(self, channels: int, settings: Compensator) -> None:
        super().__init__()
        smooth, edges = (GAUSSIAN, LAPLACIAN) if settings.spatial_filters else (None, None)
        self.lag = None if settings.branches == "lead" else Branch(channels, smooth, settings.lag)
        self.lead = None if settings.branches == "lag" else Branch(channels, edges, settings.lead)
        self.edge_strength = settings.edge_strength
        self.fuse = _pointwise((3 if settings.branches == "both" else 2) * channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        paths = [features]
        if self.lag:
            paths.append(self.lag(features))
        if self.lead:
            paths.append(features.add(self.lead(features), alpha=self.edge_strength))
        return self.fuse(torch.cat(paths, dim=1))


def _pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()
    )


class LagLeadNetwork(nn.Module):
    """Four taps, at strides 4, 8, 16 and 32, each projected, pooled and added before one output."""

    def __init__(
        self,
        backbone: Backbone,
        stages: list[BackboneStage],
        placement: Placement,
        compensator: Compensator,
        dropout: float,
    ) -> None:
        super().__init__()
        if not hasattr(backbone.net, "conv_head"):
            raise InputError(
                f"BT-LL needs an EfficientNet backbone, and {backbone.name} is not one."
            )
        self.backbone = backbone
        taps = backbone.net.feature_info[-len(BACKBONE_STAGES) :]
        self.tapped_blocks = [int(tap["module"].split(".")[1]) for tap in taps]
        widths = [tap["num_chs"] for tap in taps[:-1]] + [backbone.net.num_features]
        self.compensators = nn.ModuleList(
            LagLead(width, compensator)
            if placement == "taps" and stage in stages
            else nn.Identity()
            for stage, width in zip(BACKBONE_STAGES, widths, strict=True)
        )
        if placement == "blocks":
            self._insert_in_blocks(stages, compensator)
        self.projections = nn.ModuleList(_pointwise(width, PROJECTION_WIDTH) for width in widths)
        self.dropout = nn.Dropout(dropout)
        self.logit = Logit(PROJECTION_WIDTH)

    def _insert_in_blocks(self, stages: list[BackboneStage], compensator: Compensator) -> None:
        for index, blocks in enumerate(self.backbone.net.blocks):
            if 1 + sum(index > tapped for tapped in self.tapped_blocks) in stages:
                for block in blocks:
                    # timm's idle anti-aliasing slot lies between the depthwise convolution and SE.
                    if hasattr(block, "conv_dw"):
                        block.aa = LagLead(block.conv_dw.out_channels, compensator)

    def _taps(self, image: Tensor) -> list[Tensor]:
        last, taps = self.backbone.net.forward_intermediates(
            self.backbone.normalise(image), indices=len(BACKBONE_STAGES)
        )
        return [*taps[:-1], last]

    def pooled_layers(self) -> list[nn.Module]:
        return list(self.projections)

    def forward(self, image: Tensor) -> Tensor:
        paths = zip(self._taps(image), self.compensators, self.projections, strict=True)
        maps = [project(compensate(tap)) for tap, compensate, project in paths]
        # Pooled with channels last, so that the gradient has the layout of the maps.
        pooled = [features.permute(0, 2, 3, 1).mean((1, 2)) for features in maps]
        return self.logit(self.dropout(torch.stack(pooled).sum(0)))
