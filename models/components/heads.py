"""The last layer of every network."""

import torch
from torch import Tensor, nn


class Logit(nn.Linear):
    """The last layer. In bf16 it would round different cases to one score.

    It starts at zero, so that a short run ranks by what it has learned and not by random weights.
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
