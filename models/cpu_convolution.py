"""The same convolutions by quicker routes, for the shapes that torch's CPU kernels do slowly."""

from functools import cache
from math import ceil
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

Sides = tuple[int, ...]

# Small numbers of both signs keep Winograd's rounding near fp32's own.
POINTS = [0, 1, -1, 2, -1 / 2, 1 / 2, -2, -3 / 4, 4 / 3]
# For each length of kernel, the numbers of outputs that one Winograd tile may give.
TILES = {1: (1,), 3: (3, 4, 5), 7: (3, 4)}
# With fewer, Winograd's transforms cost more than the products that they save.
LEAST_CHANNELS, LEAST_TILES = 64, 48
# oneDNN has a quick gradient only for depthwise kernels up to this wide.
STRIP = 3


def convolve(layer: nn.Conv2d, maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`layer`'s convolution with other weights, to within rounding."""
    kernel, stride, padding = layer.kernel_size, layer.stride, layer.padding
    is_halved = maps.element_size() == 2 or torch.is_autocast_enabled("cpu")
    is_plain = layer.dilation == (1, 1) and layer.padding_mode == "zeros"
    if is_halved or not is_plain or isinstance(padding, str):
        return layer._conv_forward(maps, weight, bias)
    if layer.groups == layer.in_channels == layer.out_channels and kernel[1] > STRIP:
        return _WideDepthwise.apply(maps, weight, bias, stride, padding)
    if layer.groups == 1:
        outputs = maps[:, 0].numel() // (stride[0] * stride[1])
        tiles = outputs // (16 if kernel == (3, 3) else 4)
        can_be_tiled = stride == (1, 1) and kernel in {(3, 3), (1, 7), (7, 1)}
        if can_be_tiled and min(weight.shape[:2]) >= LEAST_CHANNELS and tiles >= LEAST_TILES:
            return _AsMaps.apply(_winograd(maps, weight, bias, padding))
        if outputs <= 4 * max(len(weight), weight[0].numel()):
            return _AsMaps.apply(_one_product(maps, weight, bias, stride, padding))
    return layer._conv_forward(maps, weight, bias)


def _one_product(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Sides, padding: Sides
) -> Tensor:
    """Each output from its window of pixels. Where maps are small, this beats oneDNN."""
    kernel = weight.shape[2:]
    if kernel == (1, 1) and padding == (0, 0):
        patches = maps.permute(0, 2, 3, 1)[:, :: stride[0], :: stride[1]].contiguous()
    else:
        patches = _pixels(maps, _windows(maps, kernel, stride, padding, (0, 0))).flatten(3)
    return functional.linear(patches, weight.permute(0, 2, 3, 1).flatten(1), bias)


def _winograd(maps: Tensor, weight: Tensor, bias: Tensor | None, padding: Sides) -> Tensor:
    """Lavin and Gray's minimal filtering (2016): 36 products a 4x4 tile, where a 3x3 takes 144."""
    filters, channels, *kernel = weight.shape
    size = [maps.shape[2 + axis] + 2 * padding[axis] - kernel[axis] + 1 for axis in (0, 1)]
    tile = tuple(map(_cheapest_tile, size, kernel))
    window = tile[0] + kernel[0] - 1, tile[1] + kernel[1] - 1
    index = _windows(maps, window, tile, padding, spare=(tile[0] - 1, tile[1] - 1))
    from_pixels, from_taps, to_outputs = _transforms(tile, tuple(kernel), maps.dtype)
    points = len(from_pixels)
    pixels = from_pixels @ _pixels(maps, index.permute(3, 4, 0, 1, 2)).view(points, -1)
    taps = from_taps @ weight.permute(2, 3, 1, 0).reshape(-1, channels * filters)
    products = pixels.view(points, -1, channels).bmm(taps.view(points, channels, filters))
    outputs = (to_outputs @ products.flatten(1)).view(-1, filters)
    # Outputs are ordered by their place in a tile, and the last tiles may overhang the map.
    order = torch.arange(len(outputs)).view(*tile, *index.shape[:3]).permute(2, 3, 0, 4, 1)
    order = order.flatten(3).flatten(1, 2)[:, : size[0], : size[1]]
    outputs = outputs.index_select(0, order.flatten())
    if bias is not None:
        outputs += bias
    return outputs.view(*order.shape, filters)


def _cheapest_tile(side: int, taps: int) -> int:
    return min(TILES[taps], key=lambda tile: ceil(side / tile) * (tile + taps - 1))


@cache
@torch.inference_mode(False)  # Training may reuse what a validation step made.
def _transforms(tile: Sides, kernel: Sides, dtype: torch.dtype) -> list[Tensor]:
    vertical, horizontal = map(_toom_cook, tile, kernel)
    pairs = zip(vertical, horizontal, strict=True)
    return [torch.kron(a.contiguous(), b.contiguous()).to(dtype) for a, b in pairs]


def _toom_cook(outputs: int, taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """One axis's three transforms, from evaluating polynomials at POINTS and at infinity."""
    count = outputs + taps - 1
    points = torch.tensor(POINTS[: count - 1], dtype=torch.float64)

    def evaluate(terms: int) -> Tensor:
        return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])

    return evaluate(count).inverse().T, evaluate(taps), evaluate(outputs).T


