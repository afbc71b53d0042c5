"""Deep features: the pooled last map of a tuned network, reduced by PCA."""

import hashlib
from typing import NamedTuple, Self

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor

from datamodules.storage import cache_folder, content_key
from models.cdlr import arrays
from models.classifier import to_unit_range
from models.plain import PlainNetwork
from models.source import training_source_key

BATCH = 32


class Projection(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, components: int) -> Self:
        rank = min(len(features) - 1, features.shape[1])
        pca = PCA(min(components, rank), svd_solver="full").fit(features)
        return cls(pca.mean_, pca.components_)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) @ self.axes.T


class Encoder:
    """A network whose weights are final, and whose features are cached a batch at a time."""

    def __init__(self, network: PlainNetwork) -> None:
        self.network = network
        weights = [_digest(weight) for weight in network.state_dict().values()]
        self.key = content_key(network.backbone.name, weights, training_source_key(__name__))

    def __call__(self, images: Tensor) -> np.ndarray:
        return np.concatenate([self._pooled(batch) for batch in images.split(BATCH)])

    def _pooled(self, images: Tensor) -> np.ndarray:
        path = cache_folder("deep features") / self.key / f"{_digest(images)}.npy"
        if (features := arrays.load(path)) is None:
            device = self.network.logit.weight.device
            # In fp32 everywhere: z-scores would magnify bf16's rounding in the small components.
            with torch.no_grad(), torch.autocast(device.type, enabled=False):
                pooled = self.network.eval().features(to_unit_range(images.to(device)))
            arrays.save(path, features := pooled.cpu().numpy())
        return features.astype(float)


def _digest(tensor: Tensor) -> str:
    return content_key(tensor.shape, hashlib.sha256(tensor.cpu().numpy().tobytes()).hexdigest())
