"""A trained network's pooled features, cached by its weights and the images."""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from datamodules.utils.cache import ARRAY, Cache
from datamodules.utils.keys import code_key, content_key

BATCH = 32
CACHE = Cache("features", ARRAY)


def cached_features(
    network: nn.Module, features: Callable[[Tensor], Tensor], images: Tensor
) -> np.ndarray:
    """`features` of these images, as `network` with its present weights computes them."""
    weights = [_digest(weight) for weight in network.state_dict().values()]
    key = content_key(repr(network), weights, _digest(images), code_key(features.__module__))
    return CACHE.get(key, partial(_compute, features, images))


@torch.no_grad()
def _compute(features: Callable[[Tensor], Tensor], images: Tensor) -> np.ndarray:
    return torch.cat([features(batch).cpu() for batch in images.split(BATCH)]).numpy()


def _digest(tensor: Tensor) -> str:
    return content_key(tensor.shape, hashlib.sha256(tensor.cpu().numpy().tobytes()).hexdigest())
