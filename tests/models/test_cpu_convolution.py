import pytest
import torch
from torch import nn

from models import cpu_convolution
from models.cpu_layers import adapt_layers

ROUTES = {"_winograd", "_one_product", "_WideDepthwise"}
CASES = [
    ("_winograd", (96, 80, 3), {"padding": 1}, (6, 14, 14)),
    ("_winograd", (80, 96, 3), {"bias": False}, (5, 17, 11)),
    ("_winograd", (80, 80, 3), {"padding": 1}, (90, 3, 3)),
    ("_winograd", (80, 96, (1, 7)), {"padding": (0, 3)}, (2, 12, 13)),
    ("_winograd", (80, 96, (7, 1)), {"padding": (3, 0)}, (16, 5, 4)),
    ("_one_product", (64, 48, 1), {}, (2, 5, 4)),
    ("_one_product", (64, 48, 1), {"stride": 2, "bias": False}, (3, 7, 6)),
    ("_one_product", (64, 48, 1), {"padding": 1}, (2, 3, 3)),
    ("_one_product", (64, 48, 3), {"stride": 2, "padding": 1}, (2, 7, 8)),
    ("_one_product", (64, 48, (1, 3)), {"padding": (0, 1)}, (4, 1, 1)),
    ("_WideDepthwise", (24, 24, 5), {"groups": 24, "padding": 2}, (2, 9, 10)),
    ("_WideDepthwise", (24, 24, 5), {"groups": 24, "padding": 2, "stride": 2}, (2, 9, 10)),
    ("_WideDepthwise", (24, 24, 5), {"groups": 24, "stride": 2, "bias": False}, (2, 8, 11)),
    ("_WideDepthwise", (24, 24, 5), {"groups": 24, "padding": 2}, (2, 1, 1)),
    ("_WideDepthwise", (24, 24, 7), {"groups": 24, "padding": 3}, (2, 2, 2)),
    ("_WideDepthwise", (24, 24, 9), {"groups": 24, "padding": 4, "stride": 2}, (2, 1, 1)),
    (None, (96, 80, 3), {"padding": 2, "dilation": 2}, (6, 14, 14)),
    (None, (96, 80, 3), {"padding": 1, "padding_mode": "reflect"}, (6, 14, 14)),
    (None, (96, 80, 3), {"padding": "same"}, (6, 14, 14)),
    (None, (96, 80, 3), {"groups": 2}, (6, 14, 14)),
    (None, (96, 80, 3), {"padding": 1}, (1, 40, 40)),
]


def output_and_gradients(layer, maps):
    maps = maps.clone().requires_grad_()
    output = layer(maps)
    uneven = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).to(output)
    return output, *torch.autograd.grad(output, [maps, *layer.parameters()], uneven)


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize(("route", "shape", "options", "batch"), CASES)
def test_each_route_gives_the_convolution_and_its_gradients(
    route, shape, options, batch, layout, monkeypatch
):
    torch.manual_seed(0)
    layer = nn.Conv2d(*shape, **options).to(memory_format=layout)
    maps = torch.randn(batch[0], shape[0], *batch[1:]).contiguous(memory_format=layout)
    exact = output_and_gradients(layer.double(), maps.double())
    adapt_layers(layer.float())
    for other in ROUTES - {route}:
        monkeypatch.delattr(cpu_convolution, other)
    if route:
        monkeypatch.delattr(nn.Conv2d, "_conv_forward")
    for found, expected in zip(output_and_gradients(layer, maps), exact, strict=True):
        assert found.shape == expected.shape
        assert (found - expected).norm() < 2e-5 * expected.norm()


def test_a_layer_trains_through_an_in_place_relu_after_validating_first():
    cpu_convolution._transforms.cache_clear()
    layer, maps = nn.Conv2d(80, 80, 3), torch.randn(4, 80, 16, 16)
    (expected,) = torch.autograd.grad(layer(maps).relu_().square().sum(), layer.weight)
    adapt_layers(layer)
    with torch.inference_mode():
        layer(maps)
    (found,) = torch.autograd.grad(layer(maps).relu_().square().sum(), layer.weight)
    assert (found - expected).norm() < 2e-5 * expected.norm()
