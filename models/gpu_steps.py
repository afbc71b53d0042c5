"""A network's training and scoring steps, run in the ways that suit a GPU."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from models.backbone import backbones
from models.model import Model
from models.replay import Replay, can_replay

Gradients = list[tuple[Tensor, Tensor | None]]


class GpuSteps(Model):
    """A class declared with `replayable=True` promises the same kernels at every step.

    Its subclasses do not inherit the promise: a replay would skip what they decide in Python.
    """

    replayable = False

    def __init_subclass__(cls, replayable: bool = False) -> None:
        super().__init_subclass__()
        cls.replayable = replayable

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.has_depthwise = any(getattr(layer, "groups", 1) != 1 for layer in network.modules())
        self.replayed_logits: Replay[Tensor] | None = None
        self.replayed_step: Replay[tuple[Tensor, Gradients]] | None = None
        self.gradients: Gradients = []

    def batch_loss(self, image: Tensor, target: Tensor) -> Tensor:
        raise NotImplementedError

    def record_anew(self) -> None:
        """Call this when a phase starts, and when other layers begin to train."""
        known_kernels = all(backbone.is_plain_cnn for backbone in backbones(self.network))
        if self.replayable and known_kernels and can_replay(self.trainer):
            self.replayed_logits = self.replayed_logits or Replay(self)
            self.replayed_step = Replay(self._differentiate)

    def teardown(self, stage: str) -> None:
        self.replayed_logits = self.replayed_step = None  # the weights have left the GPU
        self.gradients = []

    def run_logits(self, image: Tensor) -> Tensor:
        with self._kernels_for(image):
            return self.replayed_logits(image).clone() if self.replayed_logits else self(image)

    def run_loss(self, image: Tensor, target: Tensor) -> Tensor:
        if not self.replayed_step:
            return self.batch_loss(image, target)
        with self._kernels_for(image):
            loss, self.gradients = self.replayed_step(image, target)
        return loss.clone()

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if not self.replayed_step:
            super().backward(loss, *args, **kwargs)
        for weight, gradient in self.gradients:
            weight.grad = gradient

    def _differentiate(self, image: Tensor, target: Tensor) -> tuple[Tensor, Gradients]:
        self.network.zero_grad()
        loss = self.batch_loss(image, target)
        with torch.autocast(self.device.type, enabled=False):
            loss.backward()
        return loss.detach(), [(weight, weight.grad) for weight in self.network.parameters()]

    def _kernels_for(self, image: Tensor) -> AbstractContextManager[None]:
        """cuDNN takes seconds to compile depthwise kernels for each size of batch.

        A part's short last batch never repays that, so it gets torch's own kernels.
        """
        if image.is_cuda and self.has_depthwise and len(image) % self.data.batch_size:
            return torch.backends.cudnn.flags(enabled=False)
        return nullcontext()
