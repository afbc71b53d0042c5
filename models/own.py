"""A user's own nn.Module, loaded from a file."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from datamodules.preprocess.views import IN_WORDS
from datamodules.utils.errors import InputError
from models.classifier import Classifier
from models.training.phase import Phase

MODULE_NAME = "nodulebench_own_network"


class _Adapter(nn.Module):
    def __init__(self, network: nn.Module, channels: int | None) -> None:
        super().__init__()
        self.own, self.channels = network, channels

    def forward(self, image: Tensor) -> Tensor:
        # Its last layer is unknown, and scores from one in bf16 would tie.
        with torch.autocast(image.device.type, enabled=self.training and _mixed(image)):
            output = self.own(self._with_channels(image)).float()
        if output.shape == (len(image), 2):
            return output[:, 1] - output[:, 0]
        if output.numel() != len(image):
            raise InputError(
                f"{type(self.own).__name__} returns shape {tuple(output.shape)} for {len(image)} "
                "images. Return one logit per image, or two (negative, positive)."
            )
        return output.reshape(-1)

    def _with_channels(self, image: Tensor) -> Tensor:
        if image.shape[1] > 1:  # colours, or planes
            return image.flatten(1, -3)
        copies = self.channels or (3 if image.ndim == 4 else 1)
        return torch.cat([image] * copies, dim=1)


def _mixed(image: Tensor) -> bool:
    return torch.is_autocast_enabled(image.device.type)


class OwnNetwork(Classifier):
    """Trains an nn.Module that maps B x channels x S x S images in [0, 1] to logits.

    Colours and planes come as three channels, and volumes as B x channels x S x S x S.

    Args:
        file: The Python file, relative to the recipe.
        network: The name of the class, or of a function that returns the module.
        arguments: Keyword arguments for it.
        channels: How many copies of a grey image it expects. By default 3, and 1 of a volume.
        phase: How it trains.
    """

    layouts = tuple(IN_WORDS)
    # Channels-last breaks `view`, and oneDNN miscomputes narrow strided 1x1 convolutions in it.
    memory_format = torch.contiguous_format

    def __init__(
        self,
        file: str,
        network: str,
        arguments: dict[str, Any] | None = None,
        channels: int | None = None,
        phase: Phase = Phase(),
    ) -> None:
        super().__init__(_Adapter(_build(Path(file), network, arguments or {}), channels), phase)


def _build(file: Path, name: str, arguments: dict[str, Any]) -> nn.Module:
    spec = spec_from_file_location(MODULE_NAME, file)
    if spec is None or spec.loader is None:
        raise InputError(f"model.file is {file}. Name a .py file, relative to the recipe.")
    module = sys.modules[MODULE_NAME] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        network = getattr(module, name)(**arguments)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{file} cannot build {name}: {type(error).__name__}: {error}") from error
    if not isinstance(network, nn.Module):
        raise InputError(f"{name} in {file} gives a {type(network).__name__}, not an nn.Module.")
    return network
