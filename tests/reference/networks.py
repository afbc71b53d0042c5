"""The three papers' own networks around a timm backbone, written as their texts describe them."""

import torch
from torch import nn
from torch.nn import functional

from tests.reference.bt_ll import LiteralLagLead


def convolution(inputs, outputs, kernel=1):
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class LiteralBtLl(nn.Module):
    def __init__(self, backbone):
        super().__init__()
        self.backbone = backbone
        self.paths = nn.ModuleList(
            nn.Sequential(LiteralLagLead(width), convolution(width, 256), nn.SiLU())
            for width in (32, 48, 136, 1536)
        )
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(256, 1))

    def forward(self, x):
        last, earlier = self.backbone.forward_intermediates(x, indices=[1, 2, 3])
        taps = zip(self.paths, [*earlier, last], strict=True)
        return self.head(sum(path(tap).mean((2, 3)) for path, tap in taps))


class LiteralHybrid(nn.Module):
    def __init__(self, backbone):
        super().__init__()
        self.backbone = backbone
        self.gates = nn.ModuleList(
            nn.Sequential(nn.Linear(1536, 96), nn.ReLU(), nn.Linear(96, 1536), nn.Sigmoid())
            for _ in range(2)
        )
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(
                convolution(1536, 256),
                nn.ReLU(),
                convolution(256, 256, 3),
                nn.ReLU(),
                convolution(256, 1536),
            )
            for _ in range(2)
        )
        self.head = nn.Sequential(
            nn.Linear(1536, 128), nn.BatchNorm1d(128), nn.ReLU(), nn.Dropout(0.4), nn.Linear(128, 1)
        )

    def forward(self, x):
        x = self.backbone.forward_features(x)
        for gate, bottleneck in zip(self.gates, self.bottlenecks, strict=True):
            x = x * gate(x.mean((2, 3)))[:, :, None, None]
            x = x + bottleneck(x)
        return self.head(x.mean((2, 3)))


class LiteralBlock(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), nn.MultiheadAttention(width, 8)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x):
        small = functional.adaptive_avg_pool2d(x, min(14, x.shape[-1]))
        tokens = small.flatten(2).permute(2, 0, 1)
        normed = self.norm(tokens)
        tokens = self.mlp(tokens + self.attention(normed, normed, normed, need_weights=False)[0])
        update = tokens.permute(1, 2, 0).reshape(small.shape)
        return x + functional.interpolate(update, x.shape[2:], mode="bilinear")  # Eq. 3


class LiteralRnnetMst(nn.Module):
    def __init__(self, resnet):
        super().__init__()
        self.resnet = resnet
        self.blocks = nn.ModuleList(LiteralBlock(width) for width in (256, 512, 1024, 2048))
        self.gate, self.head = nn.Conv2d(2, 1, 7, padding=3), nn.Linear(2048, 1)

    def forward(self, x):
        net = self.resnet
        x = net.maxpool(net.act1(net.bn1(net.conv1(x))))
        for stage, block in enumerate(self.blocks, start=1):
            x = block(getattr(net, f"layer{stage}")(x))
        x = x * self.gate(torch.stack([x.mean(1), x.amax(1)], dim=1)).sigmoid()
        return self.head(x.mean((2, 3)))
