"""A frozen ResNet with a transformer block after each stage, and a spatial attention gate."""

import torch
from timm.layers import Attention, Mlp
from torch import Tensor, nn
from torch.nn import functional

from datamodules.utils.errors import InputError
from models.components.backbone import BACKBONE_STAGES, Backbone, BackboneStage
from models.components.heads import Logit

ATTENTION_GRID = 14


class ScaleBlock(nn.Module):
    """Self-attention on a map pooled to at most 14x14, upsampled and added back (Eq. 3)."""

    def __init__(self, width: int, heads: int, mlp_ratio: float) -> None:
        super().__init__()
        if width % heads:
            raise InputError(f"{heads} heads do not divide a stage's {width} channels. Try 8.")
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = Attention(width, heads, qkv_bias=True)
        self.mlp = Mlp(width, round(width * mlp_ratio))
        # The block starts as the identity, so training starts from the tuned ResNet.
        for weight in self.mlp.fc2.parameters():
            nn.init.zeros_(weight)

    def forward(self, features: Tensor) -> Tensor:
        size = features.shape[2:]
        pooled = min(size) > ATTENTION_GRID
        grid = functional.adaptive_avg_pool2d(features, ATTENTION_GRID) if pooled else features
        tokens = grid.flatten(2).mT
        tokens = tokens + self.attention(self.before_attention(tokens))
        update = self.mlp(self.before_mlp(tokens)).unflatten(1, grid.shape[2:]).permute(0, 3, 1, 2)
        return features + (
            functional.interpolate(update, size, mode="bilinear") if pooled else update
        )


class SpatialAttention(nn.Module):
    """A map in (0, 1) from the channels' mean and maximum. It starts at one half everywhere."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        nn.init.zeros_(self.convolution.weight)

    def forward(self, features: Tensor) -> Tensor:
        summary = torch.stack([features.mean(1), features.amax(1)], dim=1)
        return self.convolution(summary).sigmoid()


class MultiScaleNetwork(nn.Module):
    def __init__(
        self,
        backbone: Backbone,
        stages: list[BackboneStage],
        attention: bool,
        heads: int,
        mlp_ratio: float,
    ) -> None:
        super().__init__()
        if not hasattr(backbone.net, "layer4"):
            raise InputError(f"RNNet-MST needs a ResNet backbone, and {backbone.name} is not one.")
        self.backbone = backbone
        backbone.train_top(0)
        widths = [info["num_chs"] for info in backbone.net.feature_info[-len(BACKBONE_STAGES) :]]
        self.blocks = nn.ModuleList(
            ScaleBlock(width, heads, mlp_ratio) if stage in stages else nn.Identity()
            for stage, width in zip(BACKBONE_STAGES, widths, strict=True)
        )
        self.attention = SpatialAttention() if attention else None
        self.last_map = nn.Identity()  # where Grad-CAM looks
        self.logit = Logit(backbone.width)

    def start_from(self, tuned: dict[str, Tensor]) -> None:
        """Take the two-output baseline's weights, and so give its logits before any training."""
        head = {name: tuned[name][1:] - tuned[name][:1] for name in ("logit.weight", "logit.bias")}
        self.load_state_dict(self.state_dict() | tuned | head)

    def pooled_layers(self) -> list[nn.Module]:
        return [self.last_map]

    def attention_layer(self) -> nn.Module | None:
        return self.attention

    def forward(self, image: Tensor) -> Tensor:
        net = self.backbone.net
        features = net.maxpool(net.act1(net.bn1(net.conv1(self.backbone.normalise(image)))))
        for stage, block in zip(BACKBONE_STAGES, self.blocks, strict=True):
            features = block(net.get_submodule(f"layer{stage}")(features))
        if self.attention:
            features = features * (2 * self.attention(features))
        return self.logit(self.last_map(features).mean((2, 3)))
