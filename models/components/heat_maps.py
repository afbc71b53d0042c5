"""Heat maps of a network: Grad-CAM, input saliency and, where there is one, its attention."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from datamodules.preprocess.views import Layout
from models.components.backbone import backbones

GRAD_CAM, SALIENCY, ATTENTION = "Grad-CAM", "Saliency", "Attention"


def heat_maps(
    network: nn.Module, images: Tensor, positive: Tensor, layout: Layout = "grey"
) -> dict[str, Tensor]:
    """Maps, none below zero, of the evidence for each case's class in `positive`.

    Each is B x S x S for slices, B x 3 x S x S for planes, and B x S x S x S for volumes.
    """
    images = images.clone().requires_grad_()
    layers = _pooled_layers(network.eval(), images)
    attention = getattr(network, "attention_layer", lambda: None)()
    with _outputs_of([*layers, attention] if attention else layers) as outputs:
        evidence = (network(images) * (2 * positive - 1)).sum()
    slopes, *gradients = torch.autograd.grad(evidence, [images, *(outputs[x] for x in layers)])
    channels = slopes.abs().movedim(2 if layout == "planes" else 1, 0)
    saliency = channels.amax(0) if layout == "colour" else channels[0]

    def enlarge(coarse: Tensor) -> Tensor:
        """A network that takes planes or slices as channels has one map for them all."""
        axes = coarse.ndim - 2
        mode = "trilinear" if axes == 3 else "bilinear"
        fine = functional.interpolate(coarse.detach(), saliency.shape[-axes:], mode=mode)
        stacked = fine.reshape(len(images), -1, *saliency.shape[-2:])
        return stacked[:, 0] if saliency.ndim == 3 else stacked.expand_as(saliency)

    cams = [_cam(network, outputs[x], slope) for x, slope in zip(layers, gradients, strict=True)]
    maps = {}
    if cams:
        cam = torch.stack(list(map(enlarge, cams))).sum(0)
        # A threshold need not lie at a logit of 0, so all of a called case's map can be negative.
        maps[GRAD_CAM] = (
            cam - cam.mean(tuple(range(1, cam.ndim)), keepdim=True).clamp(max=0)
        ).relu()
    maps[SALIENCY] = saliency
    if attention:
        maps[ATTENTION] = enlarge(outputs[attention])
    return maps


def share_in_lesion(heat: Tensor, masks: Tensor) -> Tensor:
    """Each map's share of heat inside its mask. A blank map has none: NaN."""
    heat = heat.double().flatten(1)
    return (heat * masks.flatten(1)).sum(1) / heat.sum(1)


def _pooled_layers(network: nn.Module, images: Tensor) -> list[nn.Module]:
    """Those that the network names, else its backbone, else the last convolution with a map."""
    if hasattr(network, "pooled_layers"):
        return network.pooled_layers()  # type: ignore[operator]
    if found := backbones(network):
        # A transformer's head reads its class token alone, so its last patches get no gradient.
        by_token = getattr(found[0].net, "global_pool", None) == "token"
        return [found[0].net.blocks[-1].norm1 if by_token else found[0]]
    convolutions = [
        layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Conv3d)
    ]
    with _outputs_of(convolutions) as outputs, torch.no_grad():
        network(images[:1])
    return [layer for layer, output in outputs.items() if output.shape[-1] > 1][-1:]


def _cam(network: nn.Module, activation: Tensor, gradient: Tensor) -> Tensor:
    if not hasattr(network, "pooled_layers") and (found := backbones(network)):
        activation, gradient = found[0].as_map(activation), found[0].as_map(gradient)
    # A sum where Grad-CAM has a mean: it scales maps of different sizes alike, so that they add.
    weights = gradient.sum(tuple(range(2, gradient.ndim)), keepdim=True)
    return (weights * activation).sum(1, keepdim=True)


@contextmanager
def _outputs_of(layers: Sequence[nn.Module]) -> Iterator[dict[nn.Module, Tensor]]:
    outputs: dict[nn.Module, Tensor] = {}

    def keep(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        outputs[layer] = output
        return output.clone()  # the next layer may work in place

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(keep))
        yield outputs
