"""A timm network without its classifier, on grey images in [0, 1]."""

from contextlib import suppress
from typing import Any, Literal, Self

import timm
import torch
from safetensors import SafetensorError
from timm.models import EfficientNet, InceptionV3, ResNet, group_parameters, load_checkpoint
from torch import Tensor, nn
from torch.nn import functional

from datamodules.utils.errors import InputError
from models.components.weights import weights_file
from models.training.phase import Phase

BackboneStage = Literal[1, 2, 3, 4]
BACKBONE_STAGES: tuple[BackboneStage, ...] = (1, 2, 3, 4)


def _create(name: str) -> tuple[Any, bool]:
    """The network, and whether it is a transformer that adapts to the size of its input."""
    try:
        if getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False):
            with suppress(TypeError):  # which architectures without these options raise
                options: dict[str, Any] = {"dynamic_img_size": True, "dynamic_img_pad": True}
                return timm.create_model(name, num_classes=0, **options), True
        return timm.create_model(name, num_classes=0), False
    except RuntimeError as error:
        raise InputError(
            f"timm has no backbone {name!r}. Give a name such as resnet18.a1_in1k."
        ) from error


class Backbone(nn.Module):
    """Built with random weights, so that opening a checkpoint downloads nothing."""

    net: Any
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.name, self.pretrained, self.fixed_statistics = name, pretrained, False
        self.net, takes_any_size = _create(name)
        self.is_plain_cnn = isinstance(self.net, ResNet | EfficientNet | InceptionV3)
        self.own_weights = set(self.net.state_dict())
        config = self.net.pretrained_cfg
        self.native_size = config["input_size"][1:] if config.get("fixed_input_size") else None
        self.resize_to = None if takes_any_size else self.native_size
        self.width: int = self.net.head_hidden_size
        for statistic in ("mean", "std"):
            values = torch.tensor(config[statistic]).view(1, 3, 1, 1)
            self.register_buffer(statistic, values, persistent=False)

    def load_pretrained(self) -> None:
        if not self.pretrained:
            return
        path = weights_file(self.name)
        try:
            missing = load_checkpoint(self.net, str(path), strict=False).missing_keys
            if self.own_weights.intersection(missing):
                raise KeyError(missing)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path} does not hold the weights of {self.name}. Delete it and fetch it again."
            ) from error

    def normalise(self, image: Tensor) -> Tensor:
        if self.resize_to:
            image = functional.interpolate(image, self.resize_to, mode="bilinear")
        return ((image - self.mean) / self.std).contiguous(memory_format=torch.channels_last)

    def forward(self, image: Tensor) -> Tensor:
        """The last feature map, or a transformer's tokens."""
        return self.net.forward_features(self.normalise(image))

    def pool(self, features: Tensor) -> Tensor:
        return self.net.forward_head(features, pre_logits=True)

    def as_map(self, features: Tensor) -> Tensor:
        """`forward`'s result as B x C x H x W, whatever the architecture's own layout."""
        if features.ndim == 3:
            tokens = features[:, getattr(self.net, "num_prefix_tokens", 0) :]
            return tokens.mT.unflatten(2, (round(tokens.shape[1] ** 0.5), -1))
        channels_last = getattr(self.net, "output_fmt", "NCHW") == "NHWC"
        return features.permute(0, 3, 1, 2) if channels_last else features

    def train_top(self, count: int) -> None:
        """Freeze all but the last `count` of timm's layer groups: the stem, then each stage."""
        groups = group_parameters(self.net, self.net.group_matcher(coarse=True), return_values=True)
        for depth, group in enumerate(sorted(groups, reverse=True)):
            for parameter in groups[group]:
                parameter.requires_grad_(depth < count)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        """A frozen layer stays in eval mode, so that its BatchNorm statistics do not move."""
        super().train(mode)
        for name, layer in self.net.named_modules():
            frozen = any(not weight.requires_grad for weight in layer.parameters(recurse=False))
            if frozen or (self.fixed_statistics and f"{name}.running_mean" in self.own_weights):
                layer.eval()
        return self


def backbones(network: nn.Module) -> list[Backbone]:
    return [module for module in network.modules() if isinstance(module, Backbone)]


def load_pretrained(network: nn.Module) -> None:
    for backbone in backbones(network):
        backbone.load_pretrained()


def unfreeze(network: nn.Module, phase: Phase, epoch: int) -> None:
    """Set which layers train in this epoch. Random weights are not worth keeping, so all do."""
    for backbone in backbones(network):
        if backbone.pretrained:
            backbone.fixed_statistics = phase.fixed_statistics
            if (unfrozen := phase.unfrozen_at(epoch)) is not None:
                backbone.train_top(unfrozen)
