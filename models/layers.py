"""Layers that must stay in fp32 under mixed precision."""

import torch
from torch import Tensor, nn


class Logit(nn.Linear):
    """The last layer. In bf16 it would round different cases to one score.

    It starts at zero, so that a short run ranks by what it has learnt and not by random weights.
    With two outputs it returns their difference, whose binary cross-entropy is their softmax's.
    """

    def __init__(self, width: int, outputs: int = 1) -> None:
        super().__init__(width, outputs)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            outputs = super().forward(features.float())
        return outputs[:, 0] if self.out_features == 1 else outputs[:, 1] - outputs[:, 0]


class _Fp32OnCpu(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        if not features.is_cpu:
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


def keep_slow_depthwise_in_fp32(network: nn.Module) -> None:
    """On a CPU, large or strided depthwise kernels have a far slower backward pass in bf16."""
    for layer in network.modules():
        depthwise = type(layer) is nn.Conv2d and layer.groups == layer.in_channels > 1
        if depthwise and (layer.kernel_size != (3, 3) or layer.stride != (1, 1)):
            layer.__class__ = _Fp32OnCpu
