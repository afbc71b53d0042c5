"""A three-dimensional ResNet on the cube around a lesion."""

import torch
from torch import Tensor, nn

from datamodules.utils.errors import InputError
from models.classifier import Classifier
from models.components.heads import Logit
from models.training.phase import Phase

WIDTH_OF_RESNET = 64


class VolumeNetwork(nn.Module):
    """MONAI's ResNet-18."""

    def __init__(self, width: int, dropout: float) -> None:
        from monai.networks.nets import resnet18

        super().__init__()
        self.resnet = resnet18(
            n_input_channels=1,
            conv1_t_size=5,
            conv1_t_stride=2,
            widen_factor=width / WIDTH_OF_RESNET,
            feed_forward=False,
            bias_downsample=False,
        )
        self.dropout = nn.Dropout(dropout)
        self.logit = Logit(8 * width)

    def pooled_layers(self) -> list[nn.Module]:
        """For heat maps. The later stages leave a small cube only a voxel or two."""
        return [self.resnet.layer2]

    def forward(self, volume: Tensor) -> Tensor:
        return self.logit(self.dropout(self.resnet(2 * volume - 1)))


class Volumetric(Classifier):
    """A three-dimensional ResNet-18, trained from random weights on the cube around a lesion.

    Args:
        width: The channels of its first stage. Each later stage doubles them.
        dropout: The dropout rate before the last layer.
        phase: How it trains.
    """

    layouts = ("volume",)
    memory_format = torch.contiguous_format

    def __init__(self, width: int = 32, dropout: float = 0.0, phase: Phase = Phase()) -> None:
        if width < 1:
            raise InputError(f"model.width is {width}. Give 1 or more.")
        super().__init__(VolumeNetwork(width, dropout), phase)
