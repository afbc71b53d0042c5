"""A backbone's own layers, computed in ways that suit a CPU. Weights and their names stay."""

from itertools import pairwise

import torch
from timm.layers import BatchNormAct2d
from timm.models.efficientnet import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional

from models import cpu_convolution


def _is_cpu_batch(features: Tensor) -> bool:
    """One image gains nothing, and its FLOPs are counted as the network is written."""
    return features.is_cpu and len(features) > 1


def _is_folded(norm: nn.BatchNorm2d, features: Tensor) -> bool:
    """A BatchNorm with fixed statistics can scale the weights, which a batch's maps outnumber."""
    return _is_cpu_batch(features) and not norm.training


class _Convolution(nn.Conv2d):
    following: nn.BatchNorm2d | None = None

    def forward(self, features: Tensor) -> Tensor:
        weight, bias, norm = self.weight, self.bias, self.following
        if norm is not None and _is_folded(norm, features):
            assert norm.running_mean is not None
            assert norm.running_var is not None
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            weight = weight * scale.view(-1, 1, 1, 1)
            bias = norm.bias - norm.running_mean * scale
        if features.is_cpu and torch.is_autocast_enabled("cpu") and self._is_slow_in_bf16():
            with torch.autocast("cpu", enabled=False):
                return self._convolve(features.float(), weight, bias).to(features.dtype)
        return self._convolve(features, weight, bias)

    def _convolve(self, features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if _is_cpu_batch(features):
            return cpu_convolution.convolve(self, features, weight, bias)
        return self._conv_forward(features, weight, bias)

    def _is_slow_in_bf16(self) -> bool:
        """Large or strided depthwise kernels have a far slower backward pass in it."""
        depthwise = self.groups == self.in_channels > 1
        return depthwise and (self.kernel_size != (3, 3) or self.stride != (1, 1))


class _Norm(nn.BatchNorm2d):
    def forward(self, features: Tensor) -> Tensor:
        return features if _is_folded(self, features) else super().forward(features)


class _NormAndActivation(BatchNormAct2d):
    def forward(self, features: Tensor) -> Tensor:
        if _is_folded(self, features):
            return self.act(self.drop(features))
        return super().forward(features)


class _SqueezeExcite(SqueezeExcite):
    def forward(self, features: Tensor) -> Tensor:
        if not _is_cpu_batch(features):
            return super().forward(features)
        # A mean's gradient is written out as a whole map, and a sum's is not.
        means = features.sum((2, 3), keepdim=True) / features[0, 0].numel()
        return features * self.gate(self.conv_expand(self.act1(self.conv_reduce(means))))


class _Silu(nn.SiLU):
    def forward(self, features: Tensor) -> Tensor:
        # In place, it would copy its input for the backward pass.
        return functional.silu(features, self.inplace and not features.requires_grad)


ADAPTED: dict[type, type] = {nn.Conv2d: _Convolution, SqueezeExcite: _SqueezeExcite, nn.SiLU: _Silu}
FOLDABLE: dict[type, type] = {nn.BatchNorm2d: _Norm, BatchNormAct2d: _NormAndActivation}


def adapt_layers(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) in ADAPTED:
            layer.__class__ = ADAPTED[type(layer)]


def fold_norms(network: nn.Module) -> None:
    """Only for networks where a BatchNorm declared right after a convolution also runs after it."""
    for parent in network.modules():
        for layer, norm in pairwise(parent.children()):
            if type(layer) is _Convolution and layer.bias is None and type(norm) in FOLDABLE:
                norm.__class__ = FOLDABLE[type(norm)]
                # Assigned plainly, it would become a child and enter the state dict twice.
                vars(layer)["following"] = norm
