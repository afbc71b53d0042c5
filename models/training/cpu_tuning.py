"""The two changes to torch's behaviour on a CPU. docs/performance.md gives what each saves."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """glibc would hand every large tensor back to the kernel, and fault it in again each step.

    This cannot be undone, so only the commands call it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def depthwise_in_fp32(network: nn.Module) -> Iterator[None]:
    """In bf16, large or strided depthwise convolutions have a far slower backward pass."""
    is_bf16 = torch.is_autocast_enabled("cpu")
    slow = [layer for layer in network.modules() if _is_slow_in_bf16(layer)] if is_bf16 else []
    for layer in slow:
        vars(layer)["forward"] = partial(_forward_in_fp32, layer)
    try:
        yield
    finally:
        for layer in slow:
            del layer.forward


def _is_slow_in_bf16(layer: nn.Module) -> bool:
    is_depthwise = isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1
    return is_depthwise and (layer.kernel_size != (3, 3) or layer.stride != (1, 1))


def _forward_in_fp32(layer: nn.Module, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, features.float()).to(features.dtype)
