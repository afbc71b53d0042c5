"""CUDA graphs. At the papers' batch sizes, a GPU would wait for Python to launch its kernels."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, TypeVar

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import (
    Checkpoint,
    EarlyStopping,
    LearningRateMonitor,
    ModelSummary,
    ProgressBar,
    Timer,
)
from torch import Tensor, nn

from models.training.callbacks import KeepBest, RecordCurve, SeedEpochs

Result = TypeVar("Result")


Gradients = list[tuple[Tensor, Tensor | None]]
# Callbacks that change neither the network nor its steps.
PASSIVE_CALLBACKS = (
    Checkpoint,
    EarlyStopping,
    KeepBest,
    LearningRateMonitor,
    ModelSummary,
    ProgressBar,
    RecordCurve,
    SeedEpochs,
    Timer,
)


def can_capture(trainer: Trainer) -> bool:
    """DDP, loss scaling, accumulation, step limits and other callbacks need Python at each step."""
    return (
        trainer.strategy.root_device.type == "cuda"
        and trainer.world_size == 1
        and trainer.precision != "16-mixed"
        and trainer.accumulate_grad_batches == 1
        and trainer.max_steps == -1
        and all(isinstance(one, PASSIVE_CALLBACKS) for one in trainer.callbacks)  # type: ignore[attr-defined]
    )


def kernels_for(image: Tensor, network: nn.Module, batch_size: int) -> AbstractContextManager[None]:
    """cuDNN takes seconds to compile depthwise kernels for each size of batch.

    A part's short last batch never repays that, so it gets torch's own kernels.
    """
    is_short = image.is_cuda and len(image) % batch_size
    if is_short and any(getattr(layer, "groups", 1) != 1 for layer in network.modules()):
        return torch.backends.cudnn.flags(enabled=False)
    return nullcontext()


class Captured(Generic[Result]):
    """Runs `work` once for each shape of input, and from then on replays its kernels.

    `work` must launch the same kernels every time. Each call overwrites the earlier results.
    """

    def __init__(self, work: Callable[..., Result]) -> None:
        self.work = work
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.inputs: dict[object, list[Tensor]] = {}
        self.recorded: dict[object, tuple[torch.cuda.CUDAGraph, Result]] = {}

    def __call__(self, *inputs: Tensor) -> Result:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self.inputs:
            self.inputs[shapes] = [tensor.clone() for tensor in inputs]
            return self._warm_up(self.inputs[shapes])
        for kept, new in zip(self.inputs[shapes], inputs, strict=True):
            kept.copy_(new)
        if shapes not in self.recorded:
            self.recorded[shapes] = self._record(self.inputs[shapes])
        graph, result = self.recorded[shapes]
        graph.replay()
        return result

    def _warm_up(self, inputs: list[Tensor]) -> Result:
        """A real step, in which libraries and optimisers set up what a recording cannot."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = self.work(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def _record(self, inputs: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, Result]:
        graph = torch.cuda.CUDAGraph()
        # The loader's thread keeps pinning memory meanwhile.
        with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
            return graph, self.work(*inputs)


class CudaGraphs:
    """A network's logits, and its loss with the gradients, each replayed as one graph."""

    def __init__(
        self,
        network: nn.Module,
        logits: Callable[[Tensor], Tensor],
        loss_and_logits: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    ) -> None:
        self.network, self._loss_and_logits = network, loss_and_logits
        self._logits = Captured(logits)
        self.gradients: Gradients = []
        self.recapture()

    def recapture(self) -> None:
        """Call this when other layers begin to train."""
        self._step = Captured(self._differentiate)

    def logits(self, image: Tensor) -> Tensor:
        return self._logits(image).clone()

    def loss_and_logits(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        loss, logits, self.gradients = self._step(image, target)
        return loss.clone(), logits.clone()

    def backward(self) -> None:
        """The graph has computed the gradients already, but Lightning has cleared them since."""
        for weight, gradient in self.gradients:
            weight.grad = gradient

    def _differentiate(self, image: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Gradients]:
        self.network.zero_grad()
        loss, logits = self._loss_and_logits(image, target)
        with torch.autocast(image.device.type, enabled=False):
            loss.backward()
        gradients: Gradients = [(weight, weight.grad) for weight in self.network.parameters()]
        return loss.detach(), logits.detach(), gradients