def _windows(maps: Tensor, window: Sides, step: Sides, padding: Sides, spare: Sides) -> Tensor:
    """Each window's pixels by number. The number after the last pixel's stands for padding."""
    numbers = torch.arange(maps[:, 0].numel()).view(-1, *maps.shape[2:])
    margins = padding[1], padding[1] + spare[1], padding[0], padding[0] + spare[0]
    padded = functional.pad(numbers, margins, value=numbers.numel())
    return padded.unfold(1, window[0], step[0]).unfold(2, window[1], step[1])


def _pixels(maps: Tensor, index: Tensor) -> Tensor:
    rows = functional.pad(maps.permute(0, 2, 3, 1).flatten(0, 2), (0, 0, 0, 1))
    return rows.index_select(0, index.flatten()).view(*index.shape, -1)


class _AsMaps(torch.autograd.Function):
    """A permutation that is no view to autograd, which would copy it for an in-place ReLU."""

    @staticmethod
    def forward(_: Any, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2).detach()

    @staticmethod
    def backward(_: Any, *gradients: Tensor) -> Tensor:
        return gradients[0].permute(0, 2, 3, 1)


class _WideDepthwise(torch.autograd.Function):
    """A depthwise convolution whose weights get their gradient in narrow strips."""

    @staticmethod
    def forward(
        ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor | None, stride: Sides, padding: Sides
    ) -> Tensor:
        ctx.save_for_backward(maps, weight)
        ctx.stride, ctx.padding = stride, padding
        return functional.conv2d(maps, weight, bias, stride, padding, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (maps, weight) = gradients, ctx.saved_tensors
        (above, left), wanted = ctx.padding, ctx.needs_input_grad

        def of_argument(number: int, maps: Tensor, weight: Tensor, padding: Sides) -> Tensor:
            geometry = ctx.stride, padding, (1, 1), False, (0, 0), len(weight)
            mask = [argument == number for argument in range(3)]
            backward = torch.ops.aten.convolution_backward
            return cast(Tensor, backward(gradient, maps, weight, None, *geometry, mask)[number])

        def of_weight() -> Tensor:
            padded, strips = functional.pad(maps, (left, left, above, above)), []
            for number, strip in enumerate(weight.split(STRIP, 3)):
                width = (gradient.shape[3] - 1) * ctx.stride[1] + strip.shape[3]
                seen = padded.narrow(3, number * STRIP, width)
                seen = seen.contiguous(memory_format=torch.channels_last)
                strips.append(of_argument(1, seen, strip, (0, 0)))
            return torch.cat(strips, 3)

        return (
            of_argument(0, maps, weight, ctx.padding) if wanted[0] else None,
            of_weight() if wanted[1] else None,
            gradient.sum((0, 2, 3)) if wanted[2] else None,
            None,
            None,
        )
