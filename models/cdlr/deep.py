"""Deep features: the pooled last map of a tuned network, reduced by PCA."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.decomposition import PCA
from torch import Tensor


class Projection(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, components: int) -> Self:
        rank = min(len(features) - 1, features.shape[1])
        pca = PCA(min(components, rank), svd_solver="full").fit(features)
        return cls(pca.mean_, pca.components_)

    def __call__(self, features: Tensor) -> Tensor:
        return (features - features.new_tensor(self.mean)) @ features.new_tensor(self.axes).T
