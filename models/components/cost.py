"""What a network costs to store and to run."""

import statistics
import timeit
from collections.abc import Callable

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from datamodules.preprocess.views import Layout
from models.components.inputs import input_shape

LATENCY_REPEATS = 5


def complexity(network: nn.Module, image_size: int, layout: Layout = "grey") -> dict[str, float]:
    """Parameters, and GFLOPs for one case with a multiply-add counted as two."""
    parameters = sum(weight.numel() for weight in network.parameters())
    running = sum(value.numel() for name, value in network.named_buffers() if "running_" in name)
    device = next(network.parameters()).device
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network.eval()(torch.zeros(1, *input_shape(layout, image_size), device=device))
    return {
        "parameters": parameters,
        # Keras, which three of the papers used, counts BatchNorm's running statistics too.
        "parameters_keras": parameters + running,
        "gflops": counter.get_total_flops() / 1e9,
    }


def latency_ms(score_one_image: Callable[[], object]) -> float:
    with torch.no_grad():
        score_one_image()
        times = timeit.repeat(score_one_image, number=1, repeat=LATENCY_REPEATS)
    return 1000 * statistics.median(times)
