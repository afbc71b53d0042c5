"""CUDA graphs. At the papers' batch sizes, a GPU would wait for Python to launch its kernels."""

from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from pytorch_lightning import Trainer
from torch import Tensor

Result = TypeVar("Result")


def can_replay(trainer: Trainer) -> bool:
    """DDP, loss scaling, accumulation and step limits all need Python to run at every step."""
    return (
        trainer.strategy.root_device.type == "cuda"
        and trainer.world_size == 1
        and trainer.precision != "16-mixed"
        and trainer.accumulate_grad_batches == 1
        and trainer.max_steps == -1
    )


class Replay(Generic[Result]):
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
        # The loader's thread goes on pinning memory meanwhile.
        with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
            return graph, self.work(*inputs)
