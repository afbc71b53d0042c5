"""A network's pooled features, cached by its weights and the images."""

import hashlib
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import timm
import torch
from torch import Tensor, nn

from datamodules.utils.cache import ARRAY, Cache
from datamodules.utils.keys import code_key, content_key

BATCH = 32
CACHE = Cache("features", ARRAY)
LIBRARIES = torch.__version__, timm.__version__


def cached_features(
    network: nn.Module, features: Callable[[Tensor], Tensor], images: Tensor
) -> np.ndarray:
    """`features` of these images, as `network` with its present weights computes them."""
    key = content_key(_identify(network, features), _digest(images))
    return CACHE.get(key, partial(_compute, features, images))


class FrozenFeatures:
    """Each image's features, computed once for all folds, seeds and data sets that hold it.

    An image goes through the network alone, so its features never depend on what else was missing.
    """

    def __init__(self, network: nn.Module, features: Callable[[Tensor], Tensor]) -> None:
        self.network, self.features = network, features
        self.identity = ""
        network.register_load_state_dict_post_hook(self.forget_weights)

    def forget_weights(self, *_: object) -> None:
        self.identity = ""

    def __call__(self, images: Tensor) -> tuple[np.ndarray, float]:
        """One row per image, and the seconds that they took when they were computed."""
        self.identity = self.identity or _identify(self.network, self.features)
        device = images.device.type
        precision = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
        folder = content_key(self.identity, device, precision, LIBRARIES)
        rows = np.array([self._row(f"{folder}/{_digest(image)}", image) for image in images])
        return rows[:, :-1], float(rows[:, -1].sum())

    def _row(self, key: str, image: Tensor) -> np.ndarray:
        def compute() -> np.ndarray:
            started = time.perf_counter()
            features = _compute(lambda one: self.features(one).float(), image[None])
            return np.append(features, np.float32(time.perf_counter() - started))

        stored = CACHE.load(key)
        return CACHE.get(key, compute) if stored is None else stored


def _identify(network: nn.Module, features: Callable[[Tensor], Tensor]) -> str:
    weights = [_digest(weight) for weight in (*network.parameters(), *network.buffers())]
    return content_key(repr(network), weights, code_key(features.__module__))


@torch.no_grad()
def _compute(features: Callable[[Tensor], Tensor], images: Tensor) -> np.ndarray:
    return torch.cat([features(batch).cpu() for batch in images.split(BATCH)]).numpy()


def _digest(tensor: Tensor) -> str:
    return content_key(tensor.shape, hashlib.sha256(tensor.numpy(force=True).tobytes()).hexdigest())
