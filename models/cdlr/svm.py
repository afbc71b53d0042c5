"""An RBF support vector machine that gives log-odds, kept as plain arrays."""

from typing import NamedTuple, Self

import numpy as np
import torch
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import Tensor

from datamodules.utils.ranks import squared_distances
from models.components.calibration import platt


class Svm(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray
    support: np.ndarray
    weights: np.ndarray
    intercept: float
    gamma: float

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, cost: float) -> Self:
        features = SimpleImputer(keep_empty_features=True).fit_transform(features)
        scaler, gamma = StandardScaler().fit(features), 1 / features.shape[1]
        # Unweighted, a weak feature set ends in calling every case the larger class.
        machine = SVC(C=cost, gamma=gamma, class_weight="balanced")
        machine.fit(scaler.transform(features), labels)
        support, weights = machine.support_vectors_, machine.dual_coef_[0]
        return cls(scaler.mean_, scaler.scale_, support, weights, machine.intercept_.item(), gamma)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.log_odds(torch.tensor(features, dtype=torch.float64)).numpy()

    def log_odds(self, features: Tensor) -> Tensor:
        """An undefined feature counts as the training mean."""
        mean, scale, support, weights = map(features.new_tensor, self[:4])
        scores = torch.where(features.isnan(), 0, (features - mean) / scale)
        kernel = torch.exp(-float(self.gamma) * squared_distances(scores, support))
        return (kernel * weights).sum(1) + float(self.intercept)

    def calibrated(self, margins: np.ndarray, labels: np.ndarray) -> Self:
        """Platt's scaling, from the margins of cases that were held out."""
        slope, offset = platt(margins, labels)
        return self._replace(
            weights=slope * self.weights, intercept=slope * self.intercept + offset
        )
