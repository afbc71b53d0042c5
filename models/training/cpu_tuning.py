"""The two changes to torch's behaviour on a CPU. docs/performance.md gives what each saves."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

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
def awkward_convolutions_in_fp32(network: nn.Module) -> Iterator[None]:
    """Keeps out of bf16 the convolutions whose backward pass it makes slow or wrong.

    Large or strided depthwise ones are far slower. Where a kernel overhangs a tiny map, torch 2.14
    reads stray memory into the weights' gradient: on one pixel in 2-D, and on several sizes in 3-D.
    """
    is_bf16 = torch.is_autocast_enabled("cpu")
    layers = [layer for layer in network.modules() if _may_need_fp32(layer)] if is_bf16 else []
    for layer in layers:
        vars(layer)["forward"] = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _may_need_fp32(layer: nn.Module) -> bool:
    if isinstance(layer, nn.Conv2d):
        return max(layer.kernel_size) > 1 and (layer.kernel_size, layer.stride) != ((3, 3), (1, 1))
    return isinstance(layer, nn.Conv3d)


def _forward(layer: Any, features: Tensor) -> Tensor:
    is_depthwise = layer.groups == layer.in_channels > 1
    if not (is_depthwise or isinstance(layer, nn.Conv3d) or 1 in features.shape[-2:]):
        return type(layer).forward(layer, features)
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, features.float()).to(features.dtype)
